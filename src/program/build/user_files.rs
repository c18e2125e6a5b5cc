//! Which of the files that a build has read are the user's own.

use std::collections::BTreeSet;
use std::fs;
use std::path::{Component, Path, PathBuf};

use super::inputs::{Input, Language};

/// The sources, and the headers that are neither the system's (which are left out already) nor the toolkit's.
pub fn user_files(inputs: &[Input], headers: Vec<String>, scratch: &Path) -> Vec<String> {
    let read: Vec<_> = headers.into_iter().map(tidied).collect();
    let runtime_header = read.iter().map(Path::new).find(|file| file.ends_with("crt/host_defines.h"));
    let toolkit = runtime_header.and_then(|header| header.ancestors().nth(2)?.canonicalize().ok());
    let not_theirs: Vec<_> = toolkit.into_iter().chain(scratch.canonicalize()).collect();
    let sources = inputs.iter().filter(|input| input.language != Language::Compiled).map(|input| &input.name);
    let mut seen = BTreeSet::new();
    let mut is_new_and_theirs = |file: &&String| {
        fs::canonicalize(file)
            .is_ok_and(|real| !not_theirs.iter().any(|folder| real.starts_with(folder)) && seen.insert(real))
    };
    sources.chain(&read).filter(|file| is_new_and_theirs(file)).cloned().collect()
}

/// `src/../util.h` as `util.h`, unless a link makes that another file.
fn tidied(file: String) -> String {
    let mut short = PathBuf::new();
    for part in Path::new(&file).components().filter(|part| *part != Component::CurDir) {
        if part == Component::ParentDir && short.file_name().is_some() {
            short.pop();
        } else {
            short.push(part);
        }
    }
    if short.canonicalize().ok() == fs::canonicalize(&file).ok() { short.display().to_string() } else { file }
}
