//! Keeps findings in the order they should be fixed, with what follows from one folded under it.

use crate::findings::{Consequence, Finding, Severity};

/// A finding that later trouble can be blamed on.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) struct FindingId(usize);

#[derive(Clone, Default)]
pub(super) struct FindingLog {
    findings: Vec<Finding>,
}

impl FindingLog {
    /// Adds a finding, or counts it if one of its mode already names the same lines.
    pub fn file(&mut self, finding: Finding) -> FindingId {
        let lines =
            |finding: &Finding| finding.locations.iter().map(|label| label.location.clone()).collect::<Vec<_>>();
        let twin = |known: &Finding| {
            known.mode == finding.mode && known.severity == finding.severity && lines(known) == lines(&finding)
        };
        if let Some(index) = self.findings.iter().position(twin) {
            self.findings[index].count += finding.count;
            return FindingId(index);
        }
        self.findings.push(finding);
        FindingId(self.findings.len() - 1)
    }

    /// Adds a finding, unless `cause` accounts for it. Returns whichever is to blame.
    pub fn file_unless(&mut self, cause: Option<FindingId>, finding: Finding) -> FindingId {
        let Some(cause) = cause else { return self.file(finding) };
        let location = finding.locations.into_iter().next().map(|label| label.location);
        self.follows(cause, Consequence { mode: Some(finding.mode), message: finding.message, location });
        cause
    }

    pub fn follows(&mut self, cause: FindingId, consequence: Consequence) {
        let known = &mut self.findings[cause.0].consequences;
        if known.iter().all(|known| (known.mode, &known.location) != (consequence.mode, &consequence.location)) {
            known.push(consequence);
        }
    }

    pub fn finding(&mut self, cause: FindingId) -> &mut Finding {
        &mut self.findings[cause.0]
    }

    pub fn has_alarm(&self) -> bool {
        self.findings.iter().any(|finding| finding.severity != Severity::Note)
    }

    /// In the order they arose, since a cause comes before its effects, and notes last.
    pub fn into_findings(mut self) -> Vec<Finding> {
        self.findings.sort_by_key(|finding| finding.severity == Severity::Note);
        self.findings
    }
}
