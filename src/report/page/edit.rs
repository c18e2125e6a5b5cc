//! A suggested edit, as a sentence.

use std::sync::Arc;

use crate::findings::{LineChange, SuggestedEdit};

/// Lines are given by their number alone in `home`, the file of the finding.
pub fn in_words(edit: &SuggestedEdit, home: Option<&Arc<str>>) -> String {
    let instruction = |change: &LineChange| {
        let lines = match change.removed {
            0 | 1 => format!("line {}", change.line),
            removed => format!("lines {} to {}", change.line, change.line + removed - 1),
        };
        let place =
            if home.is_some_and(|home| **home == change.file) { lines } else { format!("{lines} of {}", change.file) };
        let new: Vec<_> = change.inserted.lines().map(|line| format!("`{}`", line.trim())).collect();
        match (change.removed, new.join(" ")) {
            (0, new) => format!("before {place}, add {new}"),
            (_, new) if new.is_empty() => format!("remove {place}"),
            (_, new) => format!("change {place} to {new}"),
        }
    };
    let caution = if edit.tested { "" } else { " (untested; `pitfalls fix` tests it)" };
    format!("{}{caution}", edit.changes.iter().map(instruction).collect::<Vec<_>>().join("; "))
}
