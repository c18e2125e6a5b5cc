use std::process::ExitCode;

use clap::CommandFactory;

use super::{Cli, Error, output};

/// Print a completion script for a shell
#[derive(clap::Args)]
#[command(after_help = "\
Examples:
  pitfalls completions bash > ~/.local/share/bash-completion/completions/pitfalls
  pitfalls completions fish > ~/.config/fish/completions/pitfalls.fish")]
pub(super) struct Args {
    /// The shell that will read the script
    shell: clap_complete::Shell,
}

pub(super) fn run(args: &Args) -> Result<ExitCode, Error> {
    // The generator panics if it cannot write, so it is kept away from the pipe.
    let mut script = Vec::new();
    clap_complete::generate(args.shell, &mut Cli::command(), "pitfalls", &mut script);
    output::print(|out| out.write_all(&script))?;
    Ok(ExitCode::SUCCESS)
}
