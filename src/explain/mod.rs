//! The lessons behind `pitfalls explain`: one for each mode, and advice on the common CUDA errors.
//!
//! They are data, in `lessons/MODE.toml` and `errors.toml`. Code in them stands between backticks.

mod topic;

use std::collections::BTreeMap;

use include_dir::{Dir, include_dir};
use serde::Deserialize;

pub use topic::{Topic, UnknownTopic};

use crate::evidence::CudaError;
use crate::findings::{Mode, Variant};

static LESSONS: Dir = include_dir!("$CARGO_MANIFEST_DIR/src/explain/lessons");

/// What there is to learn about a mode.
#[derive(Clone, Debug, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Lesson {
    /// The mistake, in a line.
    pub summary: String,
    /// Why the example goes wrong, in paragraphs.
    pub reason: String,
    /// What to do instead.
    pub fix: String,
    /// nvcc's flag for each side, where the mistake is in the build.
    #[serde(default)]
    flags: BTreeMap<String, String>,
    /// A whole program as a diff: a line led by `-` is only in the buggy one, by `+` only in the fixed one.
    example: String,
}

impl Lesson {
    /// The lesson for a mode.
    pub fn of(mode: Mode) -> Self {
        let text = LESSONS.get_file(format!("{mode}.toml")).and_then(|file| file.contents_utf8());
        toml::from_str(text.unwrap_or_default()).expect("every mode has a well-formed lesson")
    }

    /// One side of the example, as a whole program.
    pub fn program(&self, variant: Variant) -> String {
        let other = if variant == Variant::Buggy { '+' } else { '-' };
        let lines = self.example.lines().filter(|line| !line.starts_with(other));
        lines.flat_map(|line| [line.get(2..).unwrap_or_default(), "\n"]).collect()
    }

    /// The flag that one side is built with, if it matters.
    pub fn flag(&self, variant: Variant) -> Option<&str> {
        self.flags.get(&variant.to_string()).map(String::as_str)
    }
}

/// What there is to say about a CUDA error.
#[derive(Clone, Debug, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Advice {
    /// What has happened.
    pub meaning: String,
    /// The usual causes.
    pub causes: Vec<String>,
    /// The modes that can lie behind the error.
    #[serde(default)]
    pub modes: Vec<Mode>,
}

impl Advice {
    /// The advice on one of [`CudaError::KNOWN`].
    pub fn on(error: CudaError) -> Option<Self> {
        let mut all: BTreeMap<String, Self> =
            toml::from_str(include_str!("errors.toml")).expect("the advice is well-formed");
        all.remove(error.name()?)
    }
}

#[cfg(test)]
mod tests {
    use strum::IntoEnumIterator;

    use super::*;

    #[test]
    fn every_mode_has_a_lesson_whose_fix_changes_something() {
        for mode in Mode::iter() {
            let lesson = Lesson::of(mode);
            let [buggy, fixed] = [Variant::Buggy, Variant::Fixed].map(|side| (lesson.program(side), lesson.flag(side)));
            assert_ne!(buggy, fixed, "{mode}");
        }
        assert_eq!(LESSONS.files().count(), Mode::iter().count());
    }

    #[test]
    fn every_known_error_has_advice() {
        for &(error, name, _) in CudaError::KNOWN {
            assert!(Advice::on(error).is_some_and(|advice| !advice.causes.is_empty()), "{name}");
        }
    }
}
