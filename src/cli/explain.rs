use std::process::ExitCode;

use super::{Error, output};
use crate::explain::Topic;
use crate::report::page::lesson;
use crate::scenario::Scenario;

/// Teach a failure mode, or give the usual causes of a CUDA error
#[derive(clap::Args)]
#[command(after_help = "\
Examples:
  pitfalls explain
  pitfalls explain global-race
  pitfalls explain 700
  pitfalls explain invalid device symbol")]
pub(super) struct Args {
    /// A mode, or an error's name, number or message; with none, lists them all
    topic: Vec<String>,
}

pub(super) fn run(args: &Args) -> Result<ExitCode, Error> {
    let topic = (!args.topic.is_empty()).then(|| args.topic.join(" ").parse()).transpose()?;
    let page = match topic {
        None => lesson::index(),
        Some(Topic::Error(error)) => lesson::error(error),
        Some(Topic::Mode(mode)) => {
            let catalogue = Scenario::catalogue()?;
            let showing = catalogue.iter().filter(|scenario| scenario.mode == mode);
            lesson::mode(mode, &showing.map(|scenario| &*scenario.name).collect::<Vec<_>>())
        }
    };
    output::show(&page)?;
    Ok(ExitCode::SUCCESS)
}
