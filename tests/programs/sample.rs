//! The programs, and what their comments ask for.

use std::fs;
use std::path::{Path, PathBuf};

use libtest_mimic::Failed;
use pitfalls::findings::Mode;
use strum::IntoEnumIterator;

pub const ROOT: &str = "tests/programs";

#[derive(Clone)]
pub struct Sample {
    /// Such as `fail/shared-race/counter`.
    pub name: String,
    pub path: PathBuf,
    pub text: String,
}

fn sources(folder: &Path) -> Vec<PathBuf> {
    let paths = fs::read_dir(folder).expect("tests run from the package's root").map(|entry| entry.unwrap().path());
    let found = paths.flat_map(|path| if path.is_dir() { sources(&path) } else { vec![path] });
    found.filter(|path| path.extension().is_some_and(|extension| extension == "cu")).collect()
}

impl Sample {
    pub fn all() -> Vec<Self> {
        let mut paths = sources(Path::new(ROOT));
        paths.sort();
        let read = |path: PathBuf| Self {
            name: path.strip_prefix(ROOT).unwrap().with_extension("").to_string_lossy().replace('\\', "/"),
            text: fs::read_to_string(&path).unwrap(),
            path,
        };
        paths.into_iter().map(read).collect()
    }

    /// The value of a `//@ key: value` line.
    pub fn directive(&self, key: &str) -> Option<&str> {
        self.text.lines().find_map(|line| line.strip_prefix("//@ ")?.strip_prefix(key)?.strip_prefix(": "))
    }

    /// What the program adds to the command line.
    pub fn flags(&self) -> impl Iterator<Item = &str> {
        self.directive("flags").unwrap_or_default().split_whitespace()
    }

    /// The lines that end in `marker` and a mode, counted from 1.
    pub fn marks(&self, marker: &str) -> Vec<(u32, Mode)> {
        let mark = |(line, number): (&str, u32)| {
            let mode = line.split_once(marker)?.1;
            Some((number, mode.parse().unwrap_or_else(|_| panic!("{}:{number}: `{mode}` is no mode", self.name))))
        };
        self.text.lines().zip(1..).filter_map(mark).collect()
    }

    /// The mode that the program must show; `None` if it is correct.
    pub fn mode(&self) -> Option<Mode> {
        Some(self.name.strip_prefix("fail/")?.split('/').next()?.parse().expect("folders are named after modes"))
    }
}

/// Only a scenario knows its right values, so no program can show `wrong-value`.
pub fn cover_every_mode(samples: &[Sample]) -> Result<(), Failed> {
    let count = |mode| samples.iter().filter(|sample| sample.mode() == Some(mode)).count();
    match Mode::iter().find(|&mode| mode != Mode::WrongValue && count(mode) < 2) {
        Some(mode) => Err(format!("{mode} has fewer than two programs").into()),
        None => Ok(()),
    }
}
