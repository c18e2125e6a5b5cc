use std::path::{Path, PathBuf};
use std::process::ExitCode;

use super::{Error, files};
use crate::scenario;

/// Start a scenario of your own, from one that works
#[derive(clap::Args)]
#[command(after_help = "\
It runs as it stands. Once its kernels are edited, running it needs nvcc.

Examples:
  pitfalls new my-mistake
  pitfalls run my-mistake/my-mistake.toml")]
pub(super) struct Args {
    /// The scenario's name, which is also that of the folder made for it
    #[arg(value_name = "NAME", value_parser = named_folder)]
    folder: PathBuf,
    /// Replace its files if they exist
    #[arg(long)]
    force: bool,
}

fn named_folder(path: &str) -> Result<PathBuf, &'static str> {
    Path::new(path).file_name().map(|_| path.into()).ok_or("it must end in a name")
}

pub(super) fn run(args: &Args) -> Result<ExitCode, Error> {
    let starter = scenario::starter(&args.folder.file_name().unwrap_or_default().to_string_lossy());
    files::write(&args.folder, &starter, args.force)?;
    files::announce(&args.folder, &starter, "pitfalls run ")
}
