use std::cell::Cell;
use std::fs::{self, File};
use std::io::{self, IsTerminal, Write};
use std::ops::ControlFlow;
use std::process::{ExitCode, Stdio};

use colored::Colorize;

use super::check::ProgramArgs;
use super::{Error, interruption, output, terminal};
use crate::findings::{DeviceKind, DeviceName, Run, amount};
use crate::fix::{self, Diff, Outcome, RUNS, Search, SearchError, Version};
use crate::program::{self, Checked, Console, Progress};
use crate::report::printable;

/// Make a patch for a CUDA program of your own, and test it
#[derive(clap::Args)]
#[command(after_help = "\
The patch goes to standard output, as a diff that `git apply` takes. nvcc's flags can be given as for `check`.
The program is run several times, with your own rights: this is not a sandbox.

Examples:
  pitfalls fix main.cu
  pitfalls fix main.cu --write
  pitfalls fix main.cu util.cpp -I include --expect right.txt -- input.txt

Exit status:
  0  there is a patch, or nothing to fix
  1  no patch was found
  2  could not judge")]
pub(super) struct Args {
    #[command(flatten)]
    program: ProgramArgs,
    /// Apply the patch to your files
    #[arg(long)]
    write: bool,
}

/// Shows nothing of the program's runs, and gives each of them the same input.
struct RerunConsole;

impl Console for RerunConsole {
    /// A file that is our standard input is read from its start by every run. A pipe or a terminal could serve only one.
    fn input(&self) -> Stdio {
        let is_file = fs::metadata("/dev/stdin").is_ok_and(|found| found.is_file());
        is_file.then(|| File::open("/dev/stdin").ok()).flatten().map_or(Stdio::null(), Stdio::from)
    }

    fn progress(&self, _: Progress) -> ControlFlow<()> {
        if interruption::is_pending() { ControlFlow::Break(()) } else { ControlFlow::Continue(()) }
    }
}

/// Standard output is kept for the diff.
fn say(label: &str, text: &str) {
    terminal::complain(&format!("{}: {}\n", label.bold(), printable(text)));
}

pub(super) fn run(args: &Args) -> Result<ExitCode, Error> {
    if args.program.sources.is_empty() {
        return Err(Error::NoSources);
    }
    let (program, options) = (args.program.whole(), args.program.options()?);
    let Checked { device, run, build_failure } = program::check(&program, &options, &RerunConsole)?;
    if let Some(failure) = build_failure {
        terminal::show_failure(&failure);
        return Ok(ExitCode::from(2));
    }
    let Some(finding) = fix::target(&run) else { return Ok(without_patch(&run)) };
    let place = finding.locations.first().map(|label| format!(" at {}", label.location)).unwrap_or_default();
    say("found", &format!("`{}`{place}: {}", finding.mode, finding.message));

    let (sources, builds) = (fix::sources_of(&run).map_err(SearchError::from)?, Cell::new(1));
    let tried = |title: &str, outcome: &Outcome| {
        builds.set(builds.get() + 1);
        let result = match outcome {
            Outcome::Repaired => "the program passes".into(),
            Outcome::Fewer | Outcome::Different => "the findings change, but the program does not pass yet".into(),
            Outcome::Rejected(reason) => format!("rejected, since {reason}"),
        };
        say("tried", &format!("{title}: {result}"));
    };
    let search = Search {
        program: &program,
        options: &options,
        console: &RerunConsole,
        is_on_gpu: device.kind == DeviceKind::Gpu,
        tried: &tried,
    };
    let Some(patched) = interruption::postponed_for(|| search.run(&sources, &run))? else {
        return Ok(without_patch(&run));
    };

    let diff = Diff::new(&sources, &patched.sources).map_err(SearchError::from)?;
    output::print(|out| show(&diff, out))?;
    describe(&patched, &device, builds.get(), options.expected.is_some());
    if args.write {
        interruption::postponed_for(|| fix::write(&sources, &patched.sources))?;
        say("written", "the patch is applied.");
    } else {
        let place = diff.folder.map(|folder| format!(" in {}", folder.display())).unwrap_or_default();
        say("next", &format!("no source was changed. Add --write, or give the diff to `git apply`{place}."));
    }
    Ok(ExitCode::SUCCESS)
}

fn without_patch(run: &Run) -> ExitCode {
    let (label, text, status) = match (&run.incomplete, run.diagnosis.alarms().next(), run.failure()) {
        (Some(reason), ..) => ("incomplete", reason.clone(), 2),
        (_, Some(_), _) => {
            ("no patch", "no edit was found that makes the program pass. `pitfalls check` has advice.".into(), 1)
        }
        (.., Some(how)) => ("no patch", format!("the program {how}, but no CUDA mistake was seen."), 1),
        _ => ("nothing to fix", "the program has no error or warning.".into(), 0),
    };
    say(label, &text);
    ExitCode::from(status)
}

/// Only a terminal gets colours, and protection from the source's control characters: elsewhere each byte counts.
fn show(diff: &Diff, out: &mut dyn Write) -> io::Result<()> {
    if !io::stdout().is_terminal() {
        return out.write_all(&diff.bytes);
    }
    String::from_utf8_lossy(&diff.bytes).lines().map(printable).try_for_each(|line| match line.chars().next() {
        Some('+') => writeln!(out, "{}", line.green()),
        Some('-') => writeln!(out, "{}", line.red()),
        _ => writeln!(out, "{line}"),
    })
}

fn describe(patched: &Version, device: &DeviceName, builds: u64, was_expected: bool) {
    say("patch", &format!("{}.", patched.steps.join("; ")));
    let (runs, builds) = (amount(RUNS, "time"), amount(builds, "build"));
    say("tested", &format!("the patched program ran {runs} on the {}, after {builds} in all.", device.name));
    let output = if was_expected { ", printed what is expected" } else { "" };
    say("tested", &format!("each time it succeeded{output}, did no less work, and had no error or warning."));
    if !was_expected {
        say("not tested", "whether its output is right. Read the patch, or give --expect.");
    }
}
