//! The user's own files, and the names by which they know them.

use std::cell::RefCell;
use std::fs;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use rustc_hash::FxHashMap;

use crate::evidence::Location;

/// The text of a source file, with no byte order mark and no carriage returns.
pub fn source_text(path: impl AsRef<Path>) -> Option<String> {
    let bytes = fs::read(path).ok()?;
    Some(String::from_utf8_lossy(&bytes).trim_start_matches('\u{feff}').replace("\r\n", "\n").replace('\r', "\n"))
}

/// Tells the user's files from the toolkit's and the system's.
pub struct UserFiles {
    /// The name to show for each real path.
    names: FxHashMap<PathBuf, Arc<str>>,
    /// The answer for each spelling that a compiler has used.
    seen: RefCell<FxHashMap<String, Option<Arc<str>>>>,
    /// The real path of each name, since the program may change its working folder.
    paths: FxHashMap<Arc<str>, PathBuf>,
}

impl UserFiles {
    /// `files` are relative to the current folder. Of two names for one file, the first is used.
    pub fn new(files: &[String]) -> Self {
        let pairs = files.iter().rev().filter_map(|file| Some((fs::canonicalize(file).ok()?, Arc::from(&**file))));
        let names: FxHashMap<PathBuf, Arc<str>> = pairs.collect();
        let paths = names.iter().map(|(path, name)| (Arc::clone(name), path.clone())).collect();
        Self { names, seen: RefCell::default(), paths }
    }

    /// The user's name for a line that a compiler names, or `None` if it is not theirs.
    pub fn locate(&self, path: &str, line: u32) -> Option<Location> {
        let mut seen = self.seen.borrow_mut();
        if !seen.contains_key(path) {
            seen.insert(path.into(), fs::canonicalize(path).ok().and_then(|real| self.names.get(&real).cloned()));
        }
        Some(Location { file: seen[path].clone()?, line }).filter(|_| line > 0)
    }

    /// The text of the file that a location names.
    pub fn text(&self, file: &str) -> Option<String> {
        source_text(self.paths.get(file)?)
    }
}
