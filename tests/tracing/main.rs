//! The evidence from rewritten PTX must lead to the same findings as the simulator's own.
//!
//! The rewritten PTX runs on the simulator, so that this is tested without a GPU, and on the GPU.

mod cases;
mod layout;
mod rig;
#[path = "../support/mod.rs"]
mod support;
mod unrolled;

use std::process::{Command, ExitCode};
use std::sync::Arc;
use std::{env, fs};

use cases::{CASES, Case};
use libtest_mimic::{Failed, Trial};
use pitfalls::findings::{Run, Variant};
use pitfalls::scenario::{self, Runner, Scenario};
use pitfalls::session::DeviceChoice;
use pitfalls::toolkit::Toolkit;
use pitfalls::{gpu, harness, ptx};
use rig::Outcome;
use support::{check_lacks, gpu_lacks, trial};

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

fn scenario_agrees(scenario: &Scenario, variant: Variant) -> Result<(), Failed> {
    let [watched, simulated] = [DeviceChoice::Rehearsal, DeviceChoice::Sim].map(|device| {
        let (_, Run { diagnosis, incomplete, .. }) = Runner::new(device).run(scenario, variant)?;
        Ok::<_, Failed>((rig::findings(&diagnosis), diagnosis.cuda_errors, diagnosis.unwatched, incomplete))
    });
    assert_eq!(watched?, simulated?);
    Ok(())
}

/// A driver that could not compile the twins would leave their kernels unwatched.
fn ptxas_accepts(stem: &str) -> Result<(), Failed> {
    let folder = tempfile::tempdir()?;
    let module = rig::module(stem)?;
    // A twin that stands alone differs only in how it finds variables.
    let alone = module.functions.iter().filter_map(|kernel| gpu::twin_alone(&module, &kernel.name));
    for text in alone.filter(|text| text.contains("%pitfalls_variables")).chain([gpu::rewritten(&module)]) {
        fs::write(folder.path().join("twins.ptx"), text)?;
        let mut ptxas = Command::new(Toolkit::find()?.nvcc.with_file_name("ptxas"));
        let output = ptxas.args(["-arch=sm_75", "twins.ptx"]).current_dir(&folder).output()?;
        assert_eq!((output.status.success(), String::from_utf8(output.stderr)?), (true, String::new()));
    }
    Ok(())
}

/// What a first run costs depends on this.
fn twins_stand_alone() -> Result<(), Failed> {
    let module = rig::module("kernels")?;
    let text = gpu::twin_alone(&module, "variables").ok_or("it must be compiled with its whole module")?;
    let kernels: Vec<_> = ptx::Module::parse(&text, |_, _| None)?.functions.into_iter().filter(|it| it.entry).collect();
    assert_eq!(kernels.len(), 1);
    assert!(!text.contains("pitfalls_fetch"), "it holds a hook that it does not call");
    assert_eq!(gpu::twin_alone(&module, "race_through_pointer"), None);
    assert_eq!(gpu::twin_alone(&rig::module("heap")?, "heap"), None);
    Ok(())
}

/// Otherwise all that `grid.sync()` puts in order would be doubted, and be slow to check.
fn screens_follow_a_whole_grid_barrier() -> Result<(), Failed> {
    let module = rig::module("kernels")?;
    let follows = |name| module.kernel(name).map(|kernel| kernel.sites.iter().any(|site| site.ends_grid_phase));
    assert_eq!(["grid_ordered", "grid_split"].map(follows), [Some(true), Some(false)]);
    Ok(())
}

fn main() -> ExitCode {
    if let Some(number) = env::var(ALONE).ok().and_then(|number| number.parse::<usize>().ok()) {
        let outcome = rig::run(CASES[number / SIZES.len()], SIZES[number % SIZES.len()].2, DeviceChoice::Gpu);
        println!("{}", serde_json::json!(outcome.unwrap()));
        return ExitCode::SUCCESS;
    }
    harness::main(trials)
}

fn trials() -> Result<Vec<Trial>, scenario::Error> {
    let mut trials = vec![trial("layout".to_owned(), check_lacks(), layout::agrees_with_the_header)];
    trials.push(Trial::test("twins_stand_alone", twins_stand_alone));
    trials.push(Trial::test("screens_follow_a_whole_grid_barrier", screens_follow_a_whole_grid_barrier));
    trials.push(Trial::test("unrolled::compute_the_same", unrolled::compute_the_same));
    trials.push(Trial::test("unrolled::have_hooks_for_one_round", unrolled::have_hooks_for_one_round));
    for stem in ["kernels", "heap"] {
        trials.push(trial(format!("ptxas::{stem}"), check_lacks(), || ptxas_accepts(stem)));
    }
    for scenario in Scenario::catalogue()?.into_iter().map(Arc::new) {
        for variant in [Variant::Buggy, Variant::Fixed] {
            let (name, scenario) = (format!("rehearsal::{}::{variant}", scenario.name), Arc::clone(&scenario));
            trials.push(Trial::test(name, move || scenario_agrees(&scenario, variant)));
        }
    }
    for (index, &case) in CASES.iter().enumerate() {
        for (size, (size_name, blocks, gpu_blocks)) in SIZES.into_iter().enumerate() {
            let name = format!("{}{}::{size_name}", case.kernel, if case.shared > 0 { "_given" } else { "" });
            let rehearse = move || agrees(case, blocks, &rig::run(case, blocks, DeviceChoice::Rehearsal)?);
            trials.push(Trial::test(format!("rehearsal::{name}"), rehearse));
            trials.push(trial(format!("gpu::{name}"), gpu_lacks(), move || {
                agrees(case, gpu_blocks, &on_gpu(index, size)?)
            }));
        }
    }
    Ok(trials)
}
