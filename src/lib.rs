//! Finds out why CUDA results come back zero, or wrong.

pub mod checks;
pub mod cli;
pub mod evidence;
pub mod explain;
pub mod findings;
pub mod gpu;
pub mod harness;
#[cfg(target_os = "linux")]
pub mod program;
pub mod ptx;
pub mod report;
pub mod runtime;
pub mod scenario;
pub mod session;
pub mod sim;
pub mod toolkit;
