//! `pitfalls check`, `fix`, `grade`, `doctor` and `setup`, as a user meets them.

#[cfg(target_os = "linux")]
mod architectures;
#[cfg(target_os = "linux")]
mod building;
#[cfg(target_os = "linux")]
mod caching;
#[cfg(target_os = "linux")]
mod commands;
#[cfg(target_os = "linux")]
mod fixing;
#[cfg(target_os = "linux")]
mod fixtures;
#[cfg(target_os = "linux")]
mod folding;
#[cfg(target_os = "linux")]
mod freed;
#[cfg(target_os = "linux")]
mod grading;
#[cfg(target_os = "linux")]
mod host_objects;
#[cfg(target_os = "linux")]
mod languages;
#[cfg(target_os = "linux")]
mod libraries;
#[cfg(target_os = "linux")]
mod matrices;
#[cfg(target_os = "linux")]
mod processes;
#[cfg(target_os = "linux")]
mod repeats;
#[cfg(target_os = "linux")]
mod running;
#[cfg(target_os = "linux")]
mod screening;
#[path = "../support/mod.rs"]
mod support;
#[cfg(target_os = "linux")]
mod textures;
#[cfg(target_os = "linux")]
mod toolkit;
#[cfg(target_os = "linux")]
mod values;

use libtest_mimic::Arguments;

fn main() {
    #[cfg(target_os = "linux")]
    let trials = support::discovered().chain(running::trials()).chain(languages::trials()).collect();
    #[cfg(not(target_os = "linux"))]
    let trials = vec![support::trial("all", support::check_lacks(), || Err("these tests are for Linux".into()))];
    libtest_mimic::run(&Arguments::from_args(), trials).exit()
}
