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

impl DeviceChoice {
    /// Opens the device. `seed` decides how the simulator interleaves threads.
    pub fn open(self, seed: u64) -> Result<Box<dyn Device>, Stop> {
        Ok(match self {
            Self::Gpu => gpu::open()?,
            Self::Sim => sim::open(seed),
            Self::Rehearsal => gpu::rehearse(sim::open(seed)),
            Self::Auto => gpu::open().unwrap_or_else(|_| sim::open(seed)),
        })
    }
}

/// Starts a session on a device that has just been opened.
pub fn start(device: Box<dyn Device>, sources: Sources) -> Session {
    let checker = Checker::new(device.limits(), sources);
    Runtime::new(device, sim::replayer(), checker)
}

/// Opens a device and starts a session on it.
pub fn open(choice: DeviceChoice, seed: u64, sources: Sources) -> Result<Session, Stop> {
    Ok(start(choice.open(seed)?, sources))
}
