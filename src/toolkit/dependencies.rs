//! All that a build's result depends on in the file system, so that it can be reused without a compiler.
//!
//! A build depends on the files that it read, and also on those that it looked for in vain: a header
//! or a library that appears earlier in a search path changes the result. Both kinds are paths, each
//! with what was found there. Nine in ten are of the second kind, and most of those are vouched for by
//! the date of their folder.

use std::collections::BTreeSet;
use std::fs::{self, Metadata};
use std::io;
use std::path::{Path, PathBuf};
use std::time::{Duration, SystemTime};

use rustc_hash::FxHashMap;
use serde::{Deserialize, Serialize};

use super::headers::{self, Preprocessing};

/// The age from which a folder's next change is sure to give it another date, however coarse those are.
const SETTLED: Duration = Duration::from_secs(3);

/// What a build found at a path.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
enum PathState {
    Nothing,
    Folder,
    /// A file that was not read.
    File,
    /// A file that was read, or a folder that vouches for names: its length, and when it last changed.
    Read(u64, SystemTime),
    /// A file that was read, by the hash of its content, so that saving it unchanged costs no build.
    Content(String),
}

/// The paths that a build read or looked for.
#[derive(Debug, Default, Serialize, Deserialize)]
pub struct Dependencies {
    paths: FxHashMap<PathBuf, PathState>,
    absences: Vec<Absences>,
}

/// The names that a folder lacked. It still lacks them if it has not changed.
#[derive(Debug, Serialize, Deserialize)]
struct Absences {
    folder: PathBuf,
    stamp: PathState,
    /// With a slash between them.
    names: String,
}

impl Absences {
    fn remain(&self) -> bool {
        stamp(&self.folder).is_ok_and(|now| now == self.stamp)
            || self.names.split('/').all(|name| kind(&self.folder.join(name)) == PathState::Nothing)
    }
}

impl Dependencies {
    /// Whether every path still holds what the build found there.
    pub fn are_unchanged(&self) -> bool {
        let is_unchanged = |(path, found): (&PathBuf, &PathState)| match found {
            PathState::Read(..) => stamp(path).is_ok_and(|now| now == *found),
            PathState::Content(_) => content(path).is_ok_and(|now| now == *found),
            PathState::Nothing | PathState::Folder | PathState::File => kind(path) == *found,
        };
        self.paths.iter().all(is_unchanged) && self.absences.iter().all(Absences::remain)
    }

    /// Lets each folder under these `roots` vouch for what it lacks. Their file systems must give a folder a
    /// new date when it gains a name, as a shared drive with a user's files may not.
    pub fn group_absences(&mut self, roots: &[&Path], now: SystemTime) {
        let mut by_folder = FxHashMap::<_, Vec<_>>::default();
        for (path, _) in self.paths.iter().filter(|(_, found)| **found == PathState::Nothing) {
            if let Some((folder, name)) = path.parent().zip(path.file_name().and_then(|name| name.to_str())) {
                by_folder.entry(folder.to_owned()).or_default().push(name.to_owned());
            }
        }
        by_folder.retain(|folder, _| roots.iter().any(|root| folder.starts_with(root)));
        for (folder, mut names) in by_folder {
            let Ok(stamp @ PathState::Read(_, changed)) = stamp(&folder) else { continue };
            // A name may have come since the build looked, and a broken link can be mended from elsewhere.
            names.retain(|name| {
                folder.join(name).symlink_metadata().is_err_and(|e| e.kind() == io::ErrorKind::NotFound)
            });
            if changed + SETTLED < now && !names.is_empty() {
                names.iter().for_each(|name| _ = self.paths.remove(&folder.join(name)));
                self.absences.push(Absences { folder, stamp, names: names.join("/") });
            }
        }
    }

    /// Whether a file has been saved since `start`, so that the build may have seen another version of it.
    pub fn changed_since(&self, start: SystemTime) -> bool {
        let mut files = self.paths.iter().filter(|(_, found)| !matches!(found, PathState::Nothing | PathState::Folder));
        files.any(|(path, _)| {
            let changed = fs::metadata(path).and_then(|file| last_change(&file));
            changed.map_or(true, |changed| (start..SystemTime::now()).contains(&changed))
        })
    }

    /// Adds a file that the build read.
    pub fn read(&mut self, file: &Path) -> io::Result<()> {
        self.paths.insert(file.into(), stamp(file)?);
        Ok(())
    }

    /// Compares this file by its content from now on, however the build spelt its name.
    pub fn edited_by_hand(&mut self, file: &Path) -> io::Result<()> {
        let (stamp, content) = (stamp(file)?, content(file)?);
        let is_it = |(path, found): &(&PathBuf, &mut PathState)| {
            **found == stamp && same_file::is_same_file(path, file).unwrap_or(false)
        };
        self.paths.iter_mut().filter(is_it).for_each(|(_, found)| *found = content.clone());
        Ok(())
    }

    /// Adds a path that the build may have tried. A missing folder stands for all that would be in it.
    pub fn looked_for(&mut self, path: &Path) {
        let mut so_far = PathBuf::new();
        for part in path.components() {
            so_far.push(part);
            if *self.paths.entry(so_far.clone()).or_insert_with_key(|path| kind(path)) != PathState::Folder {
                break;
            }
        }
    }

