//! A change to the source that may cure a finding.

use serde::{Deserialize, Serialize};

/// The edit that goes with a finding's advice.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct SuggestedEdit {
    /// What it does, as an instruction: "round the number of blocks up".
    pub title: String,
    /// Whether the edited program was built and checked.
    pub tested: bool,
    pub changes: Vec<LineChange>,
}

/// Whole lines that take the place of others.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct LineChange {
    pub file: String,
    /// The first line that is removed, or the one that the new lines go before. Counted from 1, before any change.
    pub line: u32,
    /// How many lines are removed.
    pub removed: u32,
    /// The new lines, with their indentation and endings.
    pub inserted: String,
}
