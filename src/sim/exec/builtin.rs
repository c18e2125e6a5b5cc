//! The functions that CUDA provides to kernels.

use super::access::address::WarpInstruction;
use super::access::view::ThreadMemory;
use super::printf;
use super::state::DeviceState;
use crate::evidence::{CudaError, Fill, Step, WARP, each_lane};
use crate::ptx::Builtin;
use crate::sim::code::Call;
use crate::sim::memory;

pub fn run(
    current: &mut WarpInstruction,
    builtin: Builtin,
    call: &Call,
    device: &mut DeviceState,
) -> Result<(), CudaError> {
    device.has_called_builtin = true;
    let caller = &current.grid.program.functions[call.caller];
    let (mut firsts, mut results) = ([0; WARP], [0; WARP]);
    for lane in each_lane(current.lanes) {
        let slot = |slot| current.warp.stacks.slot(&current.warp.registers, caller, slot, lane);
        firsts[lane] = call.arguments.first().map_or(0, |at| memory::number(&current.warp.stacks.bytes()[slot(at)]));
    }
    if builtin == Builtin::Free {
        let addresses = current.block.trace.list(&firsts);
        current.block.record(current.site, current.warp.index, current.lanes, Step::Free { addresses });
    }
    for lane in each_lane(current.lanes) {
        let warp = &*current.warp;
        let slot = |slot| warp.stacks.slot(&warp.registers, caller, slot, lane);
        let argument = |index| call.arguments.get(index).map_or(0, |at| memory::number(&warp.stacks.bytes()[slot(at)]));
        let view = ThreadMemory { current, global: &device.global, lane };
        let result = match builtin {
            Builtin::Vprintf if argument(0) == 0 => u64::MAX,
            Builtin::Vprintf => {
                let format = view.string(argument(0)).ok_or(CudaError::ILLEGAL_ADDRESS)?;
                let (text, arguments) = printf::format(format, argument(1), &view);
                device.output.append(&text, &[]);
                arguments
            }
            Builtin::AssertFail => {
                let text = |index| String::from_utf8_lossy(view.string(argument(index)).unwrap_or_default());
                let (condition, file, line, function) = (text(0), text(1), argument(2), text(3));
                let [bx, by, bz] = current.block.position;
                let [x, y, z] = current.grid.threads[usize::from(warp.index)].map(|axis| axis[lane]);
                let message = format!(
                    "{file}:{line}: {function}: block: [{bx},{by},{bz}], thread: [{x},{y},{z}] \
                     Assertion `{condition}` failed.\n"
                );
                device.output.append(&[], message.as_bytes());
                0
            }
            Builtin::Malloc => {
                let address = device.budget.malloc(argument(0), || device.global.heap_allocate(argument(0)));
                if let Some(Fill::Heap(byte)) = current.grid.experiment.map(|experiment| experiment.fill)
                    && let Some(bytes) = address.and_then(|address| device.global.slice_mut(address, argument(0)))
                {
                    bytes.fill(byte);
                }
                address.unwrap_or(0)
            }
            Builtin::Free if argument(0) == 0 => 0,
            Builtin::Free => device
                .global
                .heap_free(device.budget.free(argument(0)))
                .then_some(0)
                .ok_or(CudaError::ILLEGAL_ADDRESS)?,
        };
        results[lane] = result;
        if let Some(range) = call.results.first().map(slot).filter(|range| range.len() <= 8) {
            memory::set_number(&mut current.warp.stacks.bytes_mut()[range], result);
        }
    }
    if builtin == Builtin::Malloc {
        let [addresses, sizes] = [&results, &firsts].map(|row| current.block.trace.list(row));
        current.block.record(current.site, current.warp.index, current.lanes, Step::Malloc { addresses, sizes });
    }
    if builtin == Builtin::AssertFail {
        current.block.record(current.site, current.warp.index, current.lanes, Step::Abort);
        return Err(CudaError::ASSERT);
    }
    Ok(())
}
