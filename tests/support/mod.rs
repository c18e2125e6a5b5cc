//! What the test binaries share.

// Each binary uses only a part of this.
#![allow(dead_code, unused_imports, unused_macros)]

pub mod discovery;

use std::process::Command;
use std::{env, path};

pub(crate) use discovery::{discover, discovered, panicking_trial};
pub use macro_rules_attribute::apply;
pub use pitfalls::harness::{gpu_lacks, trial};

/// The executable under test, with none of the caller's choices of device or colour.
pub fn pitfalls() -> Command {
    let executable = env::var_os("PITFALLS_EXE").unwrap_or(env!("CARGO_BIN_EXE_pitfalls").into());
    let mut command = Command::new(path::absolute(executable).unwrap());
    command.env_remove("PITFALLS_DEVICE").env_remove("CLICOLOR_FORCE").env_remove("NO_COLOR");
    // A test with a cache of its own would not find the compiler that `setup` installed.
    command.envs(pitfalls::toolkit::Toolkit::find().map(|toolkit| ("PITFALLS_NVCC", toolkit.nvcc)));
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
