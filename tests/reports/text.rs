//! What a terminal is given.

use pitfalls::findings::{BufferAccount, Cell, Matrix, Mode, Run, Subject, TouchKind, Values};
use pitfalls::report::Format;

use crate::samples::*;
use crate::support::{apply, discover};

fn text(run: Run) -> String {
    written(Format::Text, program(run))
}

/// Compares without regard to wrapping and padding.
#[track_caller]
pub fn assert_says(text: &str, phrases: &[&str]) {
    let words = text.split_whitespace().collect::<Vec<_>>().join(" ");
    for phrase in phrases {
        assert!(words.contains(phrase), "{phrase:?} is not in:\n{text}");
    }
}

#[apply(discover!)]
fn a_clean_run_accounts_for_its_work_and_names_its_limits() {
    assert_says(&text(clean()), &["NVIDIA T4", "count<<<2, 32>>>", "1 of 50", "clean:", "logic", "pitfalls doctor"]);
}

#[apply(discover!)]
fn a_run_that_stopped_or_went_unwatched_never_looks_clean() {
    let mut unwatched = clean();
    unwatched.diagnosis.unwatched.push("cuBLAS".into());
    for (run, reason) in [
        (Run { incomplete: Some("not supported: tex".into()), ..clean() }, "not supported: tex"),
        (Run { ended: Some("exited with status 3".into()), ..clean() }, "exited with status 3"),
        (unwatched, "cuBLAS"),
        (Run::default(), "no kernel"),
    ] {
        let text = text(run);
        assert_says(&text, &[reason]);
        assert!(!text.contains("clean"), "{text}");
    }
}

#[apply(discover!)]
fn a_scenario_says_when_it_is_not_as_expected() {
    let shown = |buggy, fixed| written(Format::Text, scenario(Mode::GlobalRace, buggy, fixed));
    assert_says(&shown(failing(Mode::GlobalRace), clean()), &["as expected: both sides", "NVIDIA T4"]);
    assert_says(&shown(failing(Mode::Hang), clean()), &["NOT as expected", "showed hang, not global-race"]);
    let swapped = shown(clean(), failing(Mode::GlobalRace));
    assert_says(&swapped, &["buggy side was clean", "fixed side showed global-race", "error[global-race]"]);
}

#[apply(discover!)]
fn the_first_wrong_value_is_always_in_view() {
    let list = |values: [u32; 6]| values.map(|value| (1_000_000 + value).to_string()).into();
    let (expected, actual) = (list([0, 1, 2, 3, 4, 5]), list([0, 1, 2, 3, 9, 5]));
    let values = vec![Values { name: "out".into(), elements: 5000, wrong: 1, from: 100, expected, actual }];
    let shown = written(Format::Text, scenario(Mode::Hang, Run { values, ..clean() }, clean()));
    assert_says(&shown, &["[103] 1000003 1000004", "[103] 1000003 1000009", "1 of 5000"]);
}

#[apply(discover!)]
fn only_a_write_from_a_stale_read_is_a_lost_update() {
    use TouchKind::{Read, Write};
    let mut run = failing(Mode::GlobalRace);
    assert_says(&text(run.clone()), &["reads 0 0 reads 0 0 writes 1 1 writes 1 1 ← update lost"]);
    run.diagnosis.findings[0].story =
        vec![touch(0, Read, "0"), touch(0, Write, "1"), touch(1, Read, "1"), touch(1, Write, "2")];
    assert!(!text(run).contains('←'));
}

#[apply(discover!)]
fn a_read_is_drawn_on_the_side_of_the_write_that_its_value_shows() {
    use TouchKind::{Read, Write};
    let mut run = failing(Mode::GlobalRace);
    run.diagnosis.findings[0].story = vec![touch(0, Read, "8"), touch(1, Read, "4"), touch(1, Write, "8")];
    assert_says(&text(run.clone()), &["reads 4 4 writes 8 8 reads 8 8 ← the new value"]);
    run.diagnosis.findings[0].story = vec![touch(1, Read, "4"), touch(1, Write, "8"), touch(0, Read, "4")];
    assert_says(&text(run), &["reads 4 4 reads 4 4 ← the old value writes 8 8"]);
}

#[apply(discover!)]
fn one_unwritten_element_shows_among_a_million() {
    let mut run = failing(Mode::UnwrittenOutput);
    run.diagnosis.account.buffers[0] = buffer(1_000_000, 999_999);
    let text = text(run);
    assert_says(&text, &["wrote 999999 of 1000000 elements", "■~", "~ partly written"]);
    assert!(text.lines().count() < 50, "{text}");
}

