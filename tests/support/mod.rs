//! What the test binaries share.

// Each binary uses only a part of this.
#![allow(dead_code, unused_imports, unused_macros)]

pub mod discovery;

use std::process::Command;
use std::{env, path};

pub(crate) use discovery::{device_lacks, discover, discovered, panicking_trial};
pub use macro_rules_attribute::apply;
pub use pitfalls::harness::{gpu_lacks, trial};

/// Most of a small program's build goes to parsing the headers that nvcc adds to it, and a third of that to C++17's
/// special functions, such as Bessel's. No test uses those, so this guard has libstdc++ leave them out.
const FEWER_HEADERS: &str = "-D_GLIBCXX_BITS_SPECFUN_H";

/// The executable under test, with none of the caller's choices of device or colour.
pub fn pitfalls() -> Command {
    let executable = env::var_os("PITFALLS_EXE").unwrap_or(env!("CARGO_BIN_EXE_pitfalls").into());
    let mut command = Command::new(path::absolute(executable).unwrap());
    command.env_remove("PITFALLS_DEVICE").env_remove("CLICOLOR_FORCE").env_remove("NO_COLOR");
    command.env("NVCC_APPEND_FLAGS", env::var("NVCC_APPEND_FLAGS").unwrap_or_default() + " " + FEWER_HEADERS);
    // A test with a cache of its own would not find the compiler that `setup` installed.
    command.envs(pitfalls::toolkit::Toolkit::find().map(|toolkit| ("PITFALLS_NVCC", toolkit.nvcc)));
    command
}

/// The same, for a program that is checked only once. With no cache, its build does without a list of its headers.
pub fn pitfalls_without_cache() -> Command {
    let mut command = pitfalls();
    command.env("PITFALLS_CACHE", "/dev/null");
    command
}

/// Why `pitfalls check` cannot run here, if it cannot.
pub fn check_lacks() -> Option<String> {
    if cfg!(target_os = "linux") {
        pitfalls::toolkit::Toolkit::find().err().map(|_| "needs nvcc, which `pitfalls setup` installs".into())
    } else {
        Some("needs Linux".into())
    }
}
