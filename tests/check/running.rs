//! What a program's calls do and how it may end, on each device.

use libtest_mimic::Trial;
use pitfalls::findings::Mode;

use crate::fixtures::{Fixture, alarms};
use crate::support::{apply, check_lacks, device_lacks, discover, panicking_trial};

const RUNTIME: Fixture = Fixture("runtime");
const ENDINGS: Fixture = Fixture("endings");
const HOST_ACCESS: Fixture = Fixture("host_access");
const ALLOWING: Fixture = Fixture("allowing");
const LOOPS: Fixture = Fixture("loops");

const CORRECT: [&str; 10] = [
    "symbols",
    "managed-variable",
    "pitched",
    "volume",
    "streams",
    "launches",
    "queries",
    "errors",
    "mapped",
    "threads",
];

/// Each way to end: how it is told, and whether that names its line.
const DEATHS: [(&str, &str, bool); 13] = [
    ("return", "exited with status 3", false),
    ("exit", "exited with status 4", false),
    ("_exit", "exited with status 5", false),
    ("abort", "aborted", true),
    ("null", "crashed with a segmentation fault (address 0x0)", true),
    ("thread", "crashed with a segmentation fault (address 0x0)", true),
    ("divide", "crashed on an integer division", true),
    ("throw", "threw an uncaught `std::runtime_error`", true),
    ("recursion", "overflowed its stack", true),
    ("null-call", "crashed", false),
    ("smashed-stack", "", false),
    ("freed-twice", "aborted", true),
    ("smashed-heap", "", false),
];

const ACCESSES: [(&str, Option<Mode>); 11] = [
    ("read-early", Some(Mode::MissingSync)),
    ("write-early", Some(Mode::MissingSync)),
    ("copy-pending", Some(Mode::MissingSync)),
    ("after-neighbours", Some(Mode::MissingSync)),
    ("saved-early", Some(Mode::MissingSync)),
    ("variable", Some(Mode::MissingSync)),
    ("device", Some(Mode::DevicePointerOnHost)),
    ("device-in-memcpy", Some(Mode::DevicePointerOnHost)),
    ("neighbours", None),
    ("file-beside", None),
    ("registered-stack", None),
];

type Test = Box<dyn FnOnce(&str) + Send>;

fn tests() -> Vec<(String, Test)> {
    let mut tests: Vec<(String, Test)> = Vec::new();
    let mut add = |group: &str, case: &str, test: Test| tests.push((format!("{group}::{case}"), test));
    for case in CORRECT {
        add(
            "runtime",
            case,
            Box::new(move |device| assert_eq!(RUNTIME.check(device, &["--", case]).run(0).stdout, "OK\n")),
        );
    }
    for death in DEATHS {
        add("ending", death.0, Box::new(move |device| findings_survive(device, death)));
    }
    for case in ["host-loop", "launch-loop"] {
        add("ending", case, Box::new(move |device| a_long_run_is_stopped_and_not_judged(device, case)));
    }
    for (case, mode) in ACCESSES {
        add("host-access", case, Box::new(move |device| an_access_is_judged(device, case, mode)));
    }
    tests
}

/// A trial for each row of the tables above, on each device.
pub fn trials() -> impl Iterator<Item = Trial> {
    ["sim", "gpu"].into_iter().flat_map(|device| {
        let lacking = check_lacks().or_else(|| device_lacks(device));
        let trial = move |(name, test): (String, Test)| {
            panicking_trial(format!("{device}::{name}"), lacking.clone(), move || test(device))
        };
        tests().into_iter().map(trial)
    })
}

fn cuda_13_lacks() -> Option<String> {
    let version = pitfalls::toolkit::Toolkit::find().ok()?.version().ok()?;
    (version.0 < 13_000).then(|| "uses the forms that graph functions have from CUDA 13 on".into())
}

fn findings_survive(device: &str, (case, how, has_line): (&str, &str, bool)) {
    let run = ENDINGS.check(device, &["--", case, "mistake"]).run(1);
    assert_eq!(alarms(&run), [(Mode::InvalidFree, &*ENDINGS.path(), ENDINGS.line("mistake"))]);
    assert_eq!(run.stdout, "started\n");
    let ended = run.ended.unwrap();
    match has_line {
        true => assert_eq!(ended, format!("{how} at {}:{}", ENDINGS.path(), ENDINGS.line(case))),
        false => assert!(ended.starts_with(how), "{ended}"),
    }
    let alone = ENDINGS.check(device, &["--", case]).run(1);
    assert!(alarms(&alone).is_empty() && alone.ended.is_some_and(|ended| ended.starts_with(how)));
}

