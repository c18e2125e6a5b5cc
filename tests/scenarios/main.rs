//! The catalogue on both devices, and all that loads, runs and exports a scenario.

mod blindness;
mod catalogue;
mod commands;
mod draft;
mod exported;
mod isolation;
mod manifests;
mod ptx;
#[path = "../support/mod.rs"]
mod support;

use std::process::ExitCode;

use pitfalls::harness;
use pitfalls::scenario::Scenario;

fn main() -> ExitCode {
    harness::main(|| {
        let mut trials = ptx::trials();
        // Stale PTX can keep the catalogue from loading, and must not keep itself from being blessed.
        if std::env::var_os("PITFALLS_BLESS").is_none() {
            let scenarios = Scenario::catalogue()?;
            let sample = Scenario::open(manifests::SAMPLE)?;
            trials.extend(scenarios.iter().chain([&sample]).flat_map(exported::trials));
            trials.extend(scenarios.into_iter().flat_map(harness::trials));
        }
        Ok(trials.into_iter().chain(support::discovered()).collect())
    })
}
