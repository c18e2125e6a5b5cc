//! Keeps builds, so that an unchanged program starts no compiler.
//!
//! An entry is named after all that is known before a build. It lists the build's [`Dependencies`],
//! and names its objects by their content. Files appear by renaming and are verified when they are
//! used, so that neither another process nor damage can do worse than force a rebuild.

use std::fs::{self, File};
use std::path::{Path, PathBuf};
use std::time::SystemTime;
use std::{cmp, env, io};

use serde::{Deserialize, Serialize};

use super::flags::Flags;
use super::inputs::Input;
use super::{Built, Manifest, nvcc};
use crate::atomic_file;
use crate::toolkit::{self, Dependencies, Toolkit};

/// The bytes of builds that are kept. Those that were used longest ago go first.
const CAPACITY: u64 = 512 << 20;

#[derive(Serialize, Deserialize)]
struct CacheEntry {
    manifest: Manifest,
    dependencies: Dependencies,
    object: String,
    stubs: Option<String>,
}

/// The place of one build in the cache.
pub struct CacheSlot {
    folder: PathBuf,
    key: String,
    /// When the inputs were hashed.
    since: SystemTime,
}

/// The right to fill a slot. Others who want the same build wait for it.
pub struct Claim<'a> {
    slot: &'a CacheSlot,
    _lock: File,
}

impl CacheSlot {
    pub fn of(inputs: &[Input], flags: &Flags, toolkit: &Toolkit, since: SystemTime) -> Option<Self> {
        let recipe = (
            env!("CARGO_PKG_VERSION"),
            nvcc::WARN,
            nvcc::COMPILE,
            nvcc::SEPARATE_STACK_SLOTS,
            nvcc::DEVICE_LINK,
            nvcc::LINK,
            toolkit::compatibility::HEADERS,
        );
        let surroundings = (env::current_dir().ok()?, toolkit.fingerprint());
        let sources: Vec<_> = inputs.iter().map(|input| (&input.name, input.content)).collect();
        let key = hash(format!("{:?}", (recipe, surroundings, sources, flags)).as_bytes());
        Some(Self { folder: toolkit::cache_folder()?.join("builds"), key, since })
    }

    fn path(&self, extension: &str) -> PathBuf {
        self.folder.join(&self.key).with_extension(extension)
    }

    pub fn fetch(&self) -> Option<Built> {
        let entry: CacheEntry = serde_json::from_slice(&fs::read(self.path("json")).ok()?).ok()?;
        if !entry.dependencies.are_unchanged() {
            return None;
        }
        let intact = |content: &String| Some(self.folder.join(content)).filter(|file| holds(file, content));
        let object = intact(&entry.object)?;
        let stubs = match &entry.stubs {
            Some(content) => Some(intact(content)?),
            None => None,
        };
        for used in [&self.path("json"), &object].into_iter().chain(&stubs) {
            File::open(used).and_then(|file| file.set_modified(SystemTime::now())).ok();
        }
        Some(Built { object, stubs, manifest: entry.manifest })
    }

    /// `None` if the cache cannot be written.
    pub fn claim(&self) -> Option<Claim<'_>> {
        fs::create_dir_all(&self.folder).ok()?;
        let lock = File::create(self.path("lock")).ok()?;
        lock.lock().ok()?;
        Some(Claim { slot: self, _lock: lock })
    }
}

impl Claim<'_> {
    pub fn store(self, built: &Built, dependencies: Dependencies) -> io::Result<()> {
        let CacheSlot { folder, since, .. } = self.slot;
        if dependencies.changed_since(*since) {
            return Err(io::Error::other("a file was saved during the build"));
        }
        let keep = |object: &PathBuf| {
            let bytes = fs::read(object)?;
            let content = hash(&bytes);
            atomic_file::write(&folder.join(&content), &bytes).map(|()| content)
        };
        let (object, stubs) = (keep(&built.object)?, built.stubs.as_ref().map(keep).transpose()?);
        let entry = CacheEntry { manifest: built.manifest.clone(), dependencies, object, stubs };
        atomic_file::write(&self.slot.path("json"), &serde_json::to_vec(&entry)?)?;
        trim(folder, CAPACITY)
    }
}

impl Drop for Claim<'_> {
    /// One who has already opened the lock may now build beside a newcomer, which only wastes time.
    fn drop(&mut self) {
        fs::remove_file(self.slot.path("lock")).ok();
    }
}

fn hash(bytes: &[u8]) -> String {
    blake3::hash(bytes).to_string()
}

fn holds(file: &Path, content: &str) -> bool {
    fs::read(file).is_ok_and(|bytes| hash(&bytes) == content)
}

fn trim(folder: &Path, capacity: u64) -> io::Result<()> {
    let mut files: Vec<_> =
        fs::read_dir(folder)?.flatten().filter_map(|file| Some((file.metadata().ok()?, file.path()))).collect();
    files.sort_by_key(|(facts, _)| cmp::Reverse(facts.modified().ok()));
    let mut kept = 0;
    for (facts, path) in files {
        kept += facts.len();
        if kept > capacity {
            fs::remove_file(path).ok();
        }
    }
    Ok(())
}

#[cfg(test)]
mod tests {
    use std::time::Duration;

    use super::*;

    #[test]
    fn the_files_used_longest_ago_go_first() {
        let folder = tempfile::tempdir().unwrap();
        let files = ["newest", "middle", "oldest"].map(|name| folder.path().join(name));
        for (age, file) in (0..).zip(&files) {
            fs::write(file, [0; 100]).unwrap();
            let file = File::options().write(true).open(file).unwrap();
            file.set_modified(SystemTime::now() - Duration::from_secs(60 * age)).unwrap();
        }
        trim(folder.path(), 250).unwrap();
        assert_eq!(files.map(|file| file.exists()), [true, true, false]);
    }
}
