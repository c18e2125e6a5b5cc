//! The difference between two versions of a program's files.

use std::path::{Path, PathBuf};
use std::{env, fs, io};

use similar::{Algorithm, DiffTag, TextDiff};

use super::source::Source;
use crate::findings::LineChange;

/// A unified diff.
pub struct Diff {
    /// In each file's own encoding and line endings.
    pub bytes: Vec<u8>,
    /// The folder in which `git apply` takes it, if that is not the current one.
    pub folder: Option<PathBuf>,
}

/// The files that differ, before and after.
pub fn changed<'a>(old: &'a [Source], new: &'a [Source]) -> impl Iterator<Item = (&'a Source, &'a Source)> {
    old.iter().zip(new).filter(|(old, new)| old != new)
}

impl Diff {
    /// Git follows neither symbolic links nor `..`, so files are named by their real paths, from a folder above them all.
    pub fn new(old: &[Source], new: &[Source]) -> io::Result<Self> {
        let here = env::current_dir()?;
        let paths: Vec<_> = changed(old, new).map(|(old, _)| fs::canonicalize(&old.name)).collect::<Result<_, _>>()?;
        let folder = here.ancestors().find(|folder| paths.iter().all(|path| path.starts_with(folder))).unwrap_or(&here);
        let of_file = |((old, new), path): (_, &PathBuf)| unified(path.strip_prefix(folder).unwrap_or(path), old, new);
        let bytes = changed(old, new).zip(&paths).flat_map(of_file).collect();
        Ok(Self { bytes, folder: (folder != here).then(|| folder.into()) })
    }
}

/// As git counts them: a carriage return alone ends none.
fn lines(source: &Source) -> Vec<&str> {
    source.text.split_inclusive('\n').collect()
}

fn unified(path: &Path, old: &Source, new: &Source) -> Vec<u8> {
    let path = path.to_string_lossy();
    // The tab shows where a name with spaces ends.
    let end = if path.contains(' ') { "\t" } else { "" };
    let (before, after) = (lines(old), lines(new));
    let hunks = TextDiff::configure().newline_terminated(true).diff_slices(&before, &after).unified_diff().to_string();
    [format!("--- a/{path}{end}\n+++ b/{path}{end}\n").into_bytes(), old.encode(&hunks)].concat()
}

/// The same difference as whole lines, for a report.
pub fn line_changes(old: &Source, new: &Source) -> Vec<LineChange> {
    let (before, after) = (lines(old), lines(new));
    let operations = similar::capture_diff_slices(Algorithm::Myers, &before, &after);
    let change = |operation: &similar::DiffOp| LineChange {
        file: old.name.clone(),
        line: operation.old_range().start as u32 + 1,
        removed: operation.old_range().len() as u32,
        inserted: after[operation.new_range()].concat().trim_start_matches('\u{feff}').into(),
    };
    operations.iter().filter(|operation| operation.tag() != DiffTag::Equal).map(change).collect()
}

#[cfg(test)]
mod tests {
    use std::process::Command;

    use proptest::prelude::*;
    use proptest::test_runner::{Config, RngSeed};

    use super::*;
    use crate::fix::source::{Edit, apply};

    proptest! {
        #![proptest_config(Config { cases: 48, rng_seed: RngSeed::Fixed(1), ..Config::default() })]
        #[test]
        fn git_makes_the_same_file_of_the_diff_as_the_edits_do(
            body in "([a-c é;+@\\\\-]{0,6}\n){1,14}[a-c]{0,2}",
            changes in prop::collection::vec((any::<prop::sample::Index>(), 0..3usize, "[xy\n]{1,4}"), 1..4),
            (crlf, bom, latin1) in any::<(bool, bool, bool)>(),
            name in "(a|é|b c)\\.cu",
        ) {
            let text = if crlf { body.replace('\n', "\r\n") } else { body };
            let bytes: Vec<u8> = if latin1 { text.chars().map(|each| each as u8).collect() } else { text.into() };
            let bytes = [if bom { "\u{feff}".into() } else { Vec::new() }, bytes].concat();
            let old = [Source::new(&name, bytes.clone())];
            prop_assert_eq!(&old[0].bytes(), &bytes);

            let places = old[0].text.char_indices().map(|(at, _)| at).filter(|&at| !old[0].text[..at].ends_with('\r'));
            let places: Vec<_> = places.collect();
            let edit = |(start, length, text): (prop::sample::Index, usize, String)| {
                let start = start.index(places.len());
                Edit { file: 0, range: places[start]..places[(start + length).min(places.len() - 1)], text }
            };
            let edits: Vec<_> = changes.into_iter().map(edit).collect();
            let overlap = |a: &Edit, b: &Edit| a != b && a.range.start < b.range.end && b.range.start < a.range.end;
            let Some(new) = apply(&old, &edits) else {
                prop_assert!(edits.iter().any(|a| edits.iter().any(|b| overlap(a, b))));
                return Ok(());
            };
            prop_assume!(new != old);
            let returns = if crlf { new[0].text.matches('\n').count() } else { 0 };
            prop_assert_eq!(new[0].text.matches("\r\n").count(), returns);

            let folder = tempfile::tempdir().unwrap();
            fs::write(folder.path().join(&name), bytes).unwrap();
            fs::write(folder.path().join("patch"), unified(Path::new(&name), &old[0], &new[0])).unwrap();
            let git = Command::new("git").args(["apply", "patch"]).current_dir(&folder).output().unwrap();
            prop_assert!(git.status.success(), "{}", String::from_utf8_lossy(&git.stderr));
            prop_assert_eq!(fs::read(folder.path().join(&name)).unwrap(), new[0].bytes());
        }
    }
}
