//! What people and machines are shown: reports in every format, the lessons and the demo.

mod browser;
mod commands;
mod formats;
mod lessons;
mod manual;
mod samples;
#[path = "../support/mod.rs"]
mod support;
mod text;

use libtest_mimic::{Arguments, Trial};
use pitfalls::findings::{Mode, Variant};
use strum::IntoEnumIterator;

type Test = (&'static str, fn());

/// Lists test functions with their names.
macro_rules! tests {
    ($($test:ident),* $(,)?) => { &[$((stringify!($test), $test)),*] };
}
use tests;

fn trial(name: String, lacking: Option<String>, test: impl FnOnce() + Send + 'static) -> Trial {
    support::trial(name, lacking, move || {
        test();
        Ok(())
    })
}

fn main() {
    colored::control::set_override(false);
    let mut trials = Vec::new();
    for (module, tests) in
        [("text", text::TESTS), ("formats", formats::TESTS), ("commands", commands::TESTS), ("manual", manual::TESTS)]
    {
        trials.extend(tests.iter().map(|&(name, test)| trial(format!("{module}::{name}"), None, test)));
    }
    let no_browser = browser::find().is_none().then(|| "needs Chromium on PATH".into());
    trials.push(trial("browser".into(), no_browser, browser::pages_fit_a_phone_load_nothing_and_keep_text_inert));
    let no_check = support::check_lacks();
    trials.push(trial("manual::check".into(), no_check.clone(), || manual::shown_output_is_true("check")));
    for (mode, side) in Mode::iter().flat_map(|mode| [(mode, Variant::Buggy), (mode, Variant::Fixed)]) {
        let name = format!("lessons::{mode}::{side}");
        trials.push(trial(name, no_check.clone(), move || lessons::example_behaves(mode, side)));
    }
    libtest_mimic::run(&Arguments::from_args(), trials).exit();
}
