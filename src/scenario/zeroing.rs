//! Hides from a run what earlier runs in the same process left in memory.

use std::ops::Range;

use crate::evidence::{
    Address, Buffer, Buffers, ByteSet, Ending, Launch, LaunchObserver, Limits, Memory, Moment, Op, Rows, Transfer,
};
use crate::findings::DeviceName;
use crate::runtime::{Answer, Control, Device, Module, Output, Stop};

/// A device whose new memory reads as zeros, as it does in a new process. Memory that this same
/// run has had before is left as it is, since a new process would find its own data there too.
pub(super) struct ZeroingDevice(pub Box<dyn Device>);

impl Device for ZeroingDevice {
    fn name(&self) -> DeviceName {
        self.0.name()
    }

    fn limits(&self) -> Limits {
        self.0.limits()
    }

    fn load(&mut self, module: &Module) -> Result<Vec<Option<Address>>, Stop> {
        self.0.load(module)
    }

    unsafe fn perform(&mut self, op: &Op, buffers: &Buffers) -> Answer<u64> {
        // SAFETY: passed on from the caller.
        let answer = unsafe { self.0.perform(op, buffers) }?;
        if let (&Op::Allocate { memory: memory @ Memory::Device, size: size @ 1.., .. }, Ok(base)) = (op, answer) {
            // The runtime has not heard of the allocation yet, and a device may look it up.
            let mut only = Buffers::default();
            let base = Address(base);
            only.insert_anonymous(memory, base, size);
            for to in unused(base, size, buffers.iter().map(Buffer::range)) {
                // SAFETY: this names no host memory.
                let zeroed = unsafe { self.0.perform(&Op::Set { to, byte: 0, when: Transfer::default() }, &only) }?;
                zeroed.map_err(|error| Stop::Unavailable(format!("new memory could not be cleared: {error}")))?;
            }
        }
        Ok(answer)
    }

    fn launch(
        &mut self,
        launch: &Launch,
        buffers: &Buffers,
        observer: &mut dyn LaunchObserver,
        control: &Control,
    ) -> Answer<Ending> {
        self.0.launch(launch, buffers, observer, control)
    }

    fn reuses_host_memory(&self) -> bool {
        self.0.reuses_host_memory()
    }

    fn read(&mut self, address: Address, bytes: &mut [u8], moment: Moment) -> bool {
        self.0.read(address, bytes, moment)
    }

    fn take_output(&mut self) -> Output {
        self.0.take_output()
    }
}

/// The parts of the `size` bytes at `base` that lie in none of the `used` ranges.
fn unused(base: Address, size: u64, used: impl Iterator<Item = Range<u64>>) -> Vec<Rows> {
    let offset = |address: u64| address.saturating_sub(base.0).min(size);
    let used: ByteSet = used.map(|range| offset(range.start)..offset(range.end)).collect();
    used.runs_in(0..size, false).map(|run| Rows::flat(Address(base.0 + run.start), run.end - run.start)).collect()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_what_the_run_has_not_had_is_cleared() {
        let used = [0..10, 90..110, 150..160, 1 << 40..1 << 41];
        let cleared = [Rows::flat(Address(110), 40), Rows::flat(Address(160), 40)];
        assert_eq!(unused(Address(100), 100, used.into_iter()), cleared);
    }
}