fn a_long_run_is_stopped_and_not_judged(device: &str, case: &str) {
    // A GPU that many tests share takes seconds to make a context.
    let timeout = if device == "gpu" { "--timeout=15" } else { "--timeout=2" };
    let run = ENDINGS.check(device, &[timeout, "--", case, "mistake"]).run(2);
    assert_eq!(alarms(&run), [(Mode::InvalidFree, &*ENDINGS.path(), ENDINGS.line("mistake"))]);
    let place = match case {
        "host-loop" => format!("in host code at {}:{}", ENDINGS.path(), ENDINGS.line(case)),
        _ => "launch".into(),
    };
    let reason = run.incomplete.unwrap();
    assert!(reason.contains(&place) && reason.contains("--timeout") && run.ended.is_none(), "{reason}");
}

fn an_access_is_judged(device: &str, case: &str, mode: Option<Mode>) {
    let (run, path) = (HOST_ACCESS.check(device, &["--", case]).run(mode.is_some().into()), HOST_ACCESS.path());
    assert_eq!(alarms(&run), Vec::from_iter(mode.map(|mode| (mode, &*path, HOST_ACCESS.line(case)))));
    assert_eq!(run.stdout == "went on\n", mode != Some(Mode::DevicePointerOnHost));
}

#[apply(discover!)]
#[on(sim, gpu)]
#[needs(check_lacks)]
fn buffers_and_launches_are_named_from_the_source(device: &str) {
    let account = RUNTIME.check(device, &["--", "names"]).run(0).diagnosis.account;
    let allocated = account.buffers.iter().filter(|buffer| buffer.location.is_some());
    assert_eq!(allocated.map(|buffer| &buffer.name).collect::<Vec<_>>(), ["out", "left", "right"]);
    assert_eq!(account.launches[0].location.as_ref().unwrap().line, RUNTIME.line("launch"));
}

#[apply(discover!)]
#[on(sim, gpu)]
#[needs(check_lacks)]
fn kernels_print_in_order(device: &str) {
    assert_eq!(RUNTIME.check(device, &["--", "printf"]).run(0).stdout, "from the kernel\nOK\n");
}

/// This program and the next make mistakes on purpose, to see how they are answered.
#[apply(discover!)]
#[on(sim, gpu)]
#[needs(check_lacks, cuda_13_lacks)]
fn graph_calls_are_answered_as_by_an_h100(device: &str) {
    const CALLS: Fixture = Fixture("graph_calls");
    CALLS.assert_is_recorded(&CALLS.check(device, &[]).run(1).stdout);
}

#[apply(discover!)]
#[on(sim, gpu)]
#[needs(check_lacks)]
fn calls_from_a_kernel_are_answered_as_by_an_h100(device: &str) {
    const CALLS: Fixture = Fixture("child_calls");
    CALLS.assert_is_recorded(&CALLS.check(device, &["-rdc=true"]).run(1).stdout);
}

#[apply(discover!)]
#[on(sim, gpu)]
#[needs(check_lacks)]
fn a_kernel_that_went_unwatched_does_not_pass(device: &str) {
    let run = Fixture("unwatched").check(device, &[]).run(2);
    assert!(run.diagnosis.unwatched_kernels[0].contains("`sample`") && run.incomplete.unwrap().contains("`sample`"));
    let run = Fixture("unwatched").check(device, &["--", "mistake"]).run(1);
    assert_eq!(run.diagnosis.findings[0].mode, Mode::UnwrittenOutput, "a buffer out of its reach is still followed");
}

#[apply(discover!)]
#[on(sim, gpu)]
#[needs(check_lacks)]
fn static_destructors_are_part_of_the_run(device: &str) {
    let run = ENDINGS.check(device, &["--", "destructor"]).run(0);
    assert_eq!((&*run.stdout, run.diagnosis.findings), ("started\ndestructor 3\n", vec![]));
}

