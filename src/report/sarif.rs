//! The report as a SARIF 2.1.0 log: a rule for each mode seen, and a result for each finding.

use std::collections::BTreeSet;
use std::io::{self, Write};
use std::path::{MAIN_SEPARATOR, Path};

use percent_encoding::{AsciiSet, NON_ALPHANUMERIC, utf8_percent_encode};
use serde_json::{Value, json};

use super::page::remarks;
use crate::explain::Lesson;
use crate::findings::{Finding, Label, Mode, Report, Run};

/// What may not stand for itself in the path of a URI.
const RESERVED: &AsciiSet = &NON_ALPHANUMERIC.remove(b'/').remove(b'.').remove(b'-').remove(b'_');

pub fn write(report: &Report, out: &mut dyn Write) -> io::Result<()> {
    let runs = report.runs();
    let findings = || runs.iter().flat_map(|&run| run.diagnosis.findings.iter().map(move |finding| (run, finding)));
    let modes: BTreeSet<Mode> = findings().map(|(_, finding)| finding.mode).collect();
    let stops: Vec<Value> = runs.iter().copied().filter_map(stop).collect();
    let log = json!({
        "$schema": "https://json.schemastore.org/sarif-2.1.0.json",
        "version": "2.1.0",
        "runs": [{
            "tool": {"driver": {
                "name": "pitfalls",
                "version": env!("CARGO_PKG_VERSION"),
                "rules": modes.into_iter().map(rule).collect::<Vec<_>>(),
            }},
            "invocations": [{"executionSuccessful": stops.is_empty(), "toolExecutionNotifications": stops}],
            "results": findings().map(|(run, finding)| result(run, finding)).collect::<Vec<_>>(),
            "properties": {"device": report.device},
        }],
    });
    serde_json::to_writer_pretty(&mut *out, &log)?;
    writeln!(out)
}

fn stop(run: &Run) -> Option<Value> {
    Some(json!({"level": "error", "message": message(&format!("{}: {}", run.name, run.incomplete.as_ref()?))}))
}

fn rule(mode: Mode) -> Value {
    let lesson = Lesson::of(mode);
    json!({
        "id": mode,
        "shortDescription": {"text": lesson.summary},
        "fullDescription": {"text": lesson.reason},
        "help": {"text": lesson.fix},
    })
}

fn result(run: &Run, finding: &Finding) -> Value {
    let remarks: String = remarks(finding, run).iter().map(|(kind, text)| format!("\n{kind}: {text}")).collect();
    let mut locations = finding.locations.iter().enumerate().map(|(id, label)| location(id, label));
    json!({
        "ruleId": finding.mode,
        "level": finding.severity,
        "message": message(&(finding.message.clone() + &remarks)),
        "locations": Vec::from_iter(locations.next()),
        "relatedLocations": locations.collect::<Vec<_>>(),
        "occurrenceCount": finding.count.max(1),
        "properties": {"run": run.name},
    })
}

fn location(id: usize, label: &Label) -> Value {
    let file = &*label.location.file;
    let path = utf8_percent_encode(&file.replace(MAIN_SEPARATOR, "/"), RESERVED).to_string();
    let uri = if Path::new(file).is_absolute() { format!("file:///{}", path.trim_start_matches('/')) } else { path };
    json!({
        "id": id,
        "physicalLocation": {"artifactLocation": {"uri": uri}, "region": {"startLine": label.location.line.max(1)}},
        "message": message(&label.label),
    })
}

/// In SARIF's messages, braces make a placeholder unless doubled, and `[text](target)` a link.
fn message(text: &str) -> Value {
    json!({"text": text.replace('{', "{{").replace('}', "}}").replace("](", "] (")})
}
