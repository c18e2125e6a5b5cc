//! Checks a program again whenever one of its files is saved.
//!
//! The files are polled, which also works where change events do not: on network and WSL mounts.

use std::collections::BTreeMap;
use std::process::ExitCode;
use std::time::{Duration, SystemTime};
use std::{fs, thread};

use ::console::Term;

use super::{Args, check_one, console};
use crate::cli::Error;
use crate::program;

const POLL: Duration = Duration::from_millis(100);

/// When each file was last saved, if it exists.
#[derive(PartialEq, Eq)]
struct Stamps(BTreeMap<String, Option<SystemTime>>);

impl Stamps {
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
    let mut stamps = Stamps::of(args.program.sources.clone());
    loop {
        if screen.is_term() {
            screen.clear_screen().ok();
        }
        match check_one(args, &output, &|| stamps.are_stale()) {
            Ok((_, files)) => {
                // The report on disk is now our own.
                output.force = true;
                stamps.0 = Stamps::of(files).0.into_iter().chain(stamps.0).collect();
                console::complain("\nWatching for changes; press Ctrl-C to stop.\n");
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
