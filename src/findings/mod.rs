//! What the checks conclude, as plain data for the reports.

mod account;
mod cause;
mod edit;
mod mode;
mod why;

use std::collections::BTreeMap;

use serde::{Deserialize, Serialize};

pub use account::{
    Account, ArgumentAccount, BufferAccount, CallAccount, Cell, Holdings, LaunchAccount, Matrix, Touch, TouchKind,
    Values,
};
pub use cause::{Axis, Cause};
pub use edit::{LineChange, SuggestedEdit};
pub use mode::Mode;
pub use why::{ElementHistory, ElementName, HistoryStep};

use crate::evidence::{Location, Shape};

/// "1 thread", "2 threads".
pub(crate) fn amount(count: u64, noun: &str) -> String {
    format!("{count} {noun}{}", if count == 1 { "" } else { "s" })
}

/// How sure, and how grave, a finding is.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize, strum::Display)]
#[serde(rename_all = "lowercase")]
#[strum(serialize_all = "lowercase")]
pub enum Severity {
    /// Certainly wrong.
    Error,
    /// Very likely a mistake.
    Warning,
    /// Does not fail the check.
    Note,
}

/// A source line, and the part it played.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Label {
    #[serde(flatten)]
    pub location: Location,
    pub label: String,
}

/// One mistake. Code in its texts stands between backticks.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Finding {
    pub mode: Mode,
    pub severity: Severity,
    /// What happened, in a line.
    pub message: String,
    /// The launch and the memory that it is about.
    #[serde(default)]
    pub about: Involved,
    /// The line to look at first, then the others involved.
    pub locations: Vec<Label>,
    /// The threads, elements and values, and why the user saw what they saw.
    pub notes: Vec<String>,
    pub fix: String,
    /// The mistake behind it, where the evidence shows one.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub cause: Option<Cause>,
    /// The change to the source that `fix` describes, where one is known.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub edit: Option<SuggestedEdit>,
    /// How many accesses or calls were seen to make this mistake.
    pub count: u64,
    /// What followed from it, and needs no fix of its own.
    pub consequences: Vec<Consequence>,
    /// For a race: accesses to one contested element, in the order they happened.
    pub story: Vec<Touch>,
}

/// What a finding is about, by the names that the [`Account`] uses.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Involved {
    pub kernel: Option<String>,
    /// How that kernel was launched.
    pub shape: Option<Shape>,
    /// A buffer, or an array in shared memory.
    pub memory: Option<String>,
}

/// Something that went wrong only because of a finding.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Consequence {
    pub mode: Option<Mode>,
    pub message: String,
    pub location: Option<Location>,
}

/// An error that a call returned.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct ReturnedError {
    pub call: String,
    /// The error's name, such as `cudaErrorInvalidSymbol`.
    pub error: String,
    pub location: Option<Location>,
    pub count: u64,
}

/// The kinds of device.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize, strum::Display)]
#[serde(rename_all = "lowercase")]
#[strum(serialize_all = "lowercase")]
pub enum DeviceKind {
    Gpu,
    Sim,
}

/// The device that ran.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct DeviceName {
    pub kind: DeviceKind,
    pub name: String,
}

/// All that the checks have to say of one run.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Diagnosis {
    /// The one to fix first comes first, and notes come last.
    pub findings: Vec<Finding>,
    pub cuda_errors: Vec<ReturnedError>,
    pub account: Account,
    /// What could use device memory without being seen.
    pub unwatched: Vec<String>,
    /// Those of `unwatched` that are the program's own kernels, or parts of them, and not NVIDIA's libraries.
    #[serde(default)]
    pub unwatched_kernels: Vec<String>,
    /// The histories of the elements that were asked about.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub why: Vec<ElementHistory>,
}

impl Diagnosis {
    /// The findings that fail a check.
    pub fn alarms(&self) -> impl Iterator<Item = &Finding> {
        self.findings.iter().filter(|finding| finding.severity != Severity::Note)
    }

    /// Why the lack of an error or warning proves nothing, if a kernel of the program's own went unwatched.
    pub fn why_inconclusive(&self) -> Option<String> {
        (self.alarms().next().is_none() && !self.unwatched_kernels.is_empty()).then(|| {
            format!("not all of the program's kernels could be watched: {}", self.unwatched_kernels.join("; "))
        })
    }
}

