//! A printed program does what its side does when it is played.

use std::fs;
use std::path::PathBuf;
use std::process::Command;

use pitfalls::findings::{Mode, Run, Variant};
use pitfalls::harness::{Failed, Trial, gpu_lacks, trial};
use pitfalls::scenario::{Runner, Scenario, Symptom};
use pitfalls::session::DeviceChoice;
use pitfalls::toolkit::Toolkit;
use tempfile::TempDir;

use crate::draft::{Said, json, said};
use crate::support::{check_lacks, pitfalls_without_cache};

pub fn trials(scenario: &Scenario) -> Vec<Trial> {
    let side = |variant| {
        let (name, checked, built) = (format!("{}::{variant}", scenario.name), scenario.clone(), scenario.clone());
        [
            trial(format!("exported::{name}"), check_lacks(), move || check_agrees(&checked, variant)),
            trial(format!("gpu::exported::{name}"), gpu_lacks().or_else(check_lacks), move || {
                nvcc_agrees(&built, variant)
            }),
        ]
    };
    [Variant::Buggy, Variant::Fixed].into_iter().flat_map(side).collect()
}

fn export(scenario: &Scenario, variant: Variant) -> Result<(TempDir, PathBuf), Failed> {
    let (folder, file) = (tempfile::tempdir()?, PathBuf::from(format!("{variant}.cu")));
    fs::write(folder.path().join(&file), scenario.program(variant))?;
    Ok((folder, file))
}

fn check_agrees(scenario: &Scenario, variant: Variant) -> Result<(), Failed> {
    let (folder, file) = export(scenario, variant)?;
    let mut check = pitfalls_without_cache();
    check.current_dir(&folder);
    let (_, document) = json(check.args(["check", "--model", "sm_90"]).args(scenario.nvcc_flag(variant)).arg(file));
    let checked: Run = serde_json::from_value(document["runs"][0].clone())?;
    let (_, played) = Runner::new(DeviceChoice::Sim).run(scenario, variant)?;

    // Only a scenario knows the right answer, so only there can a value be found wrong.
    let findings = |run: &Run| {
        let findings = run.diagnosis.findings.iter().filter(|finding| finding.mode != Mode::WrongValue);
        findings.map(|finding| (finding.mode, finding.locations[0].location.clone())).collect::<Vec<_>>()
    };
    assert_eq!(findings(&checked), findings(&played));
    assert_eq!(checked.diagnosis.cuda_errors, played.diagnosis.cuda_errors);
    assert_eq!(checked.stdout, played.stdout);
    Ok(())
}

/// Makes the program's last line also tell of an error that it has dropped.
const PROBE: &str = r#"#include <cstdio>
#define puts(text) (fputs(cudaGetErrorName(cudaPeekAtLastError()), stderr), puts(text))
"#;

fn nvcc_agrees(scenario: &Scenario, variant: Variant) -> Result<(), Failed> {
    let ((folder, file), nvcc) = (export(scenario, variant)?, Toolkit::find()?.nvcc);
    fs::write(folder.path().join("probe.h"), PROBE)?;
    let mut build = Command::new(&nvcc);
    build.current_dir(&folder).arg(scenario.nvcc_flag(variant).unwrap_or("-arch=native".into()));
    // NVIDIA's wheels keep their libraries where their nvcc does not look.
    build.arg("-L").arg(nvcc.with_file_name("../lib"));
    let built = said(build.args(["-include", "probe.h", "-o", "program"]).arg(file));
    assert_eq!(built.status, 0, "{built:?}");

    let real = said(&mut Command::new(folder.path().join("program")));
    let (_, played) = Runner::new(DeviceChoice::Gpu).run(scenario, variant)?;
    assert_eq!(real.status == Said::KILLED, played.ended.as_ref().is_some_and(|ended| ended.starts_with("crashed")));
    if played.ended.is_none() {
        assert_eq!(real.err, played.diagnosis.cuda_errors.last().map_or("cudaSuccess", |last| &last.error));
    }
    if variant == Variant::Fixed || !scenario.symptoms.contains(&Symptom::Varies) {
        assert_eq!(real.out, played.stdout);
    }
    Ok(())
}
