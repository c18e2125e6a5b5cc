//! From the source of kernels to PTX: built in, cached, or fresh from nvcc.

use std::fs;
use std::io::{self, Write};
use std::path::Path;
use std::process::{Command, Stdio};
use std::time::SystemTime;

use regex::Regex;

use super::catalogue::{built_in_ptx, stamp};
use super::kernels::FILE_NAME;
use crate::toolkit::headers::Preprocessing;
use crate::toolkit::{self, Dependencies, NoCompiler, Toolkit};

const FLAGS: [&str; 2] = ["-lineinfo", "-arch=compute_75"];

/// Why kernels cannot be turned into PTX.
#[derive(Debug, thiserror::Error)]
pub enum CompileError {
    /// Only the built-in kernels run without a compiler.
    #[error("these kernels must be compiled, but {0}")]
    NoCompiler(#[from] NoCompiler),
    /// Holds what nvcc said.
    #[error("nvcc could not compile these kernels:\n{0}")]
    Rejected(String),
    /// nvcc, or its files, could not be used.
    #[error("cannot run nvcc: {0}")]
    Io(#[from] io::Error),
}

impl CompileError {
    /// The message, with nvcc's name for the file replaced by the user's.
    pub(super) fn naming(&self, path: &str) -> String {
        self.to_string().replace(FILE_NAME, path)
    }
}

/// PTX with line numbers, for sm_75 and later, which holds no path of this machine.
pub fn compile(toolkit: &Toolkit, source: &str) -> Result<String, CompileError> {
    compile_in(tempfile::tempdir()?.path(), toolkit, source)
}

fn nvcc(toolkit: &Toolkit, folder: &Path) -> Command {
    let mut nvcc = Command::new(&toolkit.nvcc);
    nvcc.args(FLAGS).arg(FILE_NAME).current_dir(folder).stdin(Stdio::null());
    nvcc
}

fn compile_in(folder: &Path, toolkit: &Toolkit, source: &str) -> Result<String, CompileError> {
    fs::write(folder.join(FILE_NAME), source)?;
    let output = nvcc(toolkit, folder).arg("-ptx").output()?;
    if !output.status.success() {
        return Err(CompileError::Rejected(String::from_utf8_lossy(&output.stderr).trim_end().into()));
    }
    let ptx = fs::read_to_string(folder.join(FILE_NAME).with_extension("ptx"))?;
    let folders = Regex::new(r#"(?m)^(\s*\.file\s+\d+ ").*[/\\]"#).expect("the pattern is valid");
    Ok(format!("{}\n{}\n", stamp(source), folders.replace_all(&ptx, "$1").trim_end()))
}

/// The PTX for `source`. A copy of a built-in file needs no compiler, wherever it lies.
pub(super) fn ptx_for(source: &str) -> Result<String, CompileError> {
    if let Some(ptx) = built_in_ptx(source) {
        return Ok(ptx);
    }
    let toolkit = Toolkit::find()?;
    let key = blake3::hash(format!("{:?}", (toolkit.fingerprint(), source)).as_bytes());
    let entry = toolkit::cache_folder().map(|cache| cache.join("kernels").join(key.to_string()));
    if let Some(ptx) = entry.as_deref().and_then(recall) {
        return Ok(ptx);
    }
    let (folder, started) = (tempfile::tempdir()?, SystemTime::now());
    let ptx = compile_in(folder.path(), &toolkit, source)?;
    let dependencies =
        Preprocessing::ask(&mut nvcc(&toolkit, folder.path())).and_then(|asked| Dependencies::of_source(&asked));
    if let (Some(entry), Ok(mut dependencies)) = (entry, dependencies) {
        dependencies.forget(folder.path());
        // A cache that cannot be written only costs time.
        let _ = (!dependencies.changed_since(started)).then(|| remember(&entry, &ptx, &dependencies));
    }
    Ok(ptx)
}

/// A cache entry starts with the hash of the rest, so that a damaged one is passed over.
fn recall(entry: &Path) -> Option<String> {
    let text = fs::read_to_string(entry).ok()?;
    let (hash, rest) = text.split_once('\n')?;
    let (ptx, dependencies): (String, Dependencies) = serde_json::from_str(rest).ok()?;
    (blake3::hash(rest.as_bytes()).to_string() == hash && dependencies.are_unchanged()).then_some(ptx)
}

fn remember(entry: &Path, ptx: &str, dependencies: &Dependencies) -> io::Result<()> {
    entry.parent().map_or(Ok(()), fs::create_dir_all)?;
    let rest = serde_json::to_string(&(ptx, dependencies))?;
    write!(fs::File::create(entry)?, "{}\n{rest}", blake3::hash(rest.as_bytes()))
}
