//! Hides from a run what earlier runs in the same process left in memory.

use crate::evidence::{Address, Buffers, ByteSet, Ending, Launch, Limits, Observer, Op, Rows, Transfer};
use crate::findings::DeviceName;
use crate::runtime::{Answer, Control, Device, Module, Stop};

/// A device whose new memory reads as zeros, as it does in a new process. Memory that this same
/// run has had before is left as it is, since a new process would find its own data there too.
pub(super) struct Fresh(pub Box<dyn Device>);

impl Device for Fresh {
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
        if let (&Op::Allocate { size, .. }, Ok(base)) = (op, answer) {
            let offset = |address: u64| address.saturating_sub(base).min(size);
            let had: ByteSet = buffers.iter().map(|old| offset(old.range().start)..offset(old.range().end)).collect();
            for new in had.runs_in(0..size, false) {
                let to = Rows::flat(Address(base + new.start), new.end - new.start);
                // SAFETY: this names no host memory.
                let zeroed = unsafe { self.0.perform(&Op::Set { to, byte: 0, when: Transfer::default() }, buffers) }?;
                zeroed.map_err(|error| Stop::Unavailable(format!("new memory could not be cleared: {error}")))?;
            }
        }
        Ok(answer)
    }

    fn launch(
        &mut self,
        launch: &Launch,
        buffers: &Buffers,
        observer: &mut dyn Observer,
        control: &Control,
    ) -> Answer<Ending> {
        self.0.launch(launch, buffers, observer, control)
    }
}
