//! Runs `pitfalls check` on tiny whole programs, on each device.
//!
//! A program under `fail/` has one mistake, and `//~ MODE` on the lines that the finding must show.
//! One under `pass/` comes close to a mistake, must raise no alarm, and prints `OK` last.
//! There, `//~ without: MODE` marks a barrier, fence, atomic or guard that is needed: a mutant
//! of the program lacks it, and must be reported as that mode. `//~ note: MODE` marks a line that a note must show.
//!
//! At the top of a file, `//@ flags: ...` adds to the command line, and `//@ sim-only: REASON`
//! keeps the program off the GPU and its rehearsal. `//@ cause: KIND` gives the first finding's cause, or `none`.

mod judge;
mod mutant;
mod reprint;
mod sample;
#[path = "../support/mod.rs"]
mod support;
mod wording;

use std::process::ExitCode;

use judge::Device;
use libtest_mimic::{Arguments, Trial};
use sample::Sample;
use support::{check_lacks, gpu_lacks, trial};

fn device_trials(sample: &Sample, device: Device, lacking: Option<&str>) -> Vec<Trial> {
    let kept_off = sample.directive("sim-only").filter(|_| device != Device::Sim);
    let lacking = || lacking.or(kept_off).map(str::to_owned);
    let own = sample.clone();
    let mut trials =
        vec![trial(format!("{device}::{}", sample.name), lacking(), move || judge::as_marked(&own, device))];
    for mutant in mutant::all(sample) {
        let name = format!("{device}::mutant/{}", mutant.name);
        trials.push(trial(name, lacking(), move || mutant.is_reported(device)));
    }
    trials
}

fn main() -> ExitCode {
    let samples = Sample::all();
    let mut trials = reprint::trials();
    let modes = samples.clone();
    trials.push(Trial::test("every_mode_has_programs", move || sample::cover_every_mode(&modes)));
    trials.extend(wording::trials(&samples));
    for device in [Device::Sim, Device::Rehearsal, Device::Gpu] {
        let lacking = check_lacks().or_else(|| gpu_lacks().filter(|_| device == Device::Gpu));
        trials.extend(samples.iter().flat_map(|sample| device_trials(sample, device, lacking.as_deref())));
    }
    libtest_mimic::run(&Arguments::from_args(), trials).exit_code()
}
