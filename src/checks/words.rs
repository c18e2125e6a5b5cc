//! The vocabulary of findings, and a way to put one together.

use crate::evidence::{Buffer, Launch, Location, Stack};
use crate::findings::{Cause, Finding, Involved, Label, Mode, Severity, amount};

/// More lines than this, and nobody reads any of them.
const MOST_LABELS: usize = 8;

impl Finding {
    pub(super) fn error(mode: Mode, message: impl Into<String>) -> Self {
        Self {
            mode,
            severity: Severity::Error,
            message: message.into(),
            about: Involved::default(),
            locations: Vec::new(),
            notes: Vec::new(),
            fix: String::new(),
            cause: None,
            edit: None,
            count: 1,
            consequences: Vec::new(),
            story: Vec::new(),
        }
    }

    pub(super) fn rated(self, severity: Severity) -> Self {
        Self { severity, ..self }
    }

    /// Points at the innermost line of `stack`, and at the line that called it.
    pub(super) fn at(self, stack: &Stack, label: impl Into<String>) -> Self {
        self.line(stack.first(), label).line(stack.get(1), "called from here")
    }

    /// Points at a line, unless the finding already does.
    pub(super) fn line(mut self, location: Option<&Location>, label: impl Into<String>) -> Self {
        if let Some(location) = location
            && self.locations.len() < MOST_LABELS
            && self.locations.iter().all(|known| known.location != *location)
        {
            self.locations.push(Label { location: location.clone(), label: label.into() });
        }
        self
    }

    /// Says which buffer or shared array it is about. The first that is given counts.
    pub(super) fn about(mut self, memory: impl Into<Option<String>>) -> Self {
        self.about.memory = self.about.memory.or(memory.into());
        self
    }

    /// The same for its launch.
    pub(super) fn of_launch(mut self, launch: &Launch) -> Self {
        self.about.kernel.get_or_insert_with(|| launch.kernel.name.to_string());
        self.about.shape.get_or_insert(launch.shape);
        self
    }

    pub(super) fn launched(self, launch: &Launch) -> Self {
        self.of_launch(launch).line(launch.stack.first(), format!("launched as `{}`", launch.shape))
    }

    pub(super) fn allocated(self, buffer: &Buffer) -> Self {
        let label = format!("{} allocated here", amount(buffer.size, "byte"));
        self.about(bare_name(buffer)).line(buffer.allocated.first(), label)
    }

    pub(super) fn note(self, note: impl Into<String>) -> Self {
        self.notes([note.into()])
    }

    pub(super) fn notes(mut self, notes: impl IntoIterator<Item = String>) -> Self {
        self.notes.extend(notes);
        self
    }

    pub(super) fn fix(self, fix: impl Into<String>) -> Self {
        Self { fix: fix.into(), ..self }
    }

    pub(super) fn caused_by(self, cause: impl Into<Option<Cause>>) -> Self {
        Self { cause: cause.into(), ..self }
    }

    pub(super) fn times(self, count: u64) -> Self {
        Self { count, ..self }
    }
}

/// "1 thread was", "2 threads were".
pub(super) fn count_was(number: u64, noun: &str) -> String {
    format!("{} {}", amount(number, noun), if number == 1 { "was" } else { "were" })
}

/// What the bytes of a buffer are counted in.
pub(super) fn unit(element: u64) -> &'static str {
    if element > 1 { "element" } else { "byte" }
}

/// "a", "a and b", "a, b and c".
pub(super) fn list(items: &[String]) -> String {
    match items {
        [rest @ .., last] if !rest.is_empty() => format!("{} and {last}", rest.join(", ")),
        _ => items.concat(),
    }
}

/// A buffer's name, or one made up from its place in the run.
pub(super) fn bare_name(buffer: &Buffer) -> String {
    buffer.name.clone().unwrap_or_else(|| format!("buffer{}", buffer.id.0 + 1))
}

pub(super) fn name(buffer: &Buffer) -> String {
    format!("`{}`", bare_name(buffer))
}

/// A thread of a launch.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub(super) struct Thread {
    pub block: u64,
    /// The thread's number in its block.
    pub index: u32,
}

impl Thread {
    pub fn new(block: u64, warp: u8, lane: usize) -> Self {
        Self { block, index: u32::from(warp) * 32 + lane as u32 }
    }

    pub fn warp(self) -> u8 {
        (self.index / 32) as u8
    }

    pub fn lane(self) -> usize {
        self.index as usize % 32
    }

    /// "thread 5 of block 2", or "thread 5" if there is one block.
    pub fn describe(self, launch: &Launch) -> String {
        let thread = launch.shape.block.coordinates(self.index.into());
        match launch.shape.grid.count() {
            1 => format!("thread {thread}"),
            _ => format!("thread {thread} of block {}", launch.shape.grid.coordinates(self.block)),
        }
    }
}
