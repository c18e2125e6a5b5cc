//! The functions that CUDA provides to kernels.

use super::address::Issue;
use super::{Machine, printf};
use crate::evidence::{CudaError, Step, each_lane};
use crate::sim::code::{Builtin, Call, Window};
use crate::sim::memory::{self, Global};

/// The most text kept for the host. As on a GPU, newer text takes the place of older.
const OUTPUT_LIMIT: usize = 16 << 20;

/// Memory as one thread sees it.
pub struct View<'a> {
    issue: &'a Issue<'a>,
    global: &'a Global,
    lane: usize,
}

impl View<'_> {
    /// The bytes from a generic address on.
    pub fn bytes(&self, address: u64) -> Option<&[u8]> {
        let (window, stacks) = (Window::holding(address), &self.issue.warp.stacks);
        let bytes = match window {
            Window::Shared => &self.issue.common.shared,
            Window::Local => &stacks.bytes()[self.lane * stacks.stride()..][..stacks.stride()],
            Window::Arguments => &self.issue.grid.launch.arguments,
            Window::Global | Window::Generic => return self.global.tail(address),
        };
        bytes.get(address.wrapping_sub(window.base()) as usize..)
    }

    /// The C string at a generic address.
    pub fn string(&self, address: u64) -> Option<&[u8]> {
        self.bytes(address)?.split(|&byte| byte == 0).next()
    }
}

pub fn run(issue: &mut Issue, builtin: Builtin, call: &Call, machine: &mut Machine) -> Result<(), CudaError> {
    issue.common.eventful = true;
    let caller = &issue.grid.program.functions[call.caller];
    for lane in each_lane(issue.lanes) {
        let warp = &*issue.warp;
        let slot = |slot| warp.stacks.slot(&warp.registers, caller, slot, lane);
        let argument = |index| call.arguments.get(index).map_or(0, |at| memory::number(&warp.stacks.bytes()[slot(at)]));
        let view = View { issue, global: &machine.global, lane };
        let result = match builtin {
            Builtin::Vprintf if argument(0) == 0 => u64::MAX,
            Builtin::Vprintf => {
                let format = view.string(argument(0)).ok_or(CudaError::ILLEGAL_ADDRESS)?;
                let (text, arguments) = printf::format(format, argument(1), &view);
                append(&mut machine.output.stdout, &text);
                arguments
            }
            Builtin::AssertFail => {
                let text = |index| String::from_utf8_lossy(view.string(argument(index)).unwrap_or_default());
                let (condition, file, line, function) = (text(0), text(1), argument(2), text(3));
                let [bx, by, bz] = issue.common.position;
                let [x, y, z] = issue.grid.threads[usize::from(warp.index)].map(|axis| axis[lane]);
                let message = format!(
                    "{file}:{line}: {function}: block: [{bx},{by},{bz}], thread: [{x},{y},{z}] \
                     Assertion `{condition}` failed.\n"
                );
                append(&mut machine.output.stderr, message.as_bytes());
                0
            }
            Builtin::Malloc => machine.global.heap_allocate(argument(0)).unwrap_or(0),
            Builtin::Free if argument(0) == 0 => 0,
            Builtin::Free => machine.global.heap_free(argument(0)).then_some(0).ok_or(CudaError::ILLEGAL_ADDRESS)?,
        };
        if let Some(range) = call.results.first().map(slot).filter(|range| range.len() <= 8) {
            memory::set_number(&mut issue.warp.stacks.bytes_mut()[range], result);
        }
    }
    if matches!(builtin, Builtin::AssertFail) {
        issue.common.record(issue.site, issue.warp.index, issue.lanes, Step::Abort);
        return Err(CudaError::ASSERT);
    }
    Ok(())
}

fn append(output: &mut Vec<u8>, text: &[u8]) {
    if output.len() > OUTPUT_LIMIT {
        output.drain(..OUTPUT_LIMIT / 2);
    }
    output.extend_from_slice(text);
}
