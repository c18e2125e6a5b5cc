//! Joins a device's memory to the simulator that runs experiments.

use super::device::{Device, Module};
use crate::evidence::{Address, Buffers, Experiment, Laboratory, MemoryCopy, Moment, Replay};

/// Runs experiments apart from the device, so that they can neither fault nor hang it.
pub trait Replayer: Send {
    /// Takes note of a module that the device has loaded.
    fn load(&mut self, module: &Module);

    /// See [`Laboratory::replay`].
    fn replay(&mut self, experiment: &Experiment, memory: MemoryCopy, buffers: &Buffers) -> Option<Replay>;
}

pub(super) struct DeviceLaboratory<'a>(pub &'a mut dyn Device, pub &'a mut dyn Replayer);

impl Laboratory for DeviceLaboratory<'_> {
    fn read(&mut self, address: Address, bytes: &mut [u8], moment: Moment) -> bool {
        self.0.read(address, bytes, moment)
    }

    fn replay(&mut self, experiment: &Experiment, memory: MemoryCopy, buffers: &Buffers) -> Option<Replay> {
        self.1.replay(experiment, memory, buffers)
    }
}
