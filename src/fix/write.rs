//! Puts a patch into the user's files, whole or not at all.

use std::fs;
use std::io::{self, ErrorKind, Write};
use std::path::{Path, PathBuf};

use tempfile::NamedTempFile;

use super::diff::changed;
use super::source::Source;
use crate::atomic_file;

/// Why no file was changed.
#[derive(Debug, thiserror::Error)]
pub enum WriteError {
    #[error("{0} changed while the patch was being tested, so nothing was written; run the command again")]
    Changed(String),
    #[error("cannot write {0}, so nothing was written: {kind}", kind = .1.kind())]
    Refused(String, io::Error),
}

/// Replaces the files that differ. The patch was tested with all of `old`, so none of them may have changed.
pub fn write(old: &[Source], new: &[Source]) -> Result<(), WriteError> {
    let mut drafts = Vec::new();
    for (old, new) in changed(old, new) {
        let both = fs::canonicalize(&old.name).and_then(|path| Ok((draft(&path, old)?, draft(&path, new)?, path)));
        drafts.push((&old.name, both.map_err(|error| WriteError::Refused(old.name.clone(), error))?));
    }
    if let Some(source) = old.iter().find(|source| fs::read(&source.name).ok() != Some(source.bytes())) {
        return Err(WriteError::Changed(source.name.clone()));
    }
    let mut replaced: Vec<(NamedTempFile, PathBuf)> = Vec::new();
    for (name, (backup, patched, path)) in drafts {
        if let Err(refusal) = patched.persist(&path) {
            replaced.into_iter().for_each(|(backup, path)| _ = backup.persist(path));
            return Err(WriteError::Refused(name.clone(), refusal.error));
        }
        replaced.push((backup, path));
    }
    Ok(())
}

/// A file beside `path` and with its permissions, ready to be renamed over it.
fn draft(path: &Path, source: &Source) -> io::Result<NamedTempFile> {
    let permissions = fs::metadata(path)?.permissions();
    if permissions.readonly() {
        return Err(ErrorKind::PermissionDenied.into());
    }
    let mut draft = atomic_file::draft(path)?;
    draft.as_file().set_permissions(permissions)?;
    draft.write_all(&source.bytes())?;
    Ok(draft)
}

#[cfg(test)]
mod tests {
    use std::os::unix::fs::{PermissionsExt, symlink};

    use super::*;

    fn versions(paths: &[PathBuf]) -> [Vec<Source>; 2] {
        paths.iter().for_each(|path| fs::write(path, "old").unwrap());
        ["old", "new"].map(|text| paths.iter().map(|path| Source::new(path.to_str().unwrap(), text.into())).collect())
    }

    #[test]
    fn links_and_permissions_are_kept() {
        let folder = tempfile::tempdir().unwrap();
        let [link, real] = ["link.cu", "real.cu"].map(|name| folder.path().join(name));
        symlink(&real, &link).unwrap();
        let [old, new] = versions(std::slice::from_ref(&link));
        fs::set_permissions(&real, PermissionsExt::from_mode(0o751)).unwrap();
        write(&old, &new).unwrap();
        assert!(link.is_symlink());
        assert_eq!(fs::read(&real).unwrap(), b"new");
        assert_eq!(fs::metadata(&real).unwrap().permissions().mode() & 0o777, 0o751);
        assert_eq!(fs::read_dir(&folder).unwrap().count(), 2);
    }

    #[test]
    fn one_file_that_changed_or_is_read_only_keeps_all_as_they_are() {
        let folder = tempfile::tempdir().unwrap();
        let paths = ["a.cu", "b.cu"].map(|name| folder.path().join(name));
        let [old, new] = versions(&paths);
        fs::write(&paths[1], "saved meanwhile").unwrap();
        assert!(matches!(write(&old, &new), Err(WriteError::Changed(name)) if name.ends_with("b.cu")));
        fs::write(&paths[1], "old").unwrap();
        fs::set_permissions(&paths[1], PermissionsExt::from_mode(0o444)).unwrap();
        assert!(matches!(write(&old, &new), Err(WriteError::Refused(..))));
        assert_eq!(paths.map(|path| fs::read(path).unwrap()), [b"old"; 2]);
        assert_eq!(fs::read_dir(&folder).unwrap().count(), 2);
    }
}
