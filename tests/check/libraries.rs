//! Calls to NVIDIA's libraries, and code for older versions of CUDA, on each device.

use std::fs;

use pitfalls::findings::Mode;
use pitfalls::toolkit::Toolkit;

use crate::fixtures::{Answer, Fixture, alarms};
use crate::support::{apply, check_lacks, discover};

const MISTAKES: Fixture = Fixture("libraries/mistakes");

/// Each case, with its mode and the comment on the line that the finding points to first.
const CASES: [(&str, Mode, &str); 11] = [
    ("beta", Mode::UninitializedRead, "beta"),
    ("unset-sum", Mode::UninitializedRead, "unset-sum"),
    ("half", Mode::UninitializedRead, "kernel reads"),
    ("overrun", Mode::OutOfBounds, "overrun"),
    ("spectrum", Mode::OutOfBounds, "spectrum"),
    ("host", Mode::HostPointerOnDevice, "host"),
    ("freed", Mode::UseAfterFree, "freed"),
    ("refused", Mode::UncheckedError, "refused"),
    ("race", Mode::StreamRace, "race"),
    ("early", Mode::MissingSync, "early"),
    ("dropped", Mode::ResultNotCopied, "dropped"),
];

const LINKED: [&str; 4] = ["-lcublas", "-lcufft", "-lcurand", "--"];

fn headers_lack() -> Option<String> {
    let has_them = |toolkit: Toolkit| toolkit.nvcc.with_file_name("../include/cublas_v2.h").exists();
    (!Toolkit::find().is_ok_and(has_them))
        .then(|| "needs the libraries' headers, which `pitfalls setup` installs".into())
}

/// Beside each program lies what it printed on an H100, built with nvcc and run by itself.
fn answers_as_an_h100_does(name: &'static str, device: &str) {
    let run = Fixture(name).check(device, &[]).run(0);
    let recorded = fs::read_to_string(format!("tests/check/programs/{name}.h100.txt")).unwrap();
    // cuBLAS prints a line of its own for each refusal.
    let lines =
        |text: &str| text.lines().filter(|line| !line.starts_with(" ** ")).map(String::from).collect::<Vec<_>>();
    assert_eq!(lines(&run.stdout), lines(&recorded), "{name}");
    assert_eq!(run.diagnosis.unwatched, [] as [String; 0]);
}

#[apply(discover!)]
#[on(sim, gpu)]
#[needs(check_lacks, headers_lack)]
fn results_and_errors_are_an_h100s(device: &str) {
    for name in ["libraries/blas", "libraries/fft", "libraries/rand", "libraries/sparse"] {
        answers_as_an_h100_does(name, device);
    }
}

#[apply(discover!)]
#[on(sim, gpu)]
#[needs(check_lacks, headers_lack)]
fn mistakes_are_found_at_the_call(device: &str) {
    for (case, mode, comment) in CASES {
        let run = MISTAKES.check(device, &[&LINKED[..], &[case]].concat()).run(1);
        assert_eq!(alarms(&run), [(mode, &*MISTAKES.path(), MISTAKES.line(comment))], "{case}");
    }
    MISTAKES.check(device, &[&LINKED[..], &["harmless"]].concat()).run(0);
}

#[apply(discover!)]
#[on(sim, gpu)]
#[needs(check_lacks, headers_lack)]
fn any_other_function_is_unsupported_or_unwatched(device: &str) {
    let answer = MISTAKES.check(device, &["-DUNSUPPORTED", "--", "harmless"]);
    match device {
        "sim" => {
            assert!(answer.status == Some(2) && answer.stdout.contains("not supported: cublasStrsv"), "{answer:?}")
        }
        _ => assert_eq!(answer.run(0).diagnosis.unwatched, ["cuBLAS"]),
    }
}

#[apply(discover!)]
#[on(sim, gpu)]
#[needs(check_lacks, headers_lack)]
fn old_code_builds_with_a_note(device: &str) {
    let answer = Answer::of(Fixture("libraries/old").command(device).args(["-lnvToolsExt", "-arch=sm_60"]));
    assert!(answer.status == Some(0) && answer.stdout.starts_with("OK\n"), "{answer:?}");
    if Toolkit::find().unwrap().version().unwrap().major() >= 13 {
        for cure in [
            "<nvtx3/nvToolsExt.h>",
            "cudaDeviceSynchronize",
            "cudaDevAttrClockRate",
            "cudaMemLocation",
            "cub::Sum",
            "sm_75",
        ] {
            assert!(answer.stderr.contains(cure), "no {cure} in {}", answer.stderr);
        }
    }
}
