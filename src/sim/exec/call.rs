//! Calls and returns.

use super::stacks::{Calls, OpenCall};
use super::state::Grid;
use super::warp::{Group, Warp};
use crate::evidence::{CudaError, WARP, each_lane};
use crate::sim::code::{Call, Callee, Function, Op, Program};

fn stack_bytes(function: &Function, recursive: bool) -> u64 {
    if recursive { function.least_stack_bytes } else { function.stack_bytes }.into()
}

/// Takes a group into a function, or each lane into the one that it points to.
pub fn enter(warp: &mut Warp, group: Group, callee: Callee, call: &Call, grid: &Grid) -> Result<(), CudaError> {
    let program = grid.program;
    let caller = &program.functions[call.caller];
    warp.stacks.calls.resize(WARP, Calls::default());
    let mut entries = [0; WARP];
    for lane in each_lane(group.lanes) {
        let index = match callee {
            Callee::Function(index) => index,
            Callee::Pointer(pointer) => {
                let address = warp.registers.get(pointer, lane);
                let index = program.functions.iter().position(|function| function.address == address);
                index.filter(|&index| index != 0).ok_or(CudaError::INVALID_PC)?
            }
        };
        let function = &program.functions[index];
        let old_frame = warp.registers.row(caller.frame)[lane];
        let frame = old_frame + caller.frame_size;

        let calls = &mut warp.stacks.calls[lane];
        let recursive = calls.open.iter().rev().any(|open| open.callee == index);
        if recursive {
            calls.saved.extend(warp.registers.column(&function.rows, lane).map(|word| *word));
        }
        calls.stack_bytes += stack_bytes(function, recursive);
        if u64::from(program.functions[0].stack_bytes) + calls.stack_bytes > grid.stack {
            return Err(CudaError::HARDWARE_STACK_ERROR);
        }
        calls.open.push(OpenCall { pc: group.pc, callee: index, recursive });

        warp.stacks.reserve(frame + function.frame_size);
        warp.stacks.pass(lane, (old_frame, &call.arguments), (frame, &function.parameters));
        warp.registers.set(function.frame, lane, frame.into());
        entries[lane] = function.entry;
    }
    warp.part(Group { depth: group.depth + 1, ..group }, &entries);
    Ok(())
}

/// Takes each lane of a group back to its caller.
pub fn leave(warp: &mut Warp, group: Group, program: &Program) {
    let mut resumptions = [0; WARP];
    for lane in each_lane(group.lanes) {
        let calls = &mut warp.stacks.calls[lane];
        let open = calls.open.pop().expect("only a function that was called returns");
        let Op::Call(_, call) = &program.code[open.pc as usize].op else { unreachable!("it was opened by a call") };
        let function = &program.functions[open.callee];
        let frame = warp.registers.row(function.frame)[lane];
        calls.stack_bytes -= stack_bytes(function, open.recursive);
        if open.recursive {
            let saved = calls.saved.drain(calls.saved.len() - function.rows.len()..);
            warp.registers.column(&function.rows, lane).zip(saved).for_each(|(word, saved)| *word = saved);
        }
        let caller_frame = frame - program.functions[call.caller].frame_size;
        warp.stacks.pass(lane, (frame, &function.returns), (caller_frame, &call.results));
        resumptions[lane] = open.pc + 1;
    }
    warp.part(Group { depth: group.depth - 1, ..group }, &resumptions);
}
