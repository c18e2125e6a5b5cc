//! Collects test functions, as `#[test]` does, for the binaries that say why they skip a trial.
//!
//! ```ignore
//! #[apply(discover!)]
//! #[needs(check_lacks)] // Optional: a function that says what is missing, if anything is.
//! fn a_header_is_found() {}
//!
//! #[apply(discover!)]
//! #[on(sim, gpu)] // A trial for each of these devices, whose name begins with the device's.
//! #[needs(check_lacks)]
//! fn a_race_is_found(device: &str) {}
//! ```

use std::fs;
use std::path::Path;

use pitfalls::harness::{Failed, Trial, gpu_lacks, trial};

/// A function that [`discover!`] has marked.
pub struct Test {
    /// Its path, from the name of the crate on.
    pub path: &'static str,
    pub needs: &'static [fn() -> Option<String>],
    /// The device that it is given, if it takes one.
    pub device: Option<&'static str>,
    pub run: fn() -> Result<(), Failed>,
}

inventory::collect!(Test);

/// What a test function may return.
pub trait Outcome {
    fn into_result(self) -> Result<(), Failed>;
}

impl Outcome for () {
    fn into_result(self) -> Result<(), Failed> {
        Ok(())
    }
}

impl Outcome for Result<(), Failed> {
    fn into_result(self) -> Self {
        self
    }
}

macro_rules! discover {
    ($(#[doc = $doc:literal])* $(#[needs($($need:path),+)])? fn $name:ident() $(-> $result:ty)? $body:block) => {
        fn $name() $(-> $result)? $body

        discover!(@submit $name, ($($($need),+)?), None, $name());
    };
    ($(#[doc = $doc:literal])* #[on($($device:ident),+)] #[needs $needs:tt] fn $name:ident $parameter:tt $body:block) => {
        fn $name $parameter $body

        $(discover!(@submit $name, $needs, Some(stringify!($device)), $name(stringify!($device)));)+
    };
    (@submit $name:ident, ($($need:path),*), $device:expr, $call:expr) => {
        inventory::submit!($crate::support::discovery::Test {
            path: concat!(module_path!(), "::", stringify!($name)),
            needs: &[$($need),*],
            device: $device,
            run: || $crate::support::discovery::Outcome::into_result($call),
        });
    };
}
pub(crate) use discover;

/// A trial for each marked function, named `module::function`.
pub fn discovered() -> impl Iterator<Item = Trial> {
    let mut tests: Vec<_> = inventory::iter::<Test>().collect();
    tests.sort_by_key(|test| (test.device, test.path));
    let marked = tests.into_iter().map(|test| {
        let (_crate, name) = test.path.split_once("::").unwrap();
        let lacking = test.needs.iter().find_map(|lacks| lacks());
        match test.device {
            Some(device) => trial(format!("{device}::{name}"), lacking.or_else(|| device_lacks(device)), test.run),
            None => trial(name, lacking, test.run),
        }
    });
    marked.chain([panicking_trial("every_file_is_a_module".into(), None, every_file_is_a_module)])
}

/// Why the device of this name cannot be used here, if it cannot.
pub fn device_lacks(device: &str) -> Option<String> {
    (device == "gpu").then(gpu_lacks).flatten()
}

/// A trial that fails by panicking.
pub fn panicking_trial(name: String, lacking: Option<String>, test: impl FnOnce() + Send + 'static) -> Trial {
    trial(name, lacking, || {
        test();
        Ok(())
    })
}

/// The compiler warns of a function that is not marked, but never sees a file that `main.rs` leaves out.
fn every_file_is_a_module() {
    let folder = Path::new("tests").join(env!("CARGO_CRATE_NAME"));
    let main = fs::read_to_string(folder.join("main.rs")).unwrap();
    for file in fs::read_dir(folder).unwrap().map(|entry| entry.unwrap().file_name()) {
        if let Some(module) = file.to_str().unwrap().strip_suffix(".rs").filter(|&module| module != "main") {
            assert!(main.contains(&format!("mod {module};")), "main.rs lacks `mod {module};`");
        }
    }
}
