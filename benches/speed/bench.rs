//! The benchmark's options, its programs, and the ways of running them.

use std::path::PathBuf;
use std::process::Command;
use std::time::Duration;
use std::{env, fs, io};

use pitfalls::toolkit::{NoCompiler, Toolkit};
use serde_json::Value;
use tempfile::TempDir;

use crate::process::{Measured, measure};

const FILES: [(&str, &str); 7] = [
    ("workloads.cu", include_str!("workloads.cu")),
    ("untuned.cu", include_str!("untuned.cu")),
    ("shapes.cu", include_str!("shapes.cu")),
    ("sharing.cu", include_str!("sharing.cu")),
    ("templates.cu", include_str!("templates.cu")),
    ("matmul.cl", include_str!("matmul.cl")),
    ("matmul.sim", include_str!("matmul.sim")),
];

/// The time that anything but a peer's run may take.
const PATIENCE: Duration = Duration::from_secs(300);

/// Time pitfalls beside compute-sanitizer on a GPU, and beside Oclgrind on the simulator
#[derive(clap::Parser)]
pub struct Options {
    /// Run only the rows whose `DEVICE/TABLE/ROW` holds one of these, such as `gpu/peer/matmul` or `sim/`
    filters: Vec<String>,
    /// Stop a peer's run, or ours beside it, after this many seconds, and count it as that long
    #[arg(long, default_value_t = 10)]
    pub cutoff: u64,
    /// The tools of compute-sanitizer to run
    #[arg(long, value_delimiter = ',', default_value = "memcheck,racecheck,initcheck,synccheck")]
    pub tools: Vec<String>,
    /// Given by `cargo bench`
    #[arg(long, hide = true)]
    bench: bool,
}

