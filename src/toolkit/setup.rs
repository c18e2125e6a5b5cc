//! Installs NVIDIA's compiler from NVIDIA's own wheels.

use std::fs::{self, File};
use std::io;
use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};

use super::{CACHE_VARIABLE, Toolkit, cache_folder};

/// Pinned, because a driver loads no PTX newer than itself.
const WHEELS: &str = "cuda-toolkit[nvcc,cudart,cccl,crt,nvvm,profiler,curand]==13.0.*";

/// The folder, in the cache, that the wheels are unpacked into.
const FOLDER: &str = "cuda-13.0";

/// Where the wheels put the toolkit.
const ROOT: &str = "nvidia/cu13";

/// Why the compiler could not be installed.
#[derive(Debug, thiserror::Error)]
pub enum SetupError {
    /// There is nowhere to put it.
    #[error("there is no home folder to install into; set {CACHE_VARIABLE} to a folder")]
    NoHome,
    /// The cache cannot be written.
    #[error("cannot write to {}: {source}; set {CACHE_VARIABLE} to a folder that you can write to", .folder.display())]
    Unwritable {
        /// The cache.
        folder: PathBuf,
        /// What the system said.
        source: io::Error,
    },
    /// The wheels are fetched by pip.
    #[error("Python with pip is needed to fetch NVIDIA's wheels (on Debian and Ubuntu: `apt install python3-pip`)")]
    NoPip,
    /// pip has already said why.
    #[error("pip could not install `{WHEELS}`; its own message is above")]
    Pip,
    /// The wheels exist for Linux and Windows alone.
    #[error("NVIDIA's wheels hold no compiler for this system")]
    NoCompiler,
}

/// The toolkit's folder, if it has been installed.
pub(super) fn root() -> Option<PathBuf> {
    Some(cache_folder()?.join(FOLDER).join(ROOT))
}

/// Installs the compiler into the cache, unless it is there. Calls `fetching` before a download,
/// whose progress goes to standard error.
pub fn install(fetching: impl FnOnce(&Path)) -> Result<Toolkit, SetupError> {
    let cache = cache_folder().ok_or(SetupError::NoHome)?;
    let (folder, partial) = (cache.join(FOLDER), cache.join(format!("{FOLDER}.partial")));
    let installed = || Toolkit::under(&folder.join(ROOT)).ok_or(SetupError::NoCompiler);
    if let Ok(toolkit) = installed() {
        return Ok(toolkit);
    }
    let unwritable = |source| SetupError::Unwritable { folder: cache.clone(), source };
    let _only_installer = lock(&cache).map_err(unwritable)?;
    if installed().is_err() {
        let python = python_with_pip().ok_or(SetupError::NoPip)?;
        fetching(&folder);
        // An interrupted install, or a damaged one, is started afresh.
        for stale in [&partial, &folder].into_iter().filter(|stale| stale.exists()) {
            fs::remove_dir_all(stale).map_err(unwritable)?;
        }
        let mut pip = Command::new(python);
        pip.args(["-m", "pip", "install", "--disable-pip-version-check", "--only-binary=:all:", "--target"]);
        if !pip.arg(&partial).arg(WHEELS).stdout(io::stderr()).status().is_ok_and(|status| status.success()) {
            fs::remove_dir_all(&partial).ok();
            return Err(SetupError::Pip);
        }
        // nvcc links against `lib64`, which the wheels call `lib`.
        #[cfg(target_os = "linux")]
        std::os::unix::fs::symlink("lib", partial.join(ROOT).join("lib64")).ok();
        fs::rename(&partial, &folder).map_err(unwritable)?;
    }
    installed()
}

fn lock(cache: &Path) -> io::Result<File> {
    fs::create_dir_all(cache)?;
    let file = File::create(cache.join("setup.lock"))?;
    file.lock()?;
    Ok(file)
}

fn python_with_pip() -> Option<&'static str> {
    ["python3", "python", "py"].into_iter().find(|python| {
        let mut probe = Command::new(python);
        probe.args(["-m", "pip", "--version"]).stdout(Stdio::null()).stderr(Stdio::null());
        probe.status().is_ok_and(|status| status.success())
    })
}
