use std::io::{self, Write};

use clap::CommandFactory;

use super::{Cli, Error, Status};

/// Print a completion script for a shell
#[derive(clap::Args)]
#[command(after_help = "\
Examples:
  pitfalls completions bash > ~/.local/share/bash-completion/completions/pitfalls
  pitfalls completions fish > ~/.config/fish/completions/pitfalls.fish")]
pub(super) struct Options {
    /// The shell that will read the script
    shell: clap_complete::Shell,
}

impl Options {
    pub(super) fn execute(self) -> Result<Status, Error> {
        // The generator panics if it cannot write, so it is kept away from the pipe.
        let mut script = Vec::new();
        clap_complete::generate(self.shell, &mut Cli::command(), "pitfalls", &mut script);
        io::stdout().write_all(&script)?;
        Ok(Status::Passed)
    }
}
