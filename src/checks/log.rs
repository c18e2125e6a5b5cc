//! Keeps findings in the order they should be fixed, with what follows from one folded under it.

use std::collections::{BTreeMap, BTreeSet};

use crate::evidence::{BufferId, Location};
use crate::findings::{Consequence, Finding, Mode, Severity};

/// A finding that later trouble can be blamed on.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(super) struct FindingId(usize);

/// Where a finding arose: lines of a kernel, or those that race between streams.
#[derive(Clone, PartialEq)]
pub(super) struct MistakeLines {
    pub lines: Vec<Location>,
    /// The buffer, if the mistake lies in what the host did with that one.
    pub buffer: Option<BufferId>,
    pub severity: Severity,
}

impl MistakeLines {
    fn is_same_mistake(&self, other: &Self) -> bool {
        self.severity == other.severity && self.lines.iter().any(|line| other.lines.contains(line))
    }
}

#[derive(Clone, Default)]
pub(super) struct FindingLog {
    findings: Vec<Finding>,
    /// By [`MistakeLines::buffer`].
    origins: BTreeMap<Option<BufferId>, Vec<(FindingId, MistakeLines)>>,
    /// Those that came by [`Self::suspect`], and those of them that are still not to be reported.
    suspected: BTreeSet<usize>,
    unconfirmed: BTreeSet<usize>,
}

impl FindingLog {
    /// Adds a finding, or counts it if one of its mode already names the same lines.
    pub fn file(&mut self, finding: Finding) -> FindingId {
        let twin = |&index: &usize| {
            let known = &self.findings[index];
            known.severity == finding.severity && is_twin(known, &finding) && !self.unconfirmed.contains(&index)
        };
        if let Some(index) = (0..self.findings.len()).find(twin) {
            self.findings[index].count += finding.count;
            return FindingId(index);
        }
        self.findings.push(finding);
        FindingId(self.findings.len() - 1)
    }

    /// Adds a race between streams. Those on one buffer that share a line are one mistake.
    pub fn file_race(&mut self, finding: Finding, buffer: BufferId) -> FindingId {
        let origin = MistakeLines {
            lines: lines(&finding).cloned().collect(),
            buffer: Some(buffer),
            severity: finding.severity,
        };
        let earlier = self.earlier(&finding, &origin).filter(|id| !is_twin(&self.findings[id.0], &finding));
        let id = self.file_unless(earlier, finding);
        self.arose(id, origin);
        id
    }

    /// Keeps a finding's place in the order, without reporting it until it is confirmed.
    pub fn suspect(&mut self, finding: Finding) -> FindingId {
        // Confirming one may add lines to it.
        let twin = |&&index: &&usize| {
            let known = &self.findings[index];
            known.mode == finding.mode && lines(known).take(finding.locations.len()).eq(lines(&finding))
        };
        if let Some(&index) = self.suspected.iter().find(twin) {
            self.findings[index].count += finding.count;
            return FindingId(index);
        }
        self.suspected.insert(self.findings.len());
        self.unconfirmed.insert(self.findings.len());
        self.findings.push(finding);
        FindingId(self.findings.len() - 1)
    }

    pub fn is_confirmed(&self, id: FindingId) -> bool {
        !self.unconfirmed.contains(&id.0)
    }

    pub fn confirm(&mut self, id: FindingId, severity: Severity) -> &mut Finding {
        self.unconfirmed.remove(&id.0);
        self.findings[id.0].severity = severity;
        &mut self.findings[id.0]
    }

    /// Confirms a suspected finding in other words. What followed from it stays.
    pub fn confirm_as(&mut self, id: FindingId, finding: Finding) {
        let known = self.confirm(id, finding.severity);
        *known = Finding { consequences: std::mem::take(&mut known.consequences), ..finding };
    }

    /// Adds a finding, unless `cause` accounts for it. Returns whichever is to blame.
    pub fn file_unless(&mut self, cause: Option<FindingId>, finding: Finding) -> FindingId {
        let Some(cause) = cause else { return self.file(finding) };
        let location = finding.locations.into_iter().next().map(|label| label.location);
        self.follows(cause, Consequence { mode: Some(finding.mode), message: finding.message, location });
        cause
    }

    /// Makes the findings that came after the first `kept` into consequences of `cause`.
    pub fn fold_since(&mut self, kept: usize, cause: FindingId) {
        self.origins.values_mut().for_each(|origins| origins.retain(|(id, _)| id.0 < kept));
        self.since(kept).for_each(|id| self.fold(id, cause));
    }

    /// Makes a finding into a consequence of `cause`, if it was to be reported.
    pub fn fold(&mut self, id: FindingId, cause: FindingId) {
        if self.unconfirmed.insert(id.0) {
            self.file_unless(Some(cause), self.findings[id.0].clone());
        }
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

    /// The finding of an earlier launch that was the same mistake.
    pub fn earlier(&self, finding: &Finding, origin: &MistakeLines) -> Option<FindingId> {
        let is_same = |(id, known): &&(FindingId, MistakeLines)| {
            self.findings[id.0].mode == finding.mode && known.is_same_mistake(origin)
        };
        self.origins.get(&origin.buffer)?.iter().find(is_same).map(|known| known.0)
    }

    /// Notes where a launch's finding arose, so that later launches can add to it.
    pub fn arose(&mut self, id: FindingId, origin: MistakeLines) {
        let origins = self.origins.entry(origin.buffer).or_default();
        if !origins.iter().any(|known| known.0 == id && known.1 == origin) {
            origins.push((id, origin));
        }
    }

    /// No later finding will be about this buffer.
    pub fn forget(&mut self, buffer: BufferId) {
        self.origins.remove(&Some(buffer));
    }

    /// The findings that came after the first `kept`.
    pub fn since(&self, kept: usize) -> impl Iterator<Item = FindingId> + use<> {
        (kept..self.findings.len()).map(FindingId)
    }

    pub fn len(&self) -> usize {
        self.findings.len()
    }

    /// The first finding of a mode that is to be reported.
    pub fn first_of(&self, mode: Mode) -> Option<FindingId> {
        (0..self.findings.len()).map(FindingId).find(|&id| self.findings[id.0].mode == mode && self.is_confirmed(id))
    }

    pub fn has_alarm(&self) -> bool {
        (0..)
            .zip(&self.findings)
            .any(|(index, finding)| finding.severity != Severity::Note && !self.unconfirmed.contains(&index))
    }

    /// In the order they arose, since a cause comes before its effects, and notes last.
    ///
    /// Notes are there so that a doubtful run is never called clean. Beside an error or a warning they only
    /// distract, so those that are not listed as its effects are left out. A leak is certain, and stays.
    pub fn into_findings(self) -> Vec<Finding> {
        let shows_notes = !self.has_alarm();
        let confirmed = (0..).zip(self.findings).filter(|(index, _)| !self.unconfirmed.contains(index));
        let mut findings: Vec<_> = confirmed.map(|(_, finding)| finding).collect();
        findings.retain(|finding| shows_notes || finding.severity != Severity::Note || finding.mode == Mode::Leak);
        findings.sort_by_key(|finding| finding.severity == Severity::Note);
        findings
    }
}

fn lines(finding: &Finding) -> impl Iterator<Item = &Location> {
    finding.locations.iter().map(|label| &label.location)
}

fn is_twin(one: &Finding, other: &Finding) -> bool {
    one.mode == other.mode && lines(one).eq(lines(other))
}
