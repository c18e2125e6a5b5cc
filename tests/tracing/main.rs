//! The evidence from rewritten PTX must lead to the same findings as the simulator's own.
//!
//! The rewritten PTX runs on the simulator, so that this is tested without a GPU, and on the GPU.

mod cases;
mod rig;
#[path = "../support/mod.rs"]
mod support;

use std::env;
use std::process::{Command, ExitCode};

use cases::{CASES, Case};
use libtest_mimic::{Arguments, Failed, Trial};
use pitfalls::session::DeviceChoice;
use rig::Outcome;
use support::{gpu_lacks, trial};

/// Blocks in a launch whose whole trace fits the first pass's log, and in one that needs the ring:
/// in a rehearsal, and on a GPU, whose log is longer.
const SIZES: [(&str, u32, u32); 2] = [("small", 3, 3), ("large", 150, 20_000)];
/// Holds the indices of a case and a size, for a process that is to run only that on the GPU.
const ALONE: &str = "PITFALLS_TRACING_CASE";

/// A fault spoils the whole process, so each case has its own.
fn on_gpu(case: usize, size: usize) -> Result<Outcome, Failed> {
    let output = Command::new(env::current_exe()?).env(ALONE, (case * SIZES.len() + size).to_string()).output()?;
    let text = String::from_utf8(output.stdout)?;
    let last = text.lines().last().filter(|_| output.status.success());
    Ok(serde_json::from_str(last.ok_or(String::from_utf8(output.stderr)?)?)?)
}

fn agrees(case: Case, blocks: u32, watched: &Outcome) -> Result<(), Failed> {
    let simulated = rig::run(case, blocks, DeviceChoice::Sim)?;
    assert_eq!(*watched, simulated);
    assert_eq!(watched.findings.iter().map(|finding| finding.0).collect::<Vec<_>>(), case.modes);
    Ok(())
}

fn main() -> ExitCode {
    if let Some(number) = env::var(ALONE).ok().and_then(|number| number.parse::<usize>().ok()) {
        let outcome = rig::run(CASES[number / SIZES.len()], SIZES[number % SIZES.len()].2, DeviceChoice::Gpu);
        println!("{}", serde_json::json!(outcome.unwrap()));
        return ExitCode::SUCCESS;
    }
    let (mut trials, no_gpu) = (Vec::new(), gpu_lacks());
    for (index, &case) in CASES.iter().enumerate() {
        for (size, (size_name, blocks, gpu_blocks)) in SIZES.into_iter().enumerate() {
            let name = format!("{}{}::{size_name}", case.kernel, if case.shared > 0 { "_given" } else { "" });
            let rehearse = move || agrees(case, blocks, &rig::run(case, blocks, DeviceChoice::Rehearsal)?);
            trials.push(Trial::test(format!("rehearsal::{name}"), rehearse));
            trials.push(trial(format!("gpu::{name}"), no_gpu.clone(), move || {
                agrees(case, gpu_blocks, &on_gpu(index, size)?)
            }));
        }
    }
    libtest_mimic::run(&Arguments::from_args(), trials).exit_code()
}
