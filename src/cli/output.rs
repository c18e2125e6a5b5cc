//! Where a report goes, and in what form: the options that `run` and `check` share.

use std::fs;
use std::io::{self, BufWriter, ErrorKind, Write};
use std::path::{Path, PathBuf};
use std::process::ExitCode;

use tempfile::NamedTempFile;

use crate::atomic_file;
use crate::findings::{Report, Subject};
use crate::report::page::Block;
use crate::report::{self, Format, Verdict, terminal};

/// The options that say how a report is delivered.
#[derive(Clone, Debug, Default, clap::Args)]
#[command(next_help_heading = "Report")]
pub struct ReportOptions {
    /// The form of the report
    #[arg(long, value_enum, default_value_t)]
    pub format: Format,
    /// Write the report to this file instead of standard output
    #[arg(long, short, value_name = "FILE")]
    pub output: Option<PathBuf>,
    /// Replace the --output file if it exists
    #[arg(long, requires = "output")]
    pub force: bool,
}

/// The forms of what `list` and `doctor` print.
#[derive(Clone, Copy, Default, clap::ValueEnum)]
pub enum TextOrJson {
    /// For a terminal
    #[default]
    Text,
    /// One JSON document, for scripts
    Json,
}

/// Why a report cannot be delivered.
#[derive(Debug, thiserror::Error)]
pub enum Error {
    #[error("{} already exists; add --force to replace it", shown(.0))]
    Exists(PathBuf),
    #[error("{} is an input of this command, so not even --force replaces it; choose another name", shown(.0))]
    Input(PathBuf),
    #[error("{} is not a regular file; leave out --output to get the report on standard output", shown(.0))]
    NotAFile(PathBuf),
    #[error("cannot write {}: {}", shown(.0), .1.kind())]
    File(PathBuf, io::Error),
    #[error("cannot write the report: {0}")]
    Stdout(io::Error),
}

fn shown(path: &Path) -> String {
    report::printable(&path.to_string_lossy())
}

/// Refuses to write to `path` if it is one of the `inputs`, by whatever link or spelling.
pub fn spare(path: &Path, inputs: impl IntoIterator<Item = impl AsRef<Path>>) -> Result<(), Error> {
    // Only regular files are opened for the comparison: a named pipe would block.
    let is_it = |input: &Path| input.is_file() && same_file::is_same_file(path, input).unwrap_or(false);
    match path.is_file() && inputs.into_iter().any(|input| is_it(input.as_ref())) {
        true => Err(Error::Input(path.into())),
        false => Ok(()),
    }
}

impl ReportOptions {
    /// Finds out, before any work is done, whether the report could be written without replacing one of
    /// the command's `inputs`. Leaves no file.
    pub fn check(&self, inputs: impl FnOnce() -> Vec<PathBuf>) -> Result<(), Error> {
        let Some(path) = &self.output else { return Ok(()) };
        if path.is_file() {
            spare(path, inputs())?;
        }
        self.draft(path).map(drop)
    }

    /// Whether standard output is kept for one document, so that nothing else may be printed there.
    pub fn reserves_stdout(&self) -> bool {
        self.format != Format::Text && self.output.is_none()
    }

    /// Writes the report, and gives the exit status that it implies. A closed pipe is no error.
    pub fn deliver(&self, report: &Report) -> Result<ExitCode, Error> {
        match &self.output {
            Some(path) => self.save(report, path)?,
            None => print(|out| {
                // Sets the report apart from what the program has just printed.
                let alone = if let Subject::Program(run) = &report.subject { Some(&**run) } else { report.command() };
                if alone.is_some_and(|run| !run.stdout.is_empty()) && !self.reserves_stdout() {
                    writeln!(out)?;
                }
                match (self.format, columns()) {
                    (Format::Text, Some(columns)) => out.write_all(report::text(report, columns).as_bytes()),
                    (format, _) => report::write(format, report, out),
                }
            })?,
        }
        Ok(Verdict::of(report).into())
    }

    /// A temporary file beside `path`, so that the report appears whole or not at all.
    fn draft(&self, path: &Path) -> Result<NamedTempFile, Error> {
        match fs::symlink_metadata(path) {
            Ok(found) if !found.is_file() => return Err(Error::NotAFile(path.into())),
            Ok(_) if !self.force => return Err(Error::Exists(path.into())),
            _ => {}
        }
        atomic_file::draft(path).map_err(|error| Error::File(path.into(), error))
    }

    fn save(&self, report: &Report, path: &Path) -> Result<(), Error> {
        let failed = |error| Error::File(path.into(), error);
        // The compiler may have found headers that could not be foreseen. A scenario's sources are not files.
        spare(path, report.runs().iter().filter(|run| run.variant.is_none()).flat_map(|run| run.sources.keys()))?;
        let draft = self.draft(path)?;
        colored::control::set_override(false);
        let written = buffered(draft.as_file(), |out| report::write(self.format, report, out));
        colored::control::unset_override();
        written.map_err(failed)?;
        let saved = if self.force { draft.persist(path) } else { draft.persist_noclobber(path) };
        saved.map_err(|refusal| failed(refusal.error))?;
        // The report is safe, whether or not anybody hears so.
        let _ = writeln!(io::stderr(), "Wrote {}", shown(path));
        Ok(())
    }
}

/// The width of the terminal, if standard output is one.
fn columns() -> Option<usize> {
    console::Term::stdout().size_checked().map(|(_, columns)| columns.into())
}

/// Draws a page on standard output.
pub fn show(page: &[Block]) -> Result<(), Error> {
    print(|out| out.write_all(terminal::draw_within(page, columns().unwrap_or_default()).as_bytes()))
}

/// Writes to standard output. A reader that has gone away, as `head` does, is no error.
pub fn print(write: impl FnOnce(&mut dyn Write) -> io::Result<()>) -> Result<(), Error> {
    match buffered(io::stdout().lock(), write) {
        Err(error) if error.kind() != ErrorKind::BrokenPipe => Err(Error::Stdout(error)),
        _ => Ok(()),
    }
}

fn buffered(out: impl Write, write: impl FnOnce(&mut dyn Write) -> io::Result<()>) -> io::Result<()> {
    let mut out = BufWriter::new(out);
    write(&mut out)?;
    out.flush()
}
