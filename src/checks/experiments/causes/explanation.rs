//! A cause, in words.

use crate::findings::{Cause, Finding};

#[derive(Clone)]
pub(super) struct Explanation {
    pub cause: Option<Cause>,
    /// The evidence.
    pub note: String,
    pub fix: String,
}

impl Explanation {
    pub fn new(cause: impl Into<Option<Cause>>, note: impl Into<String>, fix: impl Into<String>) -> Self {
        Self { cause: cause.into(), note: note.into(), fix: fix.into() }
    }

    /// Replaces the advice that a finding had.
    pub fn apply(self, finding: &mut Finding) {
        if !finding.notes.contains(&self.note) {
            finding.notes.insert(0, self.note);
        }
        (finding.cause, finding.fix) = (self.cause, self.fix);
    }
}
