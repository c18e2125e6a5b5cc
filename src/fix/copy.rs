//! A copy of a program's sources, in which candidates are built.
//!
//! Each file lies under a temporary folder at its own absolute path, so that `#include "../util.h"` finds the copy.
//! The program still runs in the user's folder, where its input files are.

use std::path::{self, Component, Path, PathBuf};
use std::{fs, io};

use tempfile::TempDir;

use super::source::Source;
use crate::program::Program;

pub struct WorkingCopy {
    root: TempDir,
    /// The program, with its sources and folders of headers taken from the copy.
    pub program: Program,
    /// The path of each source's copy.
    pub names: Vec<String>,
}

impl WorkingCopy {
    pub fn new(program: &Program, sources: &[Source]) -> io::Result<Self> {
        let root = tempfile::Builder::new().prefix("pitfalls-fix-").tempdir()?;
        let copy_of = |path: &Path| Ok(under(root.path(), &path::absolute(path)?).display().to_string());
        let names = sources.iter().map(|source| copy_of(source.name.as_ref())).collect::<io::Result<Vec<_>>>()?;
        // Objects and libraries are linked from where they are.
        let moved = |name: &String| {
            sources.iter().position(|source| source.name == *name).map_or(name, |file| &names[file]).clone()
        };
        let folders = program.include_folders().into_iter().map(|folder| Ok(format!("-I{}", copy_of(&folder)?)));
        let program = Program {
            sources: program.sources.iter().map(moved).collect(),
            flags: folders.chain(program.flags.iter().cloned().map(Ok)).collect::<io::Result<_>>()?,
            arguments: program.arguments.clone(),
        };
        Ok(Self { root, program, names })
    }

    /// Makes the copy hold this version of the sources.
    pub fn fill(&self, sources: &[Source]) -> io::Result<()> {
        self.names.iter().zip(sources).try_for_each(|(name, source)| {
            fs::create_dir_all(Path::new(name).parent().unwrap_or(self.root.path()))?;
            fs::write(name, source.bytes())
        })
    }
}

/// `absolute` with `root` in place of `/`. No `..` leads out of `root`.
fn under(root: &Path, absolute: &Path) -> PathBuf {
    let mut parts = Vec::new();
    for part in absolute.components() {
        match part {
            Component::Normal(name) => parts.push(name),
            Component::ParentDir => _ = parts.pop(),
            _ => {}
        }
    }
    root.join(PathBuf::from_iter(parts))
}
