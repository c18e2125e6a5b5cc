//! Findings in, something to read out: for a terminal, a browser, a grader or a code review.

mod json;
mod verdict;

use std::io::{self, Write};

pub use verdict::Verdict;

use crate::findings::Report;

/// The forms that a report can take.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, clap::ValueEnum)]
pub enum Format {
    /// For a terminal
    #[default]
    Text,
    /// One JSON document, for scripts
    Json,
}

/// Writes a whole report. Text is coloured as [`colored::control`] says.
pub fn write(format: Format, report: &Report, out: &mut dyn Write) -> io::Result<()> {
    match format {
        Format::Text | Format::Json => json::write(report, out),
    }
}
