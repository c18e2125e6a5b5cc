//! Scenarios: a mistake and its fix, as data that can be played on a device or printed as CUDA.

use std::time::Duration;

use crate::findings::{Comparison, DeviceName, Mode, Variant};
use crate::session::DeviceChoice;

/// The five mistakes from the forums, in the order of a tour.
pub const TOUR: [&str; 5] =
    ["wrong-grid-dims", "unchecked-launch", "symbol-by-address", "missing-shared-mem", "race-global"];

/// What a mistake looks like to the person who made it.
#[derive(Clone, Copy, Debug, PartialEq, Eq, strum::Display)]
#[strum(serialize_all = "kebab-case")]
pub enum Symptom {
    Zeros,
    Garbage,
    Varies,
    Crash,
    RightByLuck,
}

/// A buggy program and its fix. Code in the texts stands between backticks.
#[derive(Clone, Debug)]
pub struct Scenario {
    pub name: String,
    pub title: String,
    /// Asks for a prediction, before the buggy side runs.
    pub question: String,
    /// A few sentences on the mistake and its fix.
    pub lesson: String,
    pub symptoms: Vec<Symptom>,
    /// What the buggy side must show first.
    pub mode: Mode,
}

/// Why a scenario cannot be loaded or run.
#[derive(Debug, thiserror::Error)]
pub enum Error {
    #[error("there is no scenario called `{0}`")]
    Unknown(String),
}

impl Scenario {
    /// The built-in scenarios.
    pub fn catalogue() -> Result<Vec<Self>, Error> {
        Ok(Vec::new())
    }

    /// The built-in scenario of this name, or else the one at this path.
    pub fn find(name: &str) -> Result<Self, Error> {
        Err(Error::Unknown(name.into()))
    }

    /// One side as a standalone CUDA program: the `buggy.cu` or `fixed.cu` that locations name.
    pub fn program(&self, _: Variant) -> &str {
        ""
    }
}

/// Runs scenarios on one device.
#[derive(Clone, Debug)]
pub struct Runner {
    pub device: DeviceChoice,
    pub seed: u64,
    pub time_limit: Duration,
}

impl Runner {
    pub fn new(device: DeviceChoice) -> Self {
        Self { device, seed: 0, time_limit: Duration::from_secs(10) }
    }

    /// Runs both sides of each scenario, and says which device ran them.
    pub fn compare(&self, _: &[Scenario]) -> Result<(DeviceName, Vec<Comparison>), Error> {
        todo!()
    }
}