#[apply(discover!)]
fn an_error_is_followed_from_where_it_arose() {
    let mut run = failing(Mode::LaunchFailed);
    let refused = call("cudaLaunchKernel", Some("cudaErrorX"), Some("cudaErrorX"));
    run.diagnosis.account.calls = vec![refused, call("cudaDeviceSynchronize", None, None)];
    assert_says(&text(run.clone()), &["● cudaErrorX arises", "cudaDeviceSynchronize │ succeeds", "never knew"]);
    run.diagnosis.account.calls.push(call("cudaGetLastError", None, Some("cudaErrorX")));
    let text = text(run);
    assert_says(&text, &["cudaGetLastError ✗ returns cudaErrorX, dropped"]);
    assert!(!text.contains("never knew"));
}

#[apply(discover!)]
fn a_finding_keeps_its_places_when_the_source_is_gone() {
    let mut run = failing(Mode::Hang);
    run.sources.values_mut().for_each(|source| *source = "one\ntwo".into());
    assert_says(&text(run.clone()), &["2 | two", "main.cu:6: launched here"]);
    run.sources.clear();
    assert_says(&text(run), &["main.cu:2: written here", "pitfalls explain hang"]);
}

#[apply(discover!)]
fn a_long_labelled_line_is_shown_whole() {
    let mut run = failing(Mode::BadCopy);
    run.sources
        .values_mut()
        .for_each(|source| *source = source.replace("+= 1", &format!("= {}last", "term + ".repeat(20))));
    assert_says(&text(run), &["term + last;"]);
}

#[apply(discover!)]
fn a_class_gets_a_row_each_and_its_commonest_mistake() {
    let named = |name: &str, run| Run { name: format!("week 1/{name}.cu"), stdout: "1\nOK\n".into(), ..run };
    let stopped = Run { incomplete: Some("the build failed".into()), ..Run::default() };
    let runs = [("a", clean()), ("b", failing(Mode::Hang)), ("c", stopped), ("d", failing(Mode::Hang))];
    let shown = written(Format::Text, Subject::Programs(runs.map(|(name, run)| named(name, run)).into()));
    assert_says(&shown, &["in week 1", "│ a.cu │ passed │ clean │ OK", "b.cu │ failed │ hang, line 2"]);
    assert_says(&shown, &["c.cu │ incomplete │ the build failed", "1 passed, 2 failed, 1 incomplete", "`hang` (2)"]);
}

#[apply(discover!)]
fn control_characters_never_get_through() {
    for subject in filled_with(&format!("{HOSTILE}\r\0\u{202e}")) {
        let text = written(Format::Text, subject);
        assert!(!text.contains(|c: char| (c.is_control() && c != '\n') || c == '\u{202e}'), "{text:?}");
    }
}

#[apply(discover!)]
fn everything_fits_80_columns() {
    let fillings = ["word ".repeat(2000), "x".repeat(100_000), "漢字é ".repeat(30), String::new()];
    for subject in fillings.iter().flat_map(|text| filled_with(text)).chain([Subject::Programs(Vec::new())]) {
        let text = written(Format::Text, subject);
        // A path stays on one line, for an editor to open.
        let mut lines = text.lines().filter(|line| !line.contains("--> "));
        assert_eq!(lines.find(|line| console::measure_text_width(line) > 80), None, "{text}");
    }
}

#[apply(discover!)]
fn any_text_can_be_drawn() {
    let parts = [
        "", " ", "    ", "\t", "\n", "`", "…", "é", "e\u{301}", "漢", "\u{a0}", "\u{200b}", "\u{3000}", ">>>", "cuda(",
        "/*", "\"", "x",
    ];
    let mut random = fastrand::Rng::with_seed(1);
    for _ in 0..40 {
        let text: String =
            (0..random.usize(..12)).map(|_| parts[random.usize(..parts.len())].repeat(random.usize(1..30))).collect();
        for format in [Format::Text, Format::Html] {
            let [program, ..] = filled_with(&text);
            assert!(written(format, program).contains("global-race"), "{text:?}");
        }
    }
}

/// A square matrix of `int`s that was written from end to end, by square blocks.
fn matrix(side: u64, block: u64) -> BufferAccount {
    let (size, block) = ([side; 2], [Some(block); 2]);
    let cell = Matrix::cell_size(size, block);
    let (elements, count) = (cell[0] * cell[1], (side / cell[0]) as usize);
    let cells = vec![vec![Cell { elements, written: elements, ..Cell::default() }; count]; count];
    BufferAccount {
        matrix: Some(Matrix { size, stride: side, block, cell, cells }),
        ..buffer(side * side, side * side)
    }
}

#[apply(discover!)]
fn a_large_matrix_fits_a_terminal() {
    for (side, label) in [(4096, "[3584]"), (1 << 20, "[917504]")] {
        let mut run = failing(Mode::UnwrittenOutput);
        run.diagnosis.findings[0].message = "`total` is wrong".into();
        run.diagnosis.account.buffers = vec![matrix(side, side / 16)];
        let text = text(run);
        assert_eq!(text.lines().filter(|line| line.contains("■ ■│■ ■")).count(), 32, "{text}");
        assert!(text.contains(label) && text.lines().all(|line| console::measure_text_width(line) <= 80), "{text}");
    }
}
