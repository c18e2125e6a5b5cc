//! What the test binaries share.

// Each binary uses only a part of this.
#![allow(dead_code)]

use std::env;
use std::process::Command;

use libtest_mimic::{Completion, Failed, Trial};

/// The executable under test, with none of the caller's choices of device or colour.
pub fn pitfalls() -> Command {
    let mut command = Command::new(env::var_os("PITFALLS_EXE").unwrap_or(env!("CARGO_BIN_EXE_pitfalls").into()));
    command.env_remove("PITFALLS_DEVICE").env_remove("CLICOLOR_FORCE").env_remove("NO_COLOR");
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

/// A trial that is ignored, with the reason, where something it needs is `lacking`.
pub fn trial(
    name: impl Into<String>,
    lacking: Option<String>,
    test: impl FnOnce() -> Result<(), Failed> + Send + 'static,
) -> Trial {
    Trial::ignorable_test(name, move || match lacking {
        Some(reason) => Ok(Completion::ignored_with(reason)),
        None => test().map(|()| Completion::Completed),
    })
}

/// Why the GPU trials cannot run here, if they cannot. Under `PITFALLS_DEVICE=gpu` they run anyway, and fail.
pub fn gpu_lacks() -> Option<String> {
    if env::var_os("PITFALLS_DEVICE").is_some_and(|device| device == "gpu") {
        return None;
    }
    let usable = pitfalls::gpu::Facts::query().and_then(|_| pitfalls::gpu::Cudart::get());
    usable.err().map(|unusable| unusable.to_string())
}
