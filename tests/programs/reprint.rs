//! What nvcc makes of these programs, once parsed and printed, must still assemble.

use std::fs;
use std::process::Command;

use libtest_mimic::{Failed, Trial};
use pitfalls::ptx::Module;
use pitfalls::toolkit::Toolkit;

use crate::sample::ROOT;
use crate::support::{check_lacks, trial};

/// Between them they have tables of addresses, indirect calls, assertions and much inline assembly.
const BUILDS: [(&str, &str); 4] = [
    ("virtual_calls", "-lineinfo"),
    ("group_tiles", "-lineinfo"),
    ("function_pointers", "-G"),
    ("checked_on_the_device", "-G"),
];

pub fn trials() -> Vec<Trial> {
    let one = |(name, lines)| trial(format!("reprinted::{name}"), check_lacks(), move || assembles(name, lines));
    BUILDS.into_iter().map(one).collect()
}

fn nvcc(arguments: impl FnOnce(&mut Command) -> &mut Command) -> Result<(), Failed> {
    let output = arguments(Command::new(Toolkit::find()?.nvcc).arg("-arch=sm_75")).output()?;
    if output.status.success() { Ok(()) } else { Err(String::from_utf8_lossy(&output.stderr).into()) }
}

fn assembles(name: &str, lines: &str) -> Result<(), Failed> {
    let folder = tempfile::tempdir()?;
    let ptx = folder.path().join("module.ptx");
    nvcc(|nvcc| nvcc.args(["-ptx", lines, &format!("{ROOT}/pass/{name}.cu"), "-o"]).arg(&ptx))?;
    let module = Module::parse(&fs::read_to_string(&ptx)?, |_, _| None)?;
    fs::write(&ptx, module.to_string())?;
    nvcc(|nvcc| nvcc.arg("-cubin").arg(&ptx).arg("-o").arg(ptx.with_extension("cubin")))
}