#[apply(discover!)]
#[on(sim, gpu)]
#[needs(check_lacks)]
fn giving_up_on_an_error_is_not_clean(device: &str) {
    let run = ENDINGS.check(device, &["--", "huge-allocation"]).run(1);
    assert_eq!((alarms(&run).len(), &*run.diagnosis.cuda_errors[0].error), (0, "cudaErrorMemoryAllocation"));
}

#[apply(discover!)]
#[on(sim, gpu)]
#[needs(check_lacks)]
fn a_wild_store_harms_only_the_program(device: &str) {
    let run = ENDINGS.check(device, &["--", "wild-store"]).run(1);
    assert_eq!((alarms(&run)[0].0, run.ended), (Mode::OutOfBounds, None));
}

#[apply(discover!)]
#[needs(check_lacks)]
fn runaway_recursion_in_a_kernel_is_not_clean() {
    let run = ENDINGS.check("sim", &["--", "kernel-recursion"]).run(1);
    assert!(!run.diagnosis.cuda_errors.is_empty());
}

/// Not tried on a GPU, which may be driving a display or shared with others.
#[apply(discover!)]
#[needs(check_lacks)]
fn a_slow_kernel_is_stopped() {
    a_long_run_is_stopped_and_not_judged("sim", "huge-grid");
}

#[apply(discover!)]
#[needs(check_lacks)]
fn a_call_that_the_simulator_lacks_ends_the_run() {
    let run = ENDINGS.check("sim", &["--", "lacking", "mistake"]).run(2);
    assert_eq!(alarms(&run)[0].0, Mode::InvalidFree);
    let reason = format!("not supported: cudaIpcCloseMemHandle at {}:{}", ENDINGS.path(), ENDINGS.line("lacking"));
    assert_eq!(run.incomplete, Some(reason));
}

#[apply(discover!)]
#[needs(check_lacks)]
fn a_crash_inside_a_copy_is_the_programs() {
    let run = ENDINGS.check("sim", &["--", "bad-destination", "mistake"]).run(1);
    assert_eq!(alarms(&run)[0].0, Mode::InvalidFree);
    assert!(run.ended.unwrap().ends_with("inside a CUDA call"));
}

#[apply(discover!)]
#[needs(check_lacks)]
fn an_allowed_mode_is_dropped() {
    let run = ENDINGS.check("sim", &["--allow=invalid-free,leak", "--", "nothing", "mistake"]).run(0);
    assert_eq!((run.diagnosis.findings, run.allowed[0].mode), (vec![], Mode::InvalidFree));
    ENDINGS.check("sim", &["--allow=races"]).refused(&["global-race"]);
}

#[apply(discover!)]
#[needs(check_lacks)]
fn a_comment_accepts_a_finding_on_its_line_alone() {
    let run = ALLOWING.check("sim", &["--", "accepted"]).run(0);
    assert_eq!((alarms(&run), run.allowed.len()), (vec![], 2));
    let run = ALLOWING.check("sim", &["--", "elsewhere"]).run(1);
    assert_eq!(
        (alarms(&run), run.allowed.len()),
        (vec![(Mode::GlobalRace, &*ALLOWING.path(), ALLOWING.line("other"))], 1)
    );
    let run = ALLOWING.check("sim", &["--", "misspelt"]).run(1);
    assert!(run.diagnosis.findings[0].notes.iter().any(|note| note.contains("`race`, which is not a mode")));
}

#[apply(discover!)]
#[needs(check_lacks)]
fn findings_survive_being_killed() {
    let run = ENDINGS.check("sim", &["--", "killed", "mistake"]).run(2);
    assert_eq!(alarms(&run)[0].0, Mode::InvalidFree);
}

#[apply(discover!)]
#[needs(check_lacks)]
fn an_endless_loop_is_named() {
    for case in ["doubling", "search", "wrong-counter", "counting-wait"] {
        let run = LOOPS.check("sim", &["--", case]).run(1);
        assert_eq!(alarms(&run), [(Mode::Hang, &*LOOPS.path(), LOOPS.line(case))], "{case}");
    }
}

#[apply(discover!)]
#[needs(check_lacks)]
fn a_slow_loop_is_no_hang() {
    for case in ["counter-in-memory", "late-flag", "odometer", "timed"] {
        LOOPS.check("sim", &["--", case]).run(0);
    }
}
