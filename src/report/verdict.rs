//! What a report comes to, in a word.

use std::process::ExitCode;

use serde::Serialize;

use crate::findings::{Comparison, Report, Run, Subject};

/// How a run, a scenario or a whole report came out. The worst is the greatest.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Serialize, strum::Display)]
#[strum(serialize_all = "lowercase")]
#[serde(rename_all = "lowercase")]
pub enum Verdict {
    /// A program was clean, or a scenario as expected.
    #[default]
    Passed,
    /// A program had an error or a warning, or a scenario was not as expected.
    Failed,
    /// Something could not be judged to its end.
    Incomplete,
}

impl Verdict {
    /// The worst verdict on anything in the report.
    pub fn of(report: &Report) -> Self {
        match &report.subject {
            Subject::Scenarios(scenarios) => scenarios.iter().map(Self::of_scenario).max().unwrap_or_default(),
            Subject::Program(run) => Self::of_program(run),
            Subject::Programs(runs) => runs.iter().map(Self::of_program).max().unwrap_or_default(),
        }
    }

    pub(super) fn of_program(run: &Run) -> Self {
        match (&run.incomplete, run.diagnosis.alarms().next()) {
            (Some(_), _) => Self::Incomplete,
            (None, Some(_)) => Self::Failed,
            (None, None) => Self::Passed,
        }
    }

    pub(super) fn of_scenario(scenario: &Comparison) -> Self {
        if scenario.buggy.incomplete.is_some() || scenario.fixed.incomplete.is_some() {
            Self::Incomplete
        } else if scenario.is_as_expected() {
            Self::Passed
        } else {
            Self::Failed
        }
    }
}

/// 0, 1 or 2.
impl From<Verdict> for ExitCode {
    fn from(verdict: Verdict) -> Self {
        Self::from(verdict as u8)
    }
}
