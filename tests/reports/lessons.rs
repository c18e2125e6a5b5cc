//! Each lesson's example does what the lesson says, under `pitfalls check`.

use std::fs;

use pitfalls::explain::Lesson;
use pitfalls::findings::{Mode, Variant};
use serde_json::Value;

use crate::support::pitfalls_without_cache;

pub fn example_behaves(mode: Mode, side: Variant) {
    let (lesson, folder) = (Lesson::of(mode), tempfile::tempdir().unwrap());
    let source = folder.path().join("main.cu");
    fs::write(&source, lesson.program(side)).unwrap();
    let mut check = pitfalls_without_cache();
    check.arg("check").arg(&source).args(["--model", "sm_90", "--format", "json"]);
    check.args(lesson.flag(side).map(|flag| format!("--nvcc={flag}")));
    let output = check.output().unwrap();
    let report: Value = serde_json::from_slice(&output.stdout).unwrap_or_else(|_| panic!("{output:?}"));
    let run = &report["runs"][0];

    let shows = side == Variant::Buggy && mode != Mode::WrongValue;
    assert_eq!(run["findings"][0]["mode"].as_str(), shows.then(|| mode.into()), "{:#}", run["findings"]);
    assert_eq!(
        output.status.code(),
        Some((shows && !matches!(mode, Mode::Leak | Mode::ZeroResult)).into()),
        "{}",
        run["incomplete"]
    );
    if mode == Mode::WrongValue {
        assert_eq!(run["stdout"], if side == Variant::Buggy { "WRONG\n" } else { "OK\n" });
    }
}
