//! What the user sees while programs are built and run.

use std::io::{self, IsTerminal, Write};
use std::ops::ControlFlow;
use std::sync::atomic::{AtomicBool, Ordering::Relaxed};
use std::sync::{Mutex, MutexGuard, PoisonError};
use std::time::{Duration, Instant};

use colored::Colorize;
use indicatif::{ProgressBar, ProgressStyle};
use rayon::prelude::*;

use crate::program::{Console, Failure, Progress};
use crate::report::printable;
use crate::runtime::LaunchProgress;

/// A check that is over sooner than this shows no progress.
const PATIENCE: Duration = Duration::from_millis(700);

/// For a program that is one of many.
pub struct SilentConsole;

impl Console for SilentConsole {}

/// For a program that has the terminal to itself.
pub struct Terminal<'a> {
    passes_output: bool,
    outdated: &'a (dyn Fn() -> bool + Sync),
    started: Instant,
    spinner: Mutex<Option<ProgressBar>>,
    /// Whether the program's output ends in an unfinished line, which a spinner would wipe out.
    mid_line: AtomicBool,
}

impl<'a> Terminal<'a> {
    /// The check is given up once it is `outdated`.
    pub fn new(passes_output: bool, outdated: &'a (dyn Fn() -> bool + Sync)) -> Self {
        Self { passes_output, outdated, started: Instant::now(), spinner: Mutex::default(), mid_line: false.into() }
    }

    /// Leaves the cursor at the start of an empty line.
    pub fn finish(&self) {
        drop(self.clear());
        if self.mid_line.load(Relaxed) {
            let _ = self.output(b"\n");
        }
    }

    /// Takes the spinner away, and keeps it away for as long as the result is held.
    fn clear(&self) -> MutexGuard<'_, Option<ProgressBar>> {
        let mut spinner = self.spinner.lock().unwrap_or_else(PoisonError::into_inner);
        spinner.take().inspect(ProgressBar::finish_and_clear);
        spinner
    }

    fn spin(&self, message: &str) {
        let mut spinner = self.spinner.lock().unwrap_or_else(PoisonError::into_inner);
        if self.started.elapsed() > PATIENCE && !self.mid_line.load(Relaxed) {
            let message = format!("{message} ({} s)", self.started.elapsed().as_secs());
            let spinner = spinner.get_or_insert_with(ProgressBar::new_spinner);
            spinner.set_message(message);
            spinner.tick();
        }
    }
}

impl Console for Terminal<'_> {
    fn is_attached(&self) -> bool {
        true
    }

    fn is_interactive(&self) -> bool {
        self.passes_output && io::stdout().is_terminal()
    }

    fn warnings(&self, text: &str) {
        let _quiet = self.clear();
        complain(&compiler_output(text));
    }

    fn output(&self, bytes: &[u8]) -> ControlFlow<()> {
        if !self.passes_output {
            return ControlFlow::Continue(());
        }
        let (_quiet, mut stdout) = (self.clear(), io::stdout().lock());
        self.mid_line.store(!bytes.ends_with(b"\n"), Relaxed);
        match stdout.write_all(bytes).and_then(|()| stdout.flush()) {
            Ok(()) => ControlFlow::Continue(()),
            Err(_) => ControlFlow::Break(()),
        }
    }

    fn progress(&self, progress: Progress) -> ControlFlow<()> {
        match progress {
            Progress::Building => self.spin("Building"),
            Progress::Command => {}
            // Host code may be writing to standard error, or waiting for the user to type.
            Progress::Host => drop(self.clear()),
            Progress::Kernel(LaunchProgress { launches, blocks_done: 0, .. }) => {
                self.spin(&format!("Running launch {launches}"))
            }
            Progress::Kernel(LaunchProgress { launches, blocks_done, blocks, .. }) => {
                self.spin(&format!("Running launch {launches}: {blocks_done} of {blocks} blocks"))
            }
        }
        if (self.outdated)() { ControlFlow::Break(()) } else { ControlFlow::Continue(()) }
    }
}

/// Does `work` for each item, on every core, with a bar that shows only on a terminal.
pub fn in_parallel<T: Sync, R: Send, E: Send>(
    doing: &'static str,
    items: &[T],
    work: impl Fn(&T) -> Result<R, E> + Sync,
) -> Result<Vec<R>, E> {
    let style =
        ProgressStyle::with_template("{msg} {bar:40} {pos}/{len}, {eta} left").unwrap_or(ProgressStyle::default_bar());
    let bar = ProgressBar::new(items.len() as u64).with_style(style).with_message(doing);
    bar.tick();
    let results = items.par_iter().with_max_len(1).map(|item| work(item).inspect(|_| bar.inc(1))).collect();
    bar.finish_and_clear();
    results
}

/// The compiler's own words, and then ours.
pub fn show_failure(failure: &Failure) {
    let summary = if failure.output.is_empty() { printable(&failure.summary) } else { "the build failed".into() };
    let mut text = format!("{}{}: {summary}\n", compiler_output(&failure.output), "error".red().bold());
    text.extend(failure.hints.iter().map(|hint| format!("{}: {}\n", "hint".cyan().bold(), printable(hint))));
    complain(&text);
}

/// The compiler quotes the source, which must not be able to drive the terminal.
pub fn compiler_output(text: &str) -> String {
    text.replace(|character: char| character.is_control() && !matches!(character, '\n' | '\t'), "")
}

/// If standard error is closed, nobody is left to tell.
pub fn complain(text: &str) {
    let _ = io::stderr().write_all(text.as_bytes());
}
