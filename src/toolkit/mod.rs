//! NVIDIA's compiler and libraries: where they are, and how to install them.

pub mod compatibility;
mod dependencies;
pub mod headers;
mod inventory;
mod setup;
mod version;

use std::env;
use std::path::{Path, PathBuf};
use std::process::Command;

use etcetera::BaseStrategy;

pub use dependencies::Dependencies;
pub use inventory::{Compiler, Gpu, Inventory, Misfit, RuntimeLibrary, host_compiler};
pub use setup::{SetupError, install};
pub use version::Version;

/// Names the nvcc to use, ahead of every other.
const NVCC_VARIABLE: &str = "PITFALLS_NVCC";

/// Names the folder for builds and for the compiler that `setup` installs.
const CACHE_VARIABLE: &str = "PITFALLS_CACHE";

/// The variables that change what nvcc, the host compiler or the linker make, besides [`headers::PATH_VARIABLES`].
const BUILD_VARIABLES: &str = "PATH NVCC_PREPEND_FLAGS NVCC_APPEND_FLAGS NVCC_CCBIN INCLUDES SYSTEM_INCLUDES LIBRARIES \
    CUDAFE_FLAGS PTXAS_FLAGS LIBRARY_PATH COMPILER_PATH GCC_EXEC_PREFIX SOURCE_DATE_EPOCH";

/// Why there is no compiler.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
pub enum NoCompiler {
    /// None was named, and none is in the usual places.
    #[error("nvcc was not found; run `pitfalls setup` to install it, or put your own on PATH")]
    Absent,
    /// The one that was named cannot be run.
    #[error("{NVCC_VARIABLE} is `{}`, which is not a program", .0.display())]
    Misnamed(PathBuf),
    /// The one that was found does not answer as nvcc does.
    #[error("`{} --version` does not work", .0.display())]
    Broken(PathBuf),
}

/// An installed CUDA toolkit.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Toolkit {
    /// The compiler, as an absolute path.
    pub nvcc: PathBuf,
}

impl Toolkit {
    /// Looks at `PITFALLS_NVCC`, `PATH`, `CUDA_HOME`, `CUDA_PATH`, `/usr/local/cuda` and the folder
    /// of [`install`], in that order. Starts no process.
    pub fn find() -> Result<Self, NoCompiler> {
        if let Some(named) = variable(NVCC_VARIABLE) {
            return Self::at(&named).ok_or(NoCompiler::Misnamed(named));
        }
        let roots = [variable("CUDA_HOME"), variable("CUDA_PATH"), Some("/usr/local/cuda".into()), setup::root()];
        Self::at(Path::new("nvcc"))
            .or_else(|| roots.iter().flatten().find_map(|root| Self::under(root)))
            .ok_or(NoCompiler::Absent)
    }

    fn under(root: &Path) -> Option<Self> {
        Self::at(&root.join("bin/nvcc"))
    }

    fn at(nvcc: &Path) -> Option<Self> {
        let found = std::path::absolute(which::which(nvcc).ok()?).ok()?;
        // nvcc finds its parts from the path it was started by, so a link to it must be followed;
        // but a link to a wrapper such as ccache must keep its name.
        let real = found.canonicalize().ok().filter(|real| real.file_name() == found.file_name());
        Some(Self { nvcc: real.unwrap_or(found) })
    }

    /// Asks the compiler which CUDA it belongs to.
    pub fn version(&self) -> Result<Version, NoCompiler> {
        let answer = self.ask("--version");
        answer.as_deref().and_then(Version::of_nvcc).ok_or_else(|| NoCompiler::Broken(self.nvcc.clone()))
    }

    /// A text that changes when the compilers are replaced, or are told something new by the environment.
    pub fn fingerprint(&self) -> String {
        let compilers = [Some(self.nvcc.clone()), which::which("gcc").ok()].map(|program| {
            let file = program.as_ref()?.metadata().ok()?;
            Some((program, file.len(), file.modified().ok()))
        });
        let names = BUILD_VARIABLES.split(' ').chain(headers::PATH_VARIABLES);
        format!("{:?}", (compilers, names.map(env::var_os).collect::<Vec<_>>()))
    }

    fn ask(&self, flag: &str) -> Option<String> {
        String::from_utf8(Command::new(&self.nvcc).arg(flag).output().ok()?.stdout).ok()
    }

    /// The folder that holds `bin` and `include`.
    pub(crate) fn root(&self) -> &Path {
        self.nvcc.ancestors().nth(2).unwrap_or(&self.nvcc)
    }

    /// Whether a command that names `nvcc` gets this one.
    pub fn is_on_path(&self) -> bool {
        Self::at(Path::new("nvcc")).as_ref() == Some(self)
    }

    /// Its folder, if it is one that [`install`] has made, and so may be added to.
    pub fn own_folder(&self) -> Option<&Path> {
        Some(self.root()).filter(|root| setup::is_ours(root))
    }

    /// The folders in which this toolkit keeps `libcudart` and its other libraries.
    pub fn library_folders(&self) -> Vec<PathBuf> {
        ["lib64", "lib", "bin/x64"].iter().map(|name| self.root().join(name)).filter(|path| path.is_dir()).collect()
    }
}

/// This tool's own folder in the user's cache, or what `PITFALLS_CACHE` names. It may not exist yet.
pub fn cache_folder() -> Option<PathBuf> {
    match variable(CACHE_VARIABLE) {
        Some(named) => std::path::absolute(named).ok(),
        None => Some(etcetera::choose_base_strategy().ok()?.cache_dir().join("pitfalls")),
    }
}

/// Gives a file these bytes at one stroke, unless it has them. Builds may be reading it, and go by its date.
pub fn write_changed(file: &Path, bytes: &[u8]) -> std::io::Result<()> {
    if std::fs::read(file).is_ok_and(|held| held == bytes) {
        return Ok(());
    }
    crate::atomic_file::write(file, bytes)
}

fn variable(name: &str) -> Option<PathBuf> {
    env::var_os(name).filter(|value| !value.is_empty()).map(PathBuf::from)
}
