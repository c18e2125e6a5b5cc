//! Rows and columns of short texts.

use super::Tone;

/// A table. Every row has as many entries as the header.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Table {
    pub header: Vec<String>,
    pub rows: Vec<Vec<Entry>>,
}

impl Table {
    pub fn new(
        header: impl IntoIterator<Item = impl Into<String>>,
        rows: impl IntoIterator<Item = Vec<Entry>>,
    ) -> Self {
        Self { header: header.into_iter().map(Into::into).collect(), rows: rows.into_iter().collect() }
    }
}

/// What stands in one cell: a line or a few of prose.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Entry {
    pub lines: Vec<String>,
    pub tone: Tone,
}

impl Tone {
    /// An entry of one line in this tone.
    pub fn entry(self, prose: impl Into<String>) -> Entry {
        Entry { lines: vec![prose.into()], tone: self }
    }
}

impl From<String> for Entry {
    fn from(prose: String) -> Self {
        Tone::Plain.entry(prose)
    }
}

impl From<&str> for Entry {
    fn from(prose: &str) -> Self {
        Tone::Plain.entry(prose)
    }
}
