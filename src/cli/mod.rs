//! The command line: one module for each command.

#[cfg(target_os = "linux")]
mod check;
mod completions;
mod demo;
mod doctor;
mod explain;
mod export;
mod files;
#[cfg(target_os = "linux")]
mod fix;
#[cfg(target_os = "linux")]
mod grade;
#[cfg(target_os = "linux")]
#[expect(unsafe_code, reason = "handles signals")]
mod interruption;
mod list;
mod new;
mod output;
mod run;
mod setup;
#[cfg(target_os = "linux")]
mod terminal;

use std::io::{self, Write};
use std::process::ExitCode;

use clap::{Args, Parser, Subcommand};
use colored::Colorize;

use crate::report::printable;
use crate::scenario::{self, Runner};
use crate::session::DeviceChoice;

const EXAMPLES: &str = "\
Examples:
  pitfalls run race-global     Watch one mistake happen, and see its fix
  pitfalls list                See the other mistakes
  pitfalls demo                Walk a class through five of them
  pitfalls check main.cu       Find the mistake in a program of your own
  pitfalls fix main.cu         Get a tested patch for it
  pitfalls explain 700         Learn what a CUDA error usually means

Exit status:
  0  passed, or as expected
  1  a mistake was found, or a scenario was not as expected
  2  could not judge";

/// Finds out why CUDA results come back zero or wrong, with a GPU or without
#[derive(Parser)]
#[command(name = "pitfalls", version, after_help = EXAMPLES, max_term_width = 100)]
struct Cli {
    #[command(subcommand)]
    command: Command,
}

#[derive(Subcommand)]
enum Command {
    Run(run::Args),
    List(list::Args),
    #[cfg(target_os = "linux")]
    Check(Box<check::Args>),
    /// Check a CUDA program of your own (on Linux only)
    #[cfg(not(target_os = "linux"))]
    Check(AnyWords),
    #[cfg(target_os = "linux")]
    Fix(Box<fix::Args>),
    /// Make and test a patch for a CUDA program of your own (on Linux only)
    #[cfg(not(target_os = "linux"))]
    Fix(AnyWords),
    #[cfg(target_os = "linux")]
    Grade(grade::Args),
    /// Build, run and mark a class's submissions (on Linux only)
    #[cfg(not(target_os = "linux"))]
    Grade(AnyWords),
    Demo(demo::Args),
    Explain(explain::Args),
    Export(export::Args),
    New(new::Args),
    Doctor(doctor::Args),
    Setup(setup::Args),
    Completions(completions::Args),
    #[cfg(target_os = "linux")]
    #[command(name = crate::program::WORKER_COMMAND, hide = true)]
    CheckWorker(check::WorkerArgs),
    #[command(name = scenario::WORKER_COMMAND, hide = true)]
    ScenarioWorker,
}

/// The arguments of a command that this system lacks.
#[cfg(not(target_os = "linux"))]
#[derive(Args)]
struct AnyWords {
    #[arg(allow_hyphen_values = true, hide = true)]
    words: Vec<std::ffi::OsString>,
}

impl Command {
    fn execute(self) -> Result<ExitCode, Error> {
        match self {
            Self::Run(args) => run::run(&args),
            Self::List(args) => list::run(&args),
            Self::Demo(args) => demo::run(&args),
            Self::Explain(args) => explain::run(&args),
            #[cfg(target_os = "linux")]
            Self::Check(args) => check::run(&args),
            #[cfg(not(target_os = "linux"))]
            Self::Check(_) | Self::Fix(_) | Self::Grade(_) => Err(Error::NotLinux),
            #[cfg(target_os = "linux")]
            Self::Fix(args) => fix::run(&args),
            #[cfg(target_os = "linux")]
            Self::CheckWorker(worker) => check::serve(&worker),
            #[cfg(target_os = "linux")]
            Self::Grade(args) => grade::run(&args),
            Self::Doctor(args) => doctor::run(&args),
            Self::Setup(args) => setup::run(&args),
            Self::Export(args) => export::run(&args),
            Self::New(args) => new::run(&args),
            Self::Completions(args) => completions::run(&args),
            Self::ScenarioWorker => scenario::serve(),
        }
    }
}

/// The options of every command that runs kernels.
#[derive(Args, Clone, Copy)]
struct DeviceOptions {
    /// Where kernels run
    #[arg(long, value_enum, env = "PITFALLS_DEVICE", default_value_t)]
    device: DeviceChoice,
    /// Decides how the simulator interleaves threads
    #[arg(long, default_value_t = 0)]
    seed: u64,
}

impl DeviceOptions {
    fn runner(self) -> Runner {
        Runner { seed: self.seed, ..Runner::new(self.device) }
    }
}

/// Why a command could not do its job.
#[derive(Debug, thiserror::Error)]
enum Error {
    #[error(transparent)]
    Scenario(#[from] scenario::Error),
    #[error(transparent)]
    ReportOptions(#[from] output::Error),
    #[error(transparent)]
    Setup(#[from] crate::toolkit::SetupError),
    #[cfg(target_os = "linux")]
    #[error(transparent)]
    Check(#[from] crate::program::Error),
    #[cfg(target_os = "linux")]
    #[error(transparent)]
    Fix(#[from] crate::fix::SearchError),
    #[cfg(target_os = "linux")]
    #[error(transparent)]
    Grade(#[from] crate::grade::Error),
    #[cfg(target_os = "linux")]
    #[error(transparent)]
    Write(#[from] crate::fix::WriteError),
    #[cfg(target_os = "linux")]
    #[error("--model says which GPU the simulator stands for, so it cannot go with `--device gpu`")]
    ModelOnGpu,
    #[cfg(target_os = "linux")]
    #[error("`{0}` is a flag for nvcc, but no source file is named; a command's flags belong in its own build")]
    FlagForCommand(String),
    #[cfg(target_os = "linux")]
    #[error("`fix` needs the program's source files, before any `--`")]
    NoSources,
    #[cfg(not(target_os = "linux"))]
    #[error("`check`, `fix` and `grade` need Linux; on Windows, use them inside WSL")]
    NotLinux,
    #[error(
        "whole programs come in pairs, without scenarios beside them, as in `pitfalls demo buggy.cu fixed.cu`; only they take ARGS or --nvcc"
    )]
    NotPairs,
    #[cfg(target_os = "linux")]
    #[error("{0} cannot be presented until it builds")]
    NotBuilt(String),
    #[error(transparent)]
    Topic(#[from] crate::explain::UnknownTopic),
}

/// Runs the command that the process's arguments name.
pub fn main() -> ExitCode {
    let words = std::env::args_os();
    #[cfg(target_os = "linux")]
    let words = check::mark_nvcc_flags(words);
    Cli::parse_from(words).command.execute().unwrap_or_else(|error| {
        let lines: Vec<_> = error.to_string().lines().map(printable).collect();
        // If standard error is closed, nobody is left to tell.
        let _ = writeln!(io::stderr(), "{}: {}", "error".red().bold(), lines.join("\n"));
        ExitCode::from(2)
    })
}
