//! Checks one program, and compares the report with what was expected of it.

use std::path::Path;

use libtest_mimic::Failed;
use pitfalls::findings::{DeviceKind, DeviceName, Finding, Mode, Run};
use serde::Deserialize;

use crate::sample::Sample;
use crate::support::pitfalls;

/// Where a program is checked.
#[derive(Clone, Copy, PartialEq, Eq, strum::Display)]
#[strum(serialize_all = "lowercase")]
pub enum Device {
    Sim,
    /// The GPU's rewritten PTX, on the simulator.
    Rehearsal,
    Gpu,
}

impl Device {
    fn kind(self) -> DeviceKind {
        if self == Self::Gpu { DeviceKind::Gpu } else { DeviceKind::Sim }
    }
}

#[derive(Deserialize)]
struct Report {
    device: DeviceName,
    runs: [Run; 1],
}

/// Checks a program, and fails unless that came to a verdict, on this device and with the right exit status.
pub fn check<'a>(path: &Path, device: Device, flags: impl IntoIterator<Item = &'a str>) -> Result<Run, Failed> {
    let output = pitfalls()
        .arg("check")
        .arg(path)
        .args(["--format", "json", "--device", &device.to_string()])
        // Otherwise the simulator would stand for whichever GPU the flags name.
        .args((device != Device::Gpu).then_some("--model=sm_90"))
        .args(flags)
        .output()?;
    let report: Report = serde_json::from_slice(&output.stdout)
        .map_err(|error| format!("no report ({error}): {}", String::from_utf8_lossy(&output.stderr)))?;
    let [run] = report.runs;
    let status = i32::from(run.diagnosis.alarms().next().is_some() || run.ended.is_some());
    if output.status.code() != Some(status) {
        return Err(shortfall(&format!("{}: {}", output.status, run.incomplete.as_deref().unwrap_or_default()), &run));
    }
    if report.device.kind != device.kind() {
        return Err(format!("ran on the {}", report.device.kind).into());
    }
    Ok(run)
}

/// A failure that lists what was found.
pub fn shortfall(problem: &str, run: &Run) -> Failed {
    let describe = |finding: &Finding| {
        let places: Vec<String> = finding.locations.iter().map(|label| label.location.to_string()).collect();
        format!("\n  {} {}: {} ({})", finding.severity, finding.mode, finding.message, places.join(", "))
    };
    format!("{problem}{}", run.diagnosis.findings.iter().map(describe).collect::<String>()).into()
}

pub fn as_marked(sample: &Sample, device: Device) -> Result<(), Failed> {
    let run = check(&sample.path, device, sample.flags())?;
    let is_on_values = |finding: &Finding| matches!(finding.mode, Mode::ZeroResult | Mode::NotANumber);
    let problem = match sample.mode() {
        Some(mode) => unlike_marks(sample, mode, &run),
        None if run.diagnosis.alarms().next().is_some() => Some("a false alarm".to_owned()),
        None if run.diagnosis.findings.iter().any(is_on_values) => Some("a needless note".to_owned()),
        None if run.stdout.lines().last() != Some("OK") => Some(format!("printed {:?}, not OK", run.stdout)),
        None => missing(sample, &sample.marks("//~ note: "), &run),
    };
    problem.map_or(Ok(()), |problem| Err(shortfall(&problem, &run)))
}

fn shows(finding: &Finding, sample: &Sample, (line, mode): (u32, Mode)) -> bool {
    let mut places = finding.locations.iter().map(|label| &label.location);
    finding.mode == mode && places.any(|place| place.line == line && sample.path.ends_with(&*place.file))
}

/// The first of these marks that no finding shows.
fn missing(sample: &Sample, marks: &[(u32, Mode)], run: &Run) -> Option<String> {
    let is_shown = |mark| run.diagnosis.findings.iter().any(|finding| shows(finding, sample, mark));
    marks.iter().find(|&&mark| !is_shown(mark)).map(|(line, mode)| format!("no {mode} on line {line}"))
}

/// How the findings on a program with one mistake differ from its marks, if they do.
fn unlike_marks(sample: &Sample, mode: Mode, run: &Run) -> Option<String> {
    let marks = sample.marks("//~ ");
    let findings = &run.diagnosis.findings;
    if !findings.first().is_some_and(|first| first.mode == mode && marks.iter().any(|&mark| shows(first, sample, mark)))
    {
        return Some(format!("the first finding is not {mode} on a marked line"));
    }
    if let Some(problem) = missing(sample, &marks, run) {
        return Some(problem);
    }
    let Finding { message, about, .. } = &findings[0];
    let mut buffers = run.diagnosis.account.buffers.iter().map(|buffer| &buffer.name);
    if let Some(name) = buffers.find(|name| about.memory.is_none() && message.contains(&format!("`{name}`"))) {
        return Some(format!("the finding names `{name}`, but does not say that it is `about` any memory"));
    }
    let cause = serde_json::to_value(&findings[0].cause).unwrap();
    let named = cause["kind"].as_str().unwrap_or("none");
    if let Some(wanted) = sample.directive("cause").filter(|&wanted| wanted != named) {
        return Some(format!("the cause is {named}, not {wanted}"));
    }
    let unmarked = run.diagnosis.alarms().find(|alarm| marks.iter().all(|&(_, mode)| mode != alarm.mode))?;
    Some(format!("{} is not expected", unmarked.mode))
}
