mod console;
mod watch;
mod words;

use std::ffi::OsString;
use std::os::fd::RawFd;
use std::process::ExitCode;
use std::time::Duration;

use rayon::prelude::*;
use strum::IntoEnumIterator;

pub(super) use words::mark_nvcc_flags;

use super::output::Output;
use super::{DeviceOptions, Error};
use crate::findings::{ElementName, Mode, Report, Subject};
use crate::program::{self, Checked, Options, Program};
use crate::report::Format;
use crate::session::DeviceChoice;
use crate::sim::Model;
use console::{Silent, Terminal};

/// Build and run a CUDA program of your own, and say what is wrong with it
#[derive(clap::Args)]
#[command(after_help = "\
Other nvcc flags, such as -arch=sm_80, -O2, -std=c++20 and -Xcompiler, can be given as they are.
The program runs with your own rights: this is not a sandbox.

Examples:
  pitfalls check main.cu
  pitfalls check main.cu util.cpp -I include -D N=64 -- input.txt
  pitfalls check main.cu --why 'd_out[96]'
  pitfalls check main.cu --watch
  pitfalls check --each submissions/*.cu --format html --output class.html")]
pub(super) struct Args {
    /// The program's .cu and .cpp files
    #[arg(value_name = "FILE", required = true)]
    sources: Vec<String>,
    /// The program's own arguments
    #[arg(value_name = "ARGS", last = true)]
    arguments: Vec<OsString>,
    #[command(flatten)]
    device: DeviceOptions,
    /// The GPU that the simulator stands for, such as sm_75 [default: sm_90, or what the build needs]
    #[arg(long, value_name = "sm_NN")]
    model: Option<Model>,
    /// Stop the program after this long; 0 for never
    #[arg(long, value_name = "SECONDS", default_value = "60", value_parser = seconds)]
    timeout: Duration,
    /// Leave out the findings of this mode
    #[arg(long, value_name = "MODE", value_delimiter = ',', value_parser = mode)]
    allow: Vec<Mode>,
    /// Show how an element came by its value, as in --why 'd_out[96]'
    #[arg(long, value_name = "ELEMENT")]
    why: Vec<ElementName>,
    /// Check again whenever a source or header is saved
    #[arg(long, conflicts_with = "each")]
    watch: bool,
    /// Check each file as a program of its own, into one table
    #[arg(long)]
    each: bool,
    /// Look for headers in this folder
    #[arg(short = 'I', value_name = "DIR", help_heading = "Build")]
    include: Vec<String>,
    /// Define a macro
    #[arg(short = 'D', value_name = "NAME[=VALUE]", help_heading = "Build")]
    define: Vec<String>,
    /// Link with this library
    #[arg(short = 'l', value_name = "NAME", help_heading = "Build")]
    library: Vec<String>,
    /// Look for libraries in this folder
    #[arg(short = 'L', value_name = "DIR", help_heading = "Build")]
    library_folder: Vec<String>,
    /// Give one more word to nvcc
    #[arg(long, value_name = "FLAG", allow_hyphen_values = true, help_heading = "Build")]
    nvcc: Vec<String>,
    #[command(flatten)]
    output: Output,
}

/// The process that `check` starts.
#[derive(clap::Args)]
pub(super) struct Worker {
    socket: RawFd,
}

fn seconds(text: &str) -> Result<Duration, String> {
    let seconds = text.trim_end_matches('s').parse().ok();
    seconds.and_then(|seconds| Duration::try_from_secs_f64(seconds).ok()).ok_or("expected a number of seconds".into())
}

fn mode(text: &str) -> Result<Mode, String> {
    text.parse().map_err(|_| format!("the modes are {}", Mode::iter().map(<&str>::from).collect::<Vec<_>>().join(", ")))
}

pub(super) fn run(args: &Args) -> Result<ExitCode, Error> {
    if args.model.is_some() && args.device.device == DeviceChoice::Gpu {
        return Err(Error::ModelOnGpu);
    }
    args.output.check(|| args.program(&args.sources).inputs().into_iter().chain(["/dev/stdin".into()]).collect())?;
    let outcome = match args {
        Args { each: true, .. } => check_each(args),
        Args { watch: true, .. } => watch::forever(args),
        _ => check_one(args, &args.output, &|| false).map(|(status, _)| status),
    };
    match outcome {
        // Whoever was reading the program's output has gone.
        Err(Error::Check(program::Error::Interrupted)) => Ok(ExitCode::from(2)),
        other => other,
    }
}

#[expect(unsafe_code, reason = "takes over an inherited descriptor")]
pub(super) fn serve(worker: &Worker) -> Result<ExitCode, Error> {
    // SAFETY: this is all that the process does, and `check` has left it the socket.
    unsafe { program::serve(worker.socket) }?;
    Ok(ExitCode::SUCCESS)
}

/// Checks and reports, unless the run becomes `outdated`. Also returns the files that the build read.
fn check_one(
    args: &Args,
    output: &Output,
    outdated: &(dyn Fn() -> bool + Sync),
) -> Result<(ExitCode, Vec<String>), Error> {
    let terminal = Terminal::new(!output.reserves_stdout(), outdated);
    let checked = program::check(&args.program(&args.sources), &args.options(), &terminal);
    terminal.finish();
    let Checked { device, run, build_failure } = checked?;
    let files = run.sources.keys().cloned().collect();
    if let Some(failure) = build_failure {
        console::show_failure(&failure);
        if output.format == Format::Text && output.output.is_none() {
            return Ok((ExitCode::from(2), files));
        }
    }
    Ok((output.deliver(&Report { device, subject: Subject::Program(Box::new(run)) })?, files))
}

fn check_each(args: &Args) -> Result<ExitCode, Error> {
    let (bar, options) = (console::counter(args.sources.len()), args.options());
    let check = |source| program::check(&args.program(source), &options, &Silent).inspect(|_| bar.inc(1));
    let checked: Result<Vec<_>, _> = args.sources.par_chunks(1).with_max_len(1).map(check).collect();
    bar.finish_and_clear();
    let checked = checked?;
    let device = checked.iter().find(|checked| checked.build_failure.is_none()).unwrap_or(&checked[0]).device.clone();
    let runs = checked.into_iter().map(|checked| checked.run).collect();
    Ok(args.output.deliver(&Report { device, subject: Subject::Programs(runs) })?)
}

impl Args {
    fn program(&self, sources: &[String]) -> Program {
        let lettered =
            [("-I", &self.include), ("-D", &self.define), ("-L", &self.library_folder), ("-l", &self.library)];
        let flags = lettered.into_iter().flat_map(|(flag, values)| values.iter().flat_map(move |value| [flag, value]));
        Program {
            sources: sources.to_vec(),
            flags: flags.map(String::from).chain(self.nvcc.iter().cloned()).collect(),
            arguments: self.arguments.clone(),
        }
    }

    fn options(&self) -> Options {
        Options {
            device: match (self.device.device, self.model) {
                (DeviceChoice::Auto, Some(_)) => DeviceChoice::Sim,
                (device, _) => device,
            },
            model: self.model,
            seed: self.device.seed,
            timeout: Some(self.timeout).filter(|timeout| !timeout.is_zero()),
            allowed: self.allow.clone(),
            why: self.why.clone(),
        }
    }
}
