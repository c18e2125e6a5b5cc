//! The report as one JSON document.

use std::io::{self, Write};

use serde::Serialize;

use super::verdict::{Verdict, is_clean};
use crate::findings::{Comparison, DeviceName, Mode, Report, Run, Subject};

/// Rises when a key is removed or changes its meaning.
const SCHEMA: u32 = 1;

#[derive(Serialize)]
struct Document<'a> {
    schema: u32,
    device: &'a DeviceName,
    verdict: Verdict,
    #[serde(skip_serializing_if = "Vec::is_empty")]
    scenarios: Vec<Scenario<'a>>,
    runs: Vec<JudgedRun<'a>>,
}

#[derive(Serialize)]
struct JudgedRun<'a> {
    #[serde(flatten)]
    run: &'a Run,
    verdict: Verdict,
    clean: bool,
}

#[derive(Serialize)]
struct Scenario<'a> {
    name: &'a str,
    title: &'a str,
    mode: Mode,
    verdict: Verdict,
}

impl<'a> From<&'a Comparison> for Scenario<'a> {
    fn from(scenario: &'a Comparison) -> Self {
        let verdict = Verdict::of_scenario(scenario);
        Self { name: &scenario.buggy.name, title: &scenario.title, mode: scenario.expected, verdict }
    }
}

pub fn write(report: &Report, out: &mut dyn Write) -> io::Result<()> {
    let scenarios = match &report.subject {
        Subject::Scenarios(scenarios) => scenarios.iter().map(Scenario::from).collect(),
        Subject::Program(_) | Subject::Programs(_) => Vec::new(),
    };
    let judged = |(run, verdict)| JudgedRun { run, verdict, clean: is_clean(run) };
    let runs = Verdict::of_each(report).into_iter().map(judged).collect();
    let (device, verdict) = (&report.device, Verdict::of(report));
    serde_json::to_writer_pretty(&mut *out, &Document { schema: SCHEMA, device, verdict, scenarios, runs })?;
    writeln!(out)
}