/// The two sides of a scenario.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize, strum::Display)]
#[serde(rename_all = "lowercase")]
#[strum(serialize_all = "lowercase")]
pub enum Variant {
    Buggy,
    Fixed,
}

/// One run of a program, or of one side of a scenario.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Run {
    pub name: String,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub variant: Option<Variant>,
    #[serde(flatten)]
    pub diagnosis: Diagnosis,
    /// The findings that the user has accepted. They are not in the diagnosis, and fail nothing.
    #[serde(default)]
    pub allowed: Vec<Finding>,
    pub stdout: String,
    /// For a scenario: its results beside the right ones.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub values: Vec<Values>,
    /// For a program that did not exit with status 0: how it ended, as "exited with status 1".
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub ended: Option<String>,
    /// For a program that did not print what was expected: the first difference, as "printed `0` on line 1, where ...".
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub missed: Option<String>,
    /// Why the run could not be judged to its end, if it could not.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub incomplete: Option<String>,
    /// Whether it is `incomplete` only because the program ran to its end and left the device alone.
    #[serde(skip)]
    pub is_idle: bool,
    /// The text of each file that a location names.
    #[serde(skip)]
    pub sources: BTreeMap<String, String>,
}

impl Run {
    /// How the program itself failed, if it did. Completes the sentence "the program ...".
    pub fn failure(&self) -> Option<&String> {
        self.ended.as_ref().or(self.missed.as_ref())
    }
}

/// Both sides of a scenario, and what they were meant to show.
#[derive(Clone, Debug, PartialEq)]
pub struct Comparison {
    pub title: String,
    /// A few sentences on the mistake, with code between backticks.
    pub lesson: String,
    /// The mode that the buggy side must show first.
    pub expected: Mode,
    /// Each run's `sources` holds one file: that side as a whole program.
    pub buggy: Run,
    pub fixed: Run,
}

impl Comparison {
    /// Why a side is not as expected, if it is not.
    pub fn shortfall(expected: Option<Mode>, run: &Run) -> Option<String> {
        let seen = run.diagnosis.alarms().next().map(|finding| finding.mode);
        match (expected, seen, &run.incomplete) {
            (_, _, Some(reason)) => Some(reason.clone()),
            // These are wrong values whose source is known.
            (Some(Mode::WrongValue), Some(Mode::ZeroResult | Mode::NotANumber), _) => None,
            (Some(expected), Some(seen), _) if seen != expected => Some(format!("showed {seen}, not {expected}")),
            (Some(expected), None, _) => Some(format!("was clean, but should show {expected}")),
            (None, Some(seen), _) => Some(format!("showed {seen}, but should be clean")),
            _ => None,
        }
    }

    pub fn is_as_expected(&self) -> bool {
        Self::shortfall(Some(self.expected), &self.buggy).or(Self::shortfall(None, &self.fixed)).is_none()
    }
}

/// All that one command found.
#[derive(Clone, Debug, PartialEq)]
pub struct Report {
    pub device: DeviceName,
    pub subject: Subject,
}

impl Report {
    /// The command as a whole, if the report is about one.
    pub fn command(&self) -> Option<&Run> {
        if let Subject::Command(checked) = &self.subject { Some(&checked.command) } else { None }
    }

    /// Every run, with a scenario's buggy side before its fixed one.
    pub fn runs(&self) -> Vec<&Run> {
        match &self.subject {
            Subject::Scenarios(scenarios) => scenarios.iter().flat_map(|sides| [&sides.buggy, &sides.fixed]).collect(),
            Subject::Program(run) => vec![run],
            Subject::Programs(runs) => runs.iter().collect(),
            Subject::Command(checked) => checked.runs.iter().collect(),
        }
    }
}

/// A command, and those of its processes that used CUDA.
#[derive(Clone, Debug, PartialEq)]
pub struct CommandRuns {
    /// The command as a whole: its output, and how it ended. It has no findings.
    pub command: Run,
    pub runs: Vec<Run>,
}

/// What a report is about.
#[derive(Clone, Debug, PartialEq)]
pub enum Subject {
    Scenarios(Vec<Comparison>),
    Program(Box<Run>),
    /// Programs checked one by one, such as a class's submissions.
    Programs(Vec<Run>),
    Command(Box<CommandRuns>),
}
