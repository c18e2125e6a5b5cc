//! The command line: one module for each command.

mod completions;
mod demo;
mod explain;
mod output;

use std::io::{self, Write};
use std::process::ExitCode;

use clap::{Args, Parser, Subcommand};
use colored::Colorize;

use crate::scenario::{self, Runner};
use crate::session::DeviceChoice;

const EXAMPLES: &str = "\
Examples:
  pitfalls run race-global     Watch one mistake happen, and see its fix
  pitfalls list                See the other mistakes
  pitfalls demo                Walk a class through five of them
  pitfalls check main.cu       Find the mistake in a program of your own
  pitfalls explain 700         Learn what a CUDA error usually means

Exit status:
  0  clean, or as expected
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
    Demo(demo::Args),
    Explain(explain::Args),
    Completions(completions::Args),
}

impl Command {
    fn execute(self) -> Result<ExitCode, Error> {
        match self {
            Self::Demo(args) => demo::run(&args),
            Self::Explain(args) => explain::run(&args),
            Self::Completions(args) => completions::run(&args),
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
    Output(#[from] output::Error),
    #[error(transparent)]
    Topic(#[from] crate::explain::UnknownTopic),
}

/// Runs the command that the process's arguments name.
pub fn main() -> ExitCode {
    Cli::parse().command.execute().unwrap_or_else(|error| {
        // If standard error is closed, nobody is left to tell.
        let _ = writeln!(io::stderr(), "{}: {error}", "error".red().bold());
        ExitCode::from(2)
    })
}
