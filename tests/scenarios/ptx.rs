//! The committed PTX is that of the committed kernels. `PITFALLS_BLESS=1` makes it so.

use std::path::{Path, PathBuf};
use std::process::Command;
use std::{env, fs};

use pitfalls::harness::{Failed, Trial};
use pitfalls::scenario::{compile, is_compiled_from};
use pitfalls::toolkit::Toolkit;
use regex::Regex;

use crate::support::{apply, check_lacks, discover};

/// The PTX of CUDA 12.0. A driver loads none that is newer than itself.
const VERSION: &str = ".version 8.0";

pub fn trials() -> Vec<Trial> {
    let mut trials = Vec::new();
    for source in sources() {
        let name = source.with_extension("").display().to_string();
        trials.push(Trial::test(format!("ptx::{name}"), move || is_current(&source)));
    }
    trials
}

/// The kernels of scenarios, the GPU's hooks, and the kernels that test those.
fn sources() -> Vec<PathBuf> {
    let list = |folder: &Path| fs::read_dir(folder).into_iter().flatten().map(|entry| entry.unwrap().path());
    let top = list(Path::new("kernels")).chain(["tests/tracing".into()]);
    let files = top.flat_map(|path| list(&path).chain([path.clone()]).collect::<Vec<_>>());
    files.filter(|path| path.extension().is_some_and(|extension| extension == "cu")).collect()
}

/// A file's text, with each header beside it in the place of its first `#include`.
fn whole_text(path: &Path, included: &mut Vec<PathBuf>) -> Result<String, Failed> {
    let mut text = String::new();
    for line in fs::read_to_string(path)?.lines().filter(|&line| line != "#pragma once") {
        match line.strip_prefix("#include \"").map(|name| path.with_file_name(name.trim_end_matches('"'))) {
            None => text.extend([line, "\n"]),
            Some(header) if included.contains(&header) => {}
            Some(header) => {
                included.push(header.clone());
                text += &whole_text(&header, included)?;
            }
        }
    }
    Ok(text)
}

fn is_current(path: &Path) -> Result<(), Failed> {
    let (source, path) = (whole_text(path, &mut Vec::new())?, path.with_extension("ptx"));
    let is_current = || fs::read_to_string(&path).is_ok_and(|ptx| is_compiled_from(&ptx, &source));
    if env::var_os("PITFALLS_BLESS").is_some() && !is_current() {
        let ptx = compile(&Toolkit::find()?, &source)?;
        fs::write(&path, &*Regex::new(r"\.version \d+\.\d+")?.replace(&ptx, VERSION))?;
    }
    assert!(is_current(), "{} is stale; run `PITFALLS_BLESS=1 cargo test --test scenarios ptx::`", path.display());
    let ptx = fs::read_to_string(&path)?;
    assert!(ptx.contains(VERSION) && ptx.contains(".target sm_75") && ptx.contains(".loc"));
    assert!(!Regex::new(r#"\.file.*[/\\]"#)?.is_match(&ptx), "it holds a path");
    Ok(())
}

/// ptxas refuses any instruction that is newer than the `.version` of its file.
#[apply(discover!)]
#[needs(check_lacks)]
fn ptxas_accepts_all() -> Result<(), Failed> {
    let (ptxas, scratch) = (Toolkit::find()?.nvcc.with_file_name("ptxas"), tempfile::tempdir()?);
    for ptx in sources().iter().map(|source| source.with_extension("ptx")) {
        let status = Command::new(&ptxas)
            .args(["-arch=sm_75", "--compile-only"])
            .arg(&ptx)
            .arg("-o")
            .arg(scratch.path().join("out"))
            .status()?;
        assert!(status.success(), "{}", ptx.display());
    }
    Ok(())
}
