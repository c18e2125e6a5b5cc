//! Joins a device to the checks: where both front ends begin.

use serde::{Deserialize, Serialize};

use crate::checks::{Checker, Sources};
use crate::runtime::{Device, Runtime, Stop};
use crate::{gpu, sim};

/// Which device to run on.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize, clap::ValueEnum)]
pub enum DeviceChoice {
    /// The GPU where one is usable, otherwise the simulator
    #[default]
    Auto,
    /// The GPU; an error where none is usable
    Gpu,
    /// The built-in simulator
    Sim,
    /// The simulator, watched through rewritten PTX as a GPU is. It is for testing that rewriting.
    #[value(hide = true)]
    Rehearsal,
}

/// A runtime whose evidence goes to the checks.
pub type Session = Runtime<Checker>;

/// Opens a device. `seed` decides how the simulator interleaves threads.
pub fn open(choice: DeviceChoice, seed: u64, sources: Sources) -> Result<Session, Stop> {
    let device: Box<dyn Device> = match choice {
        DeviceChoice::Gpu => gpu::open()?,
        DeviceChoice::Sim => sim::open(seed),
        DeviceChoice::Rehearsal => gpu::rehearse(sim::open(seed)),
        DeviceChoice::Auto => gpu::open().unwrap_or_else(|_| sim::open(seed)),
    };
    let checker = Checker::new(device.limits(), sources);
    Ok(Runtime::new(device, checker))
}
