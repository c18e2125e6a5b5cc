//! `pitfalls check`, `doctor` and `setup`, as a user meets them.

mod building;
mod caching;
mod fixtures;
#[cfg(unix)]
mod processes;
mod running;
#[path = "../support/mod.rs"]
mod support;
mod toolkit;

use libtest_mimic::{Arguments, Trial};

/// A trial for each function, named after it and its module. They fail by panicking.
#[macro_export]
macro_rules! trials {
    ($lacking:expr; $($test:ident),* $(,)?) => {
        vec![$($crate::trial(format!("{}::{}", module_path!().trim_start_matches("check::"), stringify!($test)), $lacking, $test)),*]
    };
}

fn trial(name: String, lacking: Option<String>, test: impl FnOnce() + Send + 'static) -> Trial {
    support::trial(name, lacking, || {
        test();
        Ok(())
    })
}

fn main() {
    let trials = [
        building::trials(),
        caching::trials(),
        #[cfg(unix)]
        processes::trials(),
        running::trials(),
        toolkit::trials(),
    ];
    libtest_mimic::run(&Arguments::from_args(), trials.into_iter().flatten().collect()).exit()
}
