//! Turns a user's sources into a shared object that imports the CUDA runtime.

mod cache;
mod cell;
pub mod flags;
mod hints;
mod inputs;
mod nvcc;
mod steps;
mod user_files;

use std::io;
use std::path::{Path, PathBuf};
use std::time::SystemTime;

use serde::{Deserialize, Serialize};

use super::Program;
use super::source::source_text;
use crate::evidence::Image;
use crate::toolkit::compatibility::Cures;
use crate::toolkit::{Dependencies, Toolkit, headers};
use cache::CacheSlot;
pub use cell::without_magic;
use flags::Flags;
use inputs::Input;
pub(super) use nvcc::{SEPARATE_STACK_SLOTS, separate_stack_slots};

/// A program that is ready to load.
pub struct Built {
    pub object: PathBuf,
    /// If there are foreign functions: an object that defines them, for where NVIDIA's are not to be had.
    pub stubs: Option<PathBuf>,
    pub manifest: Manifest,
}

/// What is known of a build beside its objects.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct Manifest {
    /// The user's sources as typed, and then their headers.
    pub files: Vec<String>,
    /// What the compiler said.
    pub warnings: String,
    /// NVIDIA's functions that the program imports and this executable lacks.
    pub foreign: Vec<String>,
    /// The virtual architectures, such as `compute_90`, whose PTX the object holds for our use alone.
    pub added_ptx: Vec<String>,
    /// For each file with kernels, the forms in which the user's own build would hold them.
    pub images: Vec<Vec<Image>>,
    /// The limit that `-maxrregcount` sets.
    pub most_registers: Option<u32>,
    /// The compiler's version, as `cudaRuntimeGetVersion` gives it.
    pub runtime_version: u32,
}

/// Why a program could not be built.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct Failure {
    /// The cause, in one line.
    pub summary: String,
    /// What the compiler said, if it ran.
    pub output: String,
    /// Likely cures.
    pub hints: Vec<String>,
    /// The user's files that the build read before it failed.
    pub files: Vec<String>,
}

impl Failure {
    /// For a build that failed, and said this.
    pub(super) fn of_output(output: String) -> Self {
        let is_cause = |line: &&str| {
            ["error", "fatal", "cannot find", "multiple definition"].iter().any(|word| line.contains(word))
        };
        let cause = output
            .lines()
            .find(is_cause)
            .or(output.lines().find(|line| line.contains(": ")))
            .or(output.lines().next())
            .unwrap_or("it gave no reason");
        Self { summary: format!("the build failed: {}", cause.trim()), output, ..Self::default() }
    }

    pub(super) fn new(summary: impl Into<String>) -> Self {
        Self { summary: summary.into(), ..Self::default() }
    }
}

impl From<io::Error> for Failure {
    fn from(error: io::Error) -> Self {
        Self::new(format!("cannot build in {}: {}", std::env::temp_dir().display(), error.kind()))
    }
}

impl Program {
    /// The folders in which its flags have the compiler look for headers.
    pub fn include_folders(&self) -> Vec<PathBuf> {
        Flags::new(&self.flags, &[], 0).unwrap_or_default().include_folders()
    }

    /// The user's files that building and running it may read, as far as that shows without a compiler.
    pub fn inputs(&self) -> Vec<PathBuf> {
        let flags = Flags::new(&self.flags, &[], 0).unwrap_or_default();
        let sources = self.sources.iter().map(PathBuf::from).chain(flags.named_files());
        let arguments = self.arguments.iter().flat_map(|word| {
            let value = word.to_str().and_then(|word| word.split_once('=')).map(|(_, value)| value.into());
            [word.into()].into_iter().chain(value)
        });
        let built_from = headers::reachable(sources, &flags.include_folders()).into_iter();
        built_from.chain(flags.library_files()).chain(flags.options_files).chain(arguments).collect()
    }
}

/// Takes the program from the cache, or else builds it in `scratch` and caches it if that can be done.
/// `device` is the architecture that is expected to run it. `meanwhile` runs beside the compiler, if that is needed.
pub fn build(
    program: &Program,
    toolkit: &Toolkit,
    device: u32,
    scratch: io::Result<&Path>,
    meanwhile: impl FnOnce() + Send,
) -> Result<Built, Failure> {
    let started = SystemTime::now();
    let inputs = Input::read_all(&program.sources)?;
    let flags = Flags::new(&program.flags, &toolkit.library_folders(), device)?;
    let slot = CacheSlot::of(&inputs, &flags, toolkit, started);
    if let Some(built) = slot.as_ref().and_then(CacheSlot::fetch) {
        return Ok(built);
    }
    let claim = slot.as_ref().and_then(CacheSlot::claim);
    // Whoever held the claim before may have been building the same program.
    if let Some(built) = slot.as_ref().and_then(CacheSlot::fetch) {
        return Ok(built);
    }
    let (built, dependencies) = std::thread::scope(|scope| {
        scope.spawn(meanwhile);
        build_for_any_cuda(&inputs, flags, toolkit, scratch?, claim.is_some())
    })?;
    if let Some((claim, dependencies)) = claim.zip(dependencies.ok()) {
        claim.store(&built, dependencies).ok();
    }
    Ok(built)
}

/// Builds the program as it is, and if it uses what CUDA 13 has removed, again with that put back.
fn build_for_any_cuda(
    inputs: &[Input],
    mut flags: Flags,
    toolkit: &Toolkit,
    scratch: &Path,
    is_for_cache: bool,
) -> Result<(Built, io::Result<Dependencies>), Failure> {
    let (mut cures, headers) = (Cures::default(), scratch.join("compatibility"));
    loop {
        let failure = match nvcc::build(inputs, &flags, toolkit, scratch, is_for_cache) {
            Ok((mut built, dependencies)) => {
                built.manifest.warnings.push_str(&cures.notes);
                return Ok((built, dependencies));
            }
            Err(failure) => failure,
        };
        let sources = || failure.files.iter().filter_map(source_text).collect();
        let added = cures.next(&failure.output, &mut flags.common, sources, &headers)?;
        flags.macros.extend(added.ok_or(failure)?);
    }
}
