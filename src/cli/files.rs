//! Puts files into a user's folder, for `export` and `new`.

use std::fs::{self, File};
use std::io::Write;
use std::path::Path;
use std::process::ExitCode;

use super::output::{self, Error};
use crate::report::printable;

/// Writes each name and text. Without `force`, it writes none of them if any is there already.
pub(super) fn write(folder: &Path, files: &[(String, String)], force: bool) -> Result<(), Error> {
    let mut paths = files.iter().map(|(name, _)| folder.join(name));
    if let Some(existing) = paths.find(|path| !force && path.symlink_metadata().is_ok()) {
        return Err(Error::Exists(existing));
    }
    fs::create_dir_all(folder).map_err(|error| Error::File(folder.into(), error))?;
    files.iter().try_for_each(|(name, text)| {
        let path = folder.join(name);
        let file = if force { File::create(&path) } else { File::create_new(&path) };
        file.and_then(|mut file| file.write_all(text.as_bytes())).map_err(|error| Error::File(path, error))
    })
}

/// Says what was written, and suggests `command` for the first of it.
pub(super) fn announce(folder: &Path, files: &[(String, String)], command: &str) -> Result<ExitCode, super::Error> {
    let paths: Vec<_> = files.iter().map(|(name, _)| folder.join(name).display().to_string()).collect();
    // A path that starts with a dash would be taken for an option.
    let first = if paths[0].starts_with('-') { format!("./{}", paths[0]) } else { paths[0].clone() };
    output::print(|out| {
        paths.iter().try_for_each(|path| writeln!(out, "Wrote {}", printable(path)))?;
        writeln!(out, "Next: {command}{}", printable(&shlex::try_quote(&first).unwrap_or_default()))
    })?;
    Ok(ExitCode::SUCCESS)
}
