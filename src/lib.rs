//! Finds out why CUDA results come back zero, or wrong.
//!
//! Most uses of the library need only these modules:
//!
//! | module | for |
//! |---|---|
//! | [`harness`] | putting your own scenarios under `cargo test` |
//! | [`scenario`] | loading scenarios and running them |
//! | [`findings`] | what a run found, as plain data |
//! | [`report`] | writing that as text, HTML, JSON, JUnit or SARIF |
//!
//! ```
//! use pitfalls::findings::{Mode, Variant};
//! use pitfalls::scenario::{Runner, Scenario};
//! use pitfalls::session::DeviceChoice;
//!
//! let scenario = Scenario::find("race-global")?;
//! let (_device, run) = Runner::new(DeviceChoice::Sim).run(&scenario, Variant::Buggy)?;
//! assert_eq!(run.diagnosis.findings[0].mode, Mode::GlobalRace);
//! # Ok::<(), pitfalls::scenario::Error>(())
//! ```
//!
//! The others are the parts of the pipeline, which `docs/architecture.md` describes. They may
//! change in any release.

#![deny(unsafe_code)]
#![cfg_attr(target_family = "wasm", allow(dead_code, unused_imports, reason = "the commands are left out"))]

#[cfg(not(target_family = "wasm"))]
mod atomic_file;
pub mod checks;
pub mod classroom;
#[cfg(not(target_family = "wasm"))]
pub mod cli;
pub mod evidence;
pub mod explain;
pub mod fatbin;
pub mod findings;
#[cfg(target_os = "linux")]
mod fix;
#[cfg(not(target_family = "wasm"))]
pub mod gpu;
#[cfg(target_os = "linux")]
mod grade;
#[cfg(not(target_family = "wasm"))]
pub mod harness;
mod pages;
#[cfg(target_os = "linux")]
pub mod program;
pub mod ptx;
pub mod report;
#[expect(unsafe_code, reason = "passes on the host pointers of a copy")]
pub mod runtime;
pub mod scenario;
pub mod session;
pub mod sim;
pub mod spelling;
#[cfg(not(target_family = "wasm"))]
pub mod toolkit;
#[cfg(not(target_family = "wasm"))]
mod worker;