    /// Leaves out the build's own temporary files.
    pub fn forget(&mut self, folder: &Path) {
        self.paths.retain(|path, _| !path.starts_with(folder));
    }

    /// Adds those of another step of the build.
    pub fn merge(&mut self, other: Self) {
        self.absences.extend(other.absences);
        for (path, found) in other.paths {
            if !matches!(self.paths.get(&path), Some(PathState::Read(..) | PathState::Content(_))) {
                self.paths.insert(path, found);
            }
        }
    }

    /// Those of a source's preprocessing.
    pub fn of_source(Preprocessing { flags, here, files, folders, programs }: &Preprocessing) -> io::Result<Self> {
        let mut this = Self::default();
        let mut names: BTreeSet<_> = flags.iter().flat_map(|flag| headers::quoted(flag.as_bytes())).collect();
        for file in files {
            this.read(file)?;
            for name in headers::named_in(&fs::read(file)?) {
                this.looked_for(&file.with_file_name(&name));
                names.insert(name);
            }
        }
        for name in &names {
            folders.iter().chain([here]).for_each(|folder| this.looked_for(&folder.join(name)));
        }
        // A header that no file spells out was named by a flag, or by a macro that any file may have used.
        let spelt: BTreeSet<_> = names.iter().filter_map(|name| name.file_name()).collect();
        let homes: BTreeSet<_> = files.iter().filter_map(|file| file.parent()).collect();
        for file in files.iter().filter(|file| file.file_name().is_some_and(|name| !spelt.contains(name))) {
            for name in folders.iter().filter_map(|folder| file.strip_prefix(folder).ok()) {
                let tried = folders.iter().chain([here]).map(PathBuf::as_path).chain(homes.iter().copied());
                tried.for_each(|folder| this.looked_for(&folder.join(name)));
            }
        }
        programs.iter().try_for_each(|program| this.read(program))?;
        Ok(this)
    }

    /// Those of a link, from what GNU ld prints with `--verbose`.
    pub fn of_link(log: &str) -> io::Result<Self> {
        let mut this = Self::default();
        for line in log.lines() {
            match line.strip_prefix("attempt to open ").and_then(|attempt| attempt.rsplit_once(' ')) {
                Some((path, "succeeded")) => this.read(Path::new(path))?,
                Some((path, _)) => this.looked_for(Path::new(path)),
                // Given twice, the flag also lists the members of thin archives, which are files of their own.
                None if Path::new(line).is_file() => this.read(Path::new(line))?,
                None => {}
            }
        }
        let lists_attempts = log.contains("attempt to open ");
        lists_attempts.then_some(this).ok_or_else(|| io::Error::other("the linker does not say where it looks"))
    }
}

fn kind(path: &Path) -> PathState {
    fs::metadata(path)
        .map_or(PathState::Nothing, |found| if found.is_dir() { PathState::Folder } else { PathState::File })
}

fn stamp(path: &Path) -> io::Result<PathState> {
    let file = fs::metadata(path)?;
    Ok(PathState::Read(file.len(), last_change(&file)?))
}

fn content(path: &Path) -> io::Result<PathState> {
    Ok(PathState::Content(blake3::hash(&fs::read(path)?).to_string()))
}

/// The time of the last change of status, which `cp -p` and `tar` cannot set back.
#[cfg(unix)]
fn last_change(file: &Metadata) -> io::Result<SystemTime> {
    use std::os::unix::fs::MetadataExt;
    let seconds = file.ctime().try_into().map_err(io::Error::other)?;
    Ok(SystemTime::UNIX_EPOCH + std::time::Duration::new(seconds, file.ctime_nsec() as u32))
}

#[cfg(not(unix))]
fn last_change(file: &Metadata) -> io::Result<SystemTime> {
    file.modified()
}

#[cfg(all(test, unix))]
mod tests {
    use super::*;

    #[test]
    fn a_folder_vouches_only_for_the_names_that_it_lacks() {
        let root = tempfile::tempdir().unwrap();
        let [folder, target] = ["include", "target.h"].map(|name| root.path().join(name));
        fs::create_dir(&folder).unwrap();
        std::os::unix::fs::symlink(&target, folder.join("link.h")).unwrap();
        let looked_up = |age| {
            let mut all = Dependencies::default();
            ["a.h", "sub/b.h", "link.h"].iter().for_each(|name| all.looked_for(&folder.join(name)));
            all.group_absences(&[&folder], SystemTime::now() + age);
            all
        };
        assert!(looked_up(Duration::ZERO).absences.is_empty());
        let all = looked_up(2 * SETTLED);
        assert_eq!(all.absences[0].names.split('/').collect::<BTreeSet<_>>(), ["a.h", "sub"].into());
        let date = || stamp(&folder).unwrap();
        while date() == all.absences[0].stamp {
            tempfile::tempdir_in(&folder).unwrap();
        }
        for new in [folder.join("a.h"), target] {
            assert!(all.are_unchanged());
            fs::write(&new, "").unwrap();
            assert!(!all.are_unchanged());
            fs::remove_file(new).unwrap();
        }
    }
}
