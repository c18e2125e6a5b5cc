//! Writes files that appear whole or not at all.

use std::fs::File;
use std::io::{self, Write};
use std::path::Path;

use tempfile::NamedTempFile;

/// An empty file beside `path`, to be filled and renamed over it. It has the permissions of any new file, and is
/// removed if it is dropped.
pub fn draft(path: &Path) -> io::Result<NamedTempFile> {
    tempfile::Builder::new().make_in(path.parent().unwrap_or(path), |draft| File::create_new(draft))
}

/// Makes or replaces the file.
pub fn write(path: &Path, bytes: &[u8]) -> io::Result<()> {
    let mut draft = draft(path)?;
    draft.write_all(bytes)?;
    draft.persist(path)?;
    Ok(())
}
