//! What people and machines are shown: reports in every format, the lessons and the demo.

mod browser;
mod formats;
mod samples;
mod text;

use libtest_mimic::{Arguments, Trial};

type Test = (&'static str, fn());

/// Lists test functions with their names.
macro_rules! tests {
    ($($test:ident),* $(,)?) => { &[$((stringify!($test), $test)),*] };
}
use tests;

fn trial(name: String, test: impl FnOnce() + Send + 'static) -> Trial {
    Trial::test(name, move || {
        test();
        Ok(())
    })
}

fn main() {
    colored::control::set_override(false);
    let mut trials = Vec::new();
    for (module, tests) in [("text", text::TESTS), ("formats", formats::TESTS)] {
        trials.extend(tests.iter().map(|&(name, test)| trial(format!("{module}::{name}"), test)));
    }
    trials.push(trial("browser".into(), browser::pages_fit_a_phone_load_nothing_and_keep_text_inert));
    libtest_mimic::run(&Arguments::from_args(), trials).exit();
}
