//! Each thread's stack, and calls.

use std::ops::Range;

use super::warp::{Group, Warp};
use crate::evidence::{CudaError, WARP, each_lane};
use crate::sim::code::{Call, Callee, Function, Op, Program, STACK_SLACK, Slot};
use crate::sim::facts;
use crate::sim::registers::Registers;

/// What a call takes of the stack besides the frame and the registers that it saves.
const CALL_BYTES: usize = 16;

/// The local memory of a warp's lanes, and the calls that they are in.
#[derive(Debug, Default, Hash)]
pub struct Stacks {
    /// Each lane's local memory, one after another.
    bytes: Vec<u8>,
    calls: Vec<Calls>,
}

#[derive(Clone, Debug, Default, Hash)]
struct Calls {
    open: Vec<OpenCall>,
    /// The registers of functions that have been entered again.
    saved: Vec<u32>,
}

#[derive(Clone, Copy, Debug, Hash)]
struct OpenCall {
    pc: u32,
    callee: usize,
    recursive: bool,
}

impl Stacks {
    pub fn prepare(&mut self, program: &Program) {
        let size = match &program.functions[..] {
            [kernel] if kernel.frame_size == 0 => 0,
            functions => WARP * (functions[0].frame_size + 2 * STACK_SLACK) as usize,
        };
        if self.bytes.len() != size {
            self.bytes = vec![0; size];
        }
        self.calls.clear();
    }

    /// The bytes that each lane has.
    #[inline(always)]
    pub fn stride(&self) -> usize {
        self.bytes.len() / WARP
    }

    pub fn bytes(&self) -> &[u8] {
        &self.bytes
    }

    pub fn bytes_mut(&mut self) -> &mut [u8] {
        &mut self.bytes
    }

    /// Where a slot of a function's frame lies in [`bytes`](Self::bytes).
    pub fn slot(&self, registers: &Registers, function: &Function, slot: &Slot, lane: usize) -> Range<usize> {
        self.at(registers.row(function.frame)[lane], slot, lane)
    }

    fn at(&self, frame: u32, slot: &Slot, lane: usize) -> Range<usize> {
        let start = lane * self.stride() + (frame + slot.start) as usize;
        start..start + slot.len()
    }

    fn pass(&mut self, lane: usize, from: (u32, &[Slot]), to: (u32, &[Slot])) {
        for (source, target) in from.1.iter().zip(to.1) {
            let (source, target) = (self.at(from.0, source, lane), self.at(to.0, target, lane));
            self.bytes.copy_within(source.start..source.start + source.len().min(target.len()), target.start);
        }
    }

    fn reserve(&mut self, end: u32) {
        let (old, needed) = (self.stride(), (end + STACK_SLACK) as usize);
        if needed > old {
            let stride = needed.next_power_of_two();
            let mut bytes = vec![0; WARP * stride];
            bytes.chunks_mut(stride).zip(self.bytes.chunks(old)).for_each(|(to, from)| to[..old].copy_from_slice(from));
            self.bytes = bytes;
        }
    }
}

/// Takes a group into a function, or each lane into the one that it points to.
pub fn enter(warp: &mut Warp, group: Group, callee: Callee, call: &Call, program: &Program) -> Result<(), CudaError> {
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
            let used = frame as usize + size_of_val(&calls.saved[..]) + CALL_BYTES * calls.open.len();
            if used > (facts::STACK + program.functions[0].frame_size) as usize {
                return Err(CudaError::ILLEGAL_ADDRESS);
            }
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
