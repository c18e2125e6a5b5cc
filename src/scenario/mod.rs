//! Scenarios: a mistake and its fix, as data that can be played on a device or printed as CUDA.
//!
//! ```
//! use pitfalls::findings::Mode;
//! use pitfalls::scenario::{Runner, Scenario};
//! use pitfalls::session::DeviceChoice;
//!
//! let scenario = Scenario::find("wrong-grid-dims")?;
//! let (_device, comparisons) = Runner::new(DeviceChoice::Sim).compare(&[scenario])?;
//! assert_eq!(comparisons[0].buggy.diagnosis.findings[0].mode, Mode::UnwrittenOutput);
//! assert_eq!(comparisons[0].fixed.stdout, "OK\n");
//! # Ok::<(), pitfalls::scenario::Error>(())
//! ```

mod assignment;
mod catalogue;
#[cfg(not(target_family = "wasm"))]
mod compile;
mod data;
#[cfg(not(target_family = "wasm"))]
mod disk;
mod edit;
mod formula;
#[expect(unsafe_code, reason = "reads and writes managed memory")]
mod host;
mod kernels;
mod load;
mod manifest;
#[expect(unsafe_code, reason = "passes on the host pointers of a copy")]
mod play;
mod print;
mod results;
#[cfg(not(target_family = "wasm"))]
mod runner;
mod steps;
mod target;
#[cfg(not(target_family = "wasm"))]
mod timer;
mod tokens;
#[cfg(not(target_family = "wasm"))]
#[expect(unsafe_code, reason = "shares C's streams with NVIDIA's driver")]
mod worker;
#[cfg(not(target_family = "wasm"))]
#[expect(unsafe_code, reason = "passes on the host pointers of a copy")]
mod zeroing;

use std::io;
use std::path::PathBuf;

use serde::{Deserialize, Serialize};

pub use catalogue::{TOUR, is_compiled_from, starter};
#[cfg(not(target_family = "wasm"))]
pub use compile::{CompileError, compile};
#[cfg(target_os = "linux")]
pub(crate) use disk::read_manifest;
pub use edit::{Edit, EditError, Edited};
#[cfg(not(target_family = "wasm"))]
pub use runner::Runner;
#[cfg(not(target_family = "wasm"))]
pub use worker::{WORKER_COMMAND, serve};

use crate::findings::{Comparison, Mode, Run, Variant};
use crate::spelling::Suggestion;

/// What a mistake looks like to the person who made it.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize, strum::Display, clap::ValueEnum)]
#[serde(rename_all = "kebab-case")]
#[strum(serialize_all = "kebab-case")]
pub enum Symptom {
    /// Some or all of the results are zero
    Zeros,
    /// The results are numbers that make no sense
    Garbage,
    /// The results change from run to run
    Varies,
    /// The program stops with a CUDA error
    Crash,
    /// The results are right today, on this GPU
    RightByLuck,
}

/// A buggy program and its fix. Code in the texts stands between backticks.
#[derive(Clone, Debug)]
pub struct Scenario {
    /// The name of its file, without `.toml`.
    pub name: String,
    /// The mistake, in a line.
    pub title: String,
    /// Asks for a prediction, before the buggy side runs.
    pub question: String,
    /// A few sentences on the mistake and its fix.
    pub lesson: String,
    /// What people who make this mistake see.
    pub symptoms: Vec<Symptom>,
    /// What the buggy side must show first.
    pub mode: Mode,
    data: data::Data,
    buggy: Side,
    fixed: Side,
    files: load::Files,
    paths: Vec<PathBuf>,
}

/// The buggy program or the fixed one.
#[derive(Clone, Debug)]
struct Side {
    kernels: kernels::Kernels,
    target: Option<target::Target>,
    steps: Vec<steps::Step>,
    program: print::Program,
}

/// Why a scenario cannot be loaded or run.
#[derive(Debug, thiserror::Error)]
pub enum Error {
    /// Neither a built-in scenario nor a file has this name.
    #[error("there is no scenario called `{name}`; {suggestion}")]
    Unknown {
        /// The name that was asked for.
        name: String,
        /// The built-in names that may have been meant.
        suggestion: Suggestion,
    },
    /// A CUDA source file was given in place of a manifest.
    #[error("{} is CUDA source and not a scenario; `pitfalls check` diagnoses a program", .0.display())]
    Program(PathBuf),
    /// A file is missing, too large or not text.
    #[error("cannot read {}: {}", .0.display(), .1)]
    Unreadable(PathBuf, io::Error),
    /// A mistake in a manifest, followed by the line on which it stands.
    #[error("{0}")]
    Manifest(String),
    /// The device cannot be used. Holds one sentence.
    #[error("{0}")]
    Device(String),
    /// A worker process could not be started, or is not one.
    #[error("cannot use {} as a worker process: {}", .0.display(), .1)]
    Worker(PathBuf, io::Error),
    /// There is nothing to run.
    #[error("no scenario was given")]
    Empty,
}

impl Scenario {
    /// One side as a standalone CUDA program: the `buggy.cu` or `fixed.cu` that locations name.
    pub fn program(&self, variant: Variant) -> &str {
        &self.side(variant).program.text
    }

    /// The lines of [`Self::program`] that only define `CHECK` or judge the result.
    pub fn scaffolding(&self, variant: Variant) -> &[std::ops::Range<usize>] {
        &self.side(variant).program.scaffolding
    }

    /// The flag that nvcc must be given for this side, if it is built for one architecture.
    pub fn nvcc_flag(&self, variant: Variant) -> Option<String> {
        self.side(variant).target.map(|target| format!("-arch={target}"))
    }

    /// The files that it was read from: none, if it is built in.
    pub fn paths(&self) -> &[PathBuf] {
        &self.paths
    }

    /// Sets the runs of its two sides beside what they were meant to show.
    pub fn comparison(&self, buggy: Run, fixed: Run) -> Comparison {
        Comparison { title: self.title.clone(), lesson: self.lesson.clone(), expected: self.mode, buggy, fixed }
    }

    fn side(&self, variant: Variant) -> &Side {
        match variant {
            Variant::Buggy => &self.buggy,
            Variant::Fixed => &self.fixed,
        }
    }

    /// A run of one side, with nothing found yet.
    fn blank_run(&self, variant: Variant) -> Run {
        let program = &self.side(variant).program;
        let sources = [(program.file.to_string(), program.text.clone())].into();
        Run { name: self.name.clone(), variant: Some(variant), sources, ..Run::default() }
    }
}
