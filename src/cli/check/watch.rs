//! Checks a program again whenever one of its files is saved.
//!
//! The files are polled, which also works where change events do not: on network and WSL mounts.

use std::collections::BTreeMap;
use std::process::ExitCode;
use std::time::{Duration, SystemTime};
use std::{fs, io, thread};

use console::Term;

use super::{Args, check_one};
use crate::cli::{Error, terminal};
use crate::findings::Report;
use crate::program::{self, Failure};
use crate::report::terminal::screen;
use crate::report::{self, Format};

const POLL: Duration = Duration::from_millis(100);

const WATCHING: &str = "Watching for changes; press Ctrl-C to stop.";

/// When each file was last saved, if it exists.
#[derive(PartialEq, Eq)]
struct SaveTimes(BTreeMap<String, Option<SystemTime>>);

impl SaveTimes {
    fn of(files: impl IntoIterator<Item = String>) -> Self {
        let stamp = |file: String| {
            let saved = fs::metadata(&file).and_then(|facts| facts.modified()).ok();
            (file, saved)
        };
        Self(files.into_iter().map(stamp).collect())
    }

    fn renewed(&self) -> Self {
        Self::of(self.0.keys().cloned())
    }

    fn are_stale(&self) -> bool {
        self.renewed() != *self
    }
}

/// Returns only with an error.
pub fn forever(args: &Args) -> Result<ExitCode, Error> {
    let (screen, mut output) = (Term::stdout(), args.output.clone());
    let mut stamps = SaveTimes::of(args.program.sources.clone());
    loop {
        if screen.is_term() {
            screen.clear_screen().ok();
        }
        match check_one(args, &output, &|| stamps.are_stale()) {
            Ok((_, report, failure)) => {
                let files = report.runs().into_iter().flat_map(|run| run.sources.keys().cloned());
                // The report on disk is now our own.
                output.force = true;
                stamps.0 = SaveTimes::of(files).0.into_iter().chain(stamps.0).collect();
                let is_shown = screen.is_term() && output.format == Format::Text && output.output.is_none();
                match is_shown.then(|| summary(&report, failure.as_ref(), screen.size())).flatten() {
                    Some(summary) => _ = keep_in_view(&screen, &summary),
                    None => terminal::complain(&format!("\n{WATCHING}\n")),
                }
            }
            Err(Error::Check(program::Error::Interrupted)) if stamps.are_stale() => {}
            Err(error) => return Err(error),
        }
        while !stamps.are_stale() {
            thread::sleep(POLL);
        }
        // An editor may save in several steps.
        while stamps.are_stale() {
            stamps = stamps.renewed();
            thread::sleep(POLL);
        }
    }
}

/// The first finding or the compiler's first words, if they have scrolled off a screen of this size.
fn summary(report: &Report, failure: Option<&Failure>, (rows, columns): (u16, u16)) -> Option<String> {
    // The rest are for the line that says we are watching, and for the cursor.
    let rows = usize::from(rows).saturating_sub(3);
    match failure {
        Some(failure) => {
            let said = terminal::compiler_output(&failure.output);
            let wrapped = textwrap::fill(&said, usize::from(columns));
            let is_long = wrapped.lines().count() + 2 * failure.hints.len() >= rows;
            screen::paginate(&wrapped, rows).into_iter().next().filter(|_| is_long)
        }
        None if report::text(report, columns.into()).lines().count() <= rows => None,
        None => screen::first_finding(report.runs().first()?, rows),
    }
}

/// Scrolls what is on the screen away, and writes `text` at the top.
fn keep_in_view(screen: &Term, text: &str) -> io::Result<()> {
    screen.write_str(&"\n".repeat(screen.size().0.into()))?;
    screen.move_cursor_to(0, 0)?;
    screen.write_line(&format!("{text}\nScroll up for the rest. {WATCHING}"))
}