#[derive(Debug, thiserror::Error)]
pub enum Error {
    #[error(transparent)]
    NoCompiler(#[from] NoCompiler),
    #[error(transparent)]
    Io(#[from] io::Error),
    #[error("{0} did not do as expected, and printed: {1:.2000}")]
    Unexpected(String, String),
}

/// A program of the benchmark's, with its two arguments.
#[derive(Clone, Copy, strum::Display)]
pub enum Workload {
    #[strum(to_string = "{0} {1}")]
    Tuned(&'static str, u64),
    #[strum(to_string = "{0} {1}")]
    Untuned(&'static str, u64),
    #[strum(to_string = "{0} {1}")]
    Shape(&'static str, u64),
    #[strum(to_string = "{0} {1}")]
    Sharing(&'static str, u64),
    #[strum(to_string = "templates {0}")]
    Templates(u64),
}

impl Workload {
    /// The stem of its source file, its name and its size.
    pub fn parts(self) -> (&'static str, &'static str, u64) {
        match self {
            Self::Tuned(name, size) => ("workloads", name, size),
            Self::Untuned(name, size) => ("untuned", name, size),
            Self::Shape(name, size) => ("shapes", name, size),
            Self::Sharing(name, size) => ("sharing", name, size),
            Self::Templates(size) => ("templates", "templates", size),
        }
    }

    /// One that needs the same build, and takes no time.
    pub fn warm_up(self) -> Self {
        match self {
            Self::Tuned(..) => Self::Tuned("add", 1024),
            Self::Untuned(..) => Self::Untuned("sort", 256),
            Self::Shape(..) => Self::Shape("churn", 1),
            Self::Sharing(..) => Self::Sharing("sieve", 256),
            Self::Templates(_) => Self::Templates(1),
        }
    }
}

/// For both devices.
pub const SHARING: [Workload; 8] = [
    Workload::Sharing("in-place-sums", 1 << 22),
    Workload::Sharing("tile-sums", 1 << 22),
    Workload::Sharing("grid-rounds", 1 << 22),
    Workload::Sharing("set-by-all", 1 << 24),
    Workload::Sharing("relaxation", 1024),
    Workload::Sharing("breadth-first", 1 << 20),
    Workload::Sharing("shortest-paths", 1 << 20),
    Workload::Sharing("sieve", 1 << 22),
];

pub struct Bench {
    pub options: Options,
    pub toolkit: Toolkit,
    executable: PathBuf,
    pub folder: TempDir,
}

impl Bench {
    pub fn new(options: Options) -> Result<Self, Error> {
        let folder = tempfile::tempdir()?;
        FILES.iter().try_for_each(|(name, text)| fs::write(folder.path().join(name), text))?;
        let executable =
            fs::canonicalize(env::var_os("PITFALLS_EXE").unwrap_or(env!("CARGO_BIN_EXE_pitfalls").into()))?;
        Ok(Self { options, toolkit: Toolkit::find()?, executable, folder })
    }

    pub fn wants(&self, row: &str) -> bool {
        self.options.filters.is_empty() || self.options.filters.iter().any(|filter| row.contains(filter))
    }

    /// A command that runs among the benchmark's files.
    pub fn command(&self, program: impl AsRef<std::ffi::OsStr>) -> Command {
        let mut command = Command::new(program);
        command.current_dir(&self.folder);
        command
    }

    /// `pitfalls`, with the benchmark's own cache of builds.
    pub fn pitfalls(&self, arguments: &[&str]) -> Command {
        let mut command = self.command(&self.executable);
        command
            .args(arguments)
            .env("PITFALLS_CACHE", self.folder.path().join("cache"))
            .env("PITFALLS_NVCC", &self.toolkit.nvcc);
        command
    }

    /// Measures a command that must succeed.
    pub fn time(&self, command: &mut Command) -> Result<Measured, Error> {
        let measured = measure(command, PATIENCE)?;
        if measured.succeeded { Ok(measured) } else { Err(Error::Unexpected(format!("{command:?}"), measured.stdout)) }
    }

    /// Measures a peer's command, which must succeed unless it is cut off.
    pub fn time_peer(&self, command: &mut Command) -> Result<Measured, Error> {
        let measured = measure(command, Duration::from_secs(self.options.cutoff))?;
        if measured.succeeded || measured.cut_off {
            Ok(measured)
        } else {
            Err(Error::Unexpected(format!("{command:?}"), measured.stdout))
        }
    }

    /// Measures `pitfalls check`, build and all. It must watch every launch, and its first finding must
    /// have one of these `modes`; with none, the program must be clean and right.
    pub fn check_once(&self, device: &str, workload: Workload, plant: &str, modes: &[&str]) -> Result<Measured, Error> {
        let measured = measure(&mut self.checking(device, workload, &[&format!("-DPLANT={plant}")]), PATIENCE)?;
        judged(measured, modes).map_err(|stdout| Error::Unexpected(format!("{workload} with {plant}"), stdout))
    }

    /// `pitfalls check` on a workload, with these flags for nvcc.
    pub fn checking(&self, device: &str, workload: Workload, flags: &[&str]) -> Command {
        let (stem, name, size) = workload.parts();
        let mut command = self.pitfalls(&["check", &format!("{stem}.cu"), "--device", device]);
        command.args(flags).args(["--timeout=0", "--format=json", "--", name, &size.to_string()]);
        command
    }

    /// As [`Self::check_once`], after the first run of each build has filled the caches.
    pub fn check(&self, device: &str, workload: Workload, plant: &str, modes: &[&str]) -> Result<Measured, Error> {
        let warmed = self.folder.path().join(format!("{}-{plant}-{device}", workload.parts().0));
        if !warmed.exists() {
            self.check_once(device, workload.warm_up(), plant, modes)?;
            fs::write(warmed, "")?;
        }
        self.check_once(device, workload, plant, modes)
    }
}

/// Gives back what a check printed, unless it did what [`Bench::check_once`] asks.
pub fn judged(measured: Measured, modes: &[&str]) -> Result<Measured, String> {
    let run = serde_json::from_str::<Value>(&measured.stdout).unwrap_or_default()["runs"][0].take();
    let judged_rightly = match modes {
        [] => measured.succeeded && run["stdout"] == "OK\n",
        modes => modes.iter().any(|&mode| run["findings"][0]["mode"] == mode),
    };
    if judged_rightly && run["unwatched"][0].is_null() { Ok(measured) } else { Err(measured.stdout) }
}
