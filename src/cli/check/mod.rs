mod arguments;
mod watch;
mod words;

use std::ffi::OsString;
use std::os::fd::RawFd;
use std::process::ExitCode;

pub(super) use arguments::ProgramArgs;
pub(super) use words::mark_nvcc_flags;

use super::Error;
use super::output::ReportOptions;
use super::terminal::{self, SilentConsole, Terminal};
use crate::findings::{ElementName, Report, Subject};
use crate::fix;
use crate::program::{self, Checked, Failure, Options};
use crate::report::Format;

/// Build and run a CUDA program of your own, and say what is wrong with it
#[derive(clap::Args)]
#[command(after_help = "\
With no FILE, what follows `--` is a command, and each of its processes that uses CUDA is checked.
Other nvcc flags, such as -arch=sm_80, -O2, -std=c++20 and -Xcompiler, can be given as they are.
The program runs with your own rights: this is not a sandbox.

Examples:
  pitfalls check main.cu
  pitfalls check main.cu util.cpp -I include -D N=64 -- input.txt
  pitfalls check main.cu --why 'd_out[96]'
  pitfalls check main.cu --watch
  pitfalls check -- make test
  pitfalls check -- python3 train.py
  pitfalls check --each submissions/*.cu --format html --output class.html")]
pub(super) struct Args {
    #[command(flatten)]
    program: ProgramArgs,
    /// Show how an element came by its value, as in --why 'd_out[96]'
    #[arg(long, value_name = "ELEMENT")]
    why: Vec<ElementName>,
    /// Check again whenever a source or header is saved
    #[arg(long, conflicts_with = "each", requires = "sources")]
    watch: bool,
    /// Check each file as a program of its own, into one table
    #[arg(long, requires = "sources")]
    each: bool,
    #[command(flatten)]
    output: ReportOptions,
}

/// The process that `check` starts.
#[derive(clap::Args)]
pub(super) struct WorkerArgs {
    socket: RawFd,
}

pub(super) fn run(args: &Args) -> Result<ExitCode, Error> {
    args.output.check(|| args.program.inputs())?;
    let outcome = match (args.program.command()?, args) {
        (Some(words), _) => check_command(words, args),
        (_, Args { each: true, .. }) => check_each(args),
        (_, Args { watch: true, .. }) => watch::forever(args),
        _ => check_one(args, &args.output, &|| false).map(|(status, ..)| status),
    };
    match outcome {
        // Whoever was reading the program's output has gone.
        Err(Error::Check(program::Error::Interrupted)) => Ok(ExitCode::from(2)),
        other => other,
    }
}

#[expect(unsafe_code, reason = "takes over an inherited descriptor")]
pub(super) fn serve(worker: &WorkerArgs) -> Result<ExitCode, Error> {
    // SAFETY: this is all that the process does, and `check` has left it the socket.
    unsafe { program::serve(worker.socket) }?;
    Ok(ExitCode::SUCCESS)
}

/// Checks and reports, unless the run becomes `outdated`. Also returns the report, and why the build failed.
fn check_one(
    args: &Args,
    output: &ReportOptions,
    outdated: &(dyn Fn() -> bool + Sync),
) -> Result<(ExitCode, Report, Option<Failure>), Error> {
    let terminal = Terminal::new(!output.reserves_stdout(), outdated);
    let checked = program::check(&args.program.whole(), &args.options()?, &terminal);
    terminal.finish();
    let Checked { device, mut run, build_failure } = checked?;
    fix::suggest(&mut run);
    let report = Report { device, subject: Subject::Program(Box::new(run)) };
    if let Some(failure) = &build_failure {
        terminal::show_failure(failure);
        if output.format == Format::Text && output.output.is_none() {
            return Ok((ExitCode::from(2), report, build_failure));
        }
    }
    Ok((output.deliver(&report)?, report, build_failure))
}

fn check_command(words: &[OsString], args: &Args) -> Result<ExitCode, Error> {
    let terminal = Terminal::new(!args.output.reserves_stdout(), &|| false);
    let report = program::check_command(words, &args.options()?, &terminal);
    terminal.finish();
    let mut report = report?;
    if let Subject::Command(checked) = &mut report.subject {
        checked.runs.iter_mut().for_each(fix::suggest);
    }
    Ok(args.output.deliver(&report)?)
}

fn check_each(args: &Args) -> Result<ExitCode, Error> {
    let options = args.options()?;
    let check =
        |source: &String| program::check(&args.program.of(std::slice::from_ref(source)), &options, &SilentConsole);
    let checked = terminal::in_parallel("Checking", &args.program.sources, check)?;
    let device = checked.iter().find(|checked| checked.build_failure.is_none()).unwrap_or(&checked[0]).device.clone();
    let mut runs: Vec<_> = checked.into_iter().map(|checked| checked.run).collect();
    runs.iter_mut().for_each(fix::suggest);
    Ok(args.output.deliver(&Report { device, subject: Subject::Programs(runs) })?)
}

impl Args {
    fn options(&self) -> Result<Options, Error> {
        Ok(Options { why: self.why.clone(), ..self.program.options()? })
    }
}
