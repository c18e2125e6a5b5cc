//! The driver API, and the languages that reach CUDA through it, on each device.

use std::process::Command;
use std::sync::LazyLock;
use std::{env, fs, path};

use libtest_mimic::Trial;
use pitfalls::findings::{Mode, Run};

use crate::fixtures::{Answer, Fixture, Project, alarms};
use crate::support::{self, apply, check_lacks, device_lacks, discover, panicking_trial};

const DRIVER: Fixture = Fixture("driver");
const PYTHON: &str = "tests/check/python";

/// Each program that squares four numbers, or with the argument 5 one too many, and the modules that it needs.
const SQUARES: [(&str, &[&str]); 4] = [
    ("core_squares.py", &["cuda.core"]),
    ("cupy_squares.py", &["cupy"]),
    ("pycuda_squares.py", &["pycuda"]),
    ("triton_squares.py", &["triton", "torch"]),
];

const CUDARC_MANIFEST: &str = r#"[package]
name = "squares"
edition = "2024"

[dependencies]
cudarc = { version = "0.19", default-features = false, features = ["std", "driver", "nvrtc", "dynamic-loading", "cuda-13000"] }
"#;

const CUDARC_TEST: &str = r#"use cudarc::driver::{CudaContext, LaunchConfig, PushKernelArg};

#[test]
fn squares() -> Result<(), Box<dyn std::error::Error>> {
    let context = CudaContext::new(0)?;
    let stream = context.default_stream();
    let ptx = cudarc::nvrtc::compile_ptx(include_str!("squares.cu"))?;
    let kernel = context.load_module(ptx)?.load_function("squares")?;
    let mut out = stream.alloc_zeros::<i32>(4)?;
    let threads = std::env::var("THREADS")?.parse()?;
    let shape = LaunchConfig { grid_dim: (1, 1, 1), block_dim: (threads, 1, 1), shared_mem_bytes: 0 };
    unsafe { stream.launch_builder(&kernel).arg(&mut out).launch(shape) }?;
    assert_eq!(stream.clone_dtoh(&out)?, [0, 1, 4, 9]);
    Ok(())
}
"#;

const KERNEL: &str =
    "extern \"C\" __global__ void squares(int *out) {\n    out[threadIdx.x] = threadIdx.x * threadIdx.x;\n}\n";

/// Loads `squares` from the file that it is given, or compiles it from a `.cu` file, and launches five threads on line 20.
const LOADER: &str = r#"#include <cuda.h>
#include <fstream>
#include <nvrtc.h>
#include <string>
int main(int, char **words) {
    std::ifstream file(words[1], std::ios::binary);
    std::string code(std::istreambuf_iterator<char>(file), {});
    if (std::string(words[1]).find(".cu", 0) + 3 == std::string(words[1]).size()) {
        nvrtcProgram program; size_t size; const char *option = "-arch=sm_90";
        nvrtcCreateProgram(&program, code.c_str(), 0, 0, 0, 0);
        nvrtcCompileProgram(program, 1, &option);
        nvrtcGetCUBINSize(program, &size); code.resize(size); nvrtcGetCUBIN(program, &code[0]);
    }
    CUcontext context; CUmodule module; CUfunction kernel; CUdeviceptr out;
    cuInit(0); cuDevicePrimaryCtxRetain(&context, 0); cuCtxSetCurrent(context);
    cuModuleLoadData(&module, code.c_str());
    cuModuleGetFunction(&kernel, module, "squares");
    cuMemAlloc(&out, 16);
    void *arguments[] = {&out};
    return cuLaunchKernel(kernel, 1, 1, 1, 5, 1, 1, 0, 0, arguments, 0);
}
"#;

fn commands_lack() -> Option<String> {
    (!cfg!(target_arch = "x86_64")).then(|| "needs x86-64".into()).or_else(check_lacks)
}

fn nvrtc_lacks() -> Option<String> {
    let folders = pitfalls::toolkit::Toolkit::find().map(|toolkit| toolkit.library_folders()).unwrap_or_default();
    let has_nvrtc = folders.iter().any(|folder| folder.join("libnvrtc.so.13").exists());
    commands_lack().or_else(|| (!has_nvrtc).then(|| "needs NVRTC 13, which `pitfalls setup` installs".into()))
}

fn own_toolkit_lacks() -> Option<String> {
    let is_own = pitfalls::toolkit::Toolkit::find().is_ok_and(|toolkit| toolkit.own_folder().is_some());
    nvrtc_lacks().or_else(|| (!is_own).then(|| "needs the nvcc that `pitfalls setup` installs".into()))
}

fn cargo_lacks() -> Option<String> {
    nvrtc_lacks().or_else(|| env::var_os("CARGO").is_none().then(|| "needs to be run by Cargo".into()))
}

fn python_lacks(modules: &[&str]) -> Option<String> {
    const LIST: &str = "import importlib.util as u, sys\n\
        print(*(m for m in sys.argv[1:] if u.find_spec(m.split('.')[0]) and u.find_spec(m)))";
    static INSTALLED: LazyLock<String> = LazyLock::new(|| {
        let all = SQUARES.iter().flat_map(|(_, modules)| *modules).chain(&["numba_cuda", "sys"]);
        let listed = Command::new("python3").args(["-c", LIST]).args(all).output();
        listed.map(|output| String::from_utf8_lossy(&output.stdout).into()).unwrap_or_default()
    });
    let missing = modules.iter().find(|module| !INSTALLED.split_whitespace().any(|name| name == **module));
    commands_lack().or_else(|| missing.map(|module| format!("needs python3 with `{module}`")))
}

fn numba_lacks() -> Option<String> {
    python_lacks(&["numba_cuda"])
}

/// A trial for each of the [`SQUARES`], on each device.
pub fn trials() -> Vec<Trial> {
    let mut trials = Vec::new();
    for device in ["sim", "gpu"] {
        for (file, modules) in SQUARES {
            let needs_gpu = (modules == ["cupy"] && device == "sim").then(|| "CuPy needs a GPU".into());
            let lacking = device_lacks(device).or(needs_gpu).or_else(|| python_lacks(modules));
            let name = format!("{device}::languages::{}", modules[0]);
            trials.push(panicking_trial(name, lacking, move || an_overflow_is_found(device, file)));
        }
    }
    trials
}

#[apply(discover!)]
#[on(sim, gpu)]
#[needs(check_lacks)]
fn the_driver_answers_as_nvidias_does(device: &str) {
    for part in ["modules", "libraries", "memory", "runtime"] {
        assert_eq!(DRIVER.check(device, &["--", part]).run(0).stdout, "OK\n");
    }
    let run = DRIVER.check(device, &["--", "overflow"]).run(1);
    assert_eq!(alarms(&run)[0], (Mode::OutOfBounds, &*DRIVER.path(), DRIVER.line("overflow")));

    let run = DRIVER.check(device, &["--", "lacking"]).run(if device == "sim" { 2 } else { 0 });
    assert!(run.stdout.starts_with("found\n"));
    assert_eq!(run.incomplete.is_some_and(|reason| reason.starts_with("not supported")), device == "sim");
}

/// The run of a Python program, and what it printed.
fn python(device: &str, words: &[&str], status: i32) -> (Run, String) {
    let mut command = support::pitfalls();
    command.current_dir(PYTHON).args(["check", "--format=json", "--device", device, "--", "python3"]).args(words);
    let answer = Answer::of(&mut command);
    let report: serde_json::Value = serde_json::from_str(&answer.stdout).expect(&answer.stderr);
    (answer.run(status), report["stdout"].as_str().unwrap().into())
}

/// Sees that the first finding has this mode, names each of `names`, and shows these lines.
#[track_caller]
fn assert_first(run: &Run, mode: Mode, names: &[&str], lines: &[(&str, u32)]) {
    let finding = &run.diagnosis.findings[0];
    let shown: Vec<_> = finding.locations.iter().map(|label| (&*label.location.file, label.location.line)).collect();
    assert_eq!(finding.mode, mode);
    assert!(names.iter().all(|name| finding.message.contains(&format!("`{name}"))), "{}", finding.message);
    assert!(lines.iter().all(|line| shown.contains(line)), "{shown:?} lacks one of {lines:?}");
}

/// The lines of a Python program that end in these comments.
fn marked<'a>(file: &'a str, comments: &[&str]) -> Vec<(&'a str, u32)> {
    let text = fs::read_to_string(format!("{PYTHON}/{file}")).unwrap();
    let is_marked = |line: &str, comment| ["#", "//"].iter().any(|mark| line.ends_with(&format!("{mark} {comment}")));
    let line = |comment| text.lines().position(|line| is_marked(line, comment)).unwrap() as u32 + 1;
    comments.iter().map(|comment| (file, line(comment))).collect()
}

fn an_overflow_is_found(device: &str, file: &str) {
    let (run, printed) = python(device, &[file, "4"], 0);
    assert_eq!((alarms(&run), &*printed), (vec![], "[0 1 4 9]\n"));
    let (run, _) = python(device, &[file, "5"], 1);
    assert_first(&run, Mode::OutOfBounds, &["squares", "out`"], &marked(file, &["store", "launch"]));
}

#[apply(discover!)]
#[on(sim, gpu)]
#[needs(numba_lacks)]
fn numbas_kernels_have_lines_and_names(device: &str) {
    const FILE: &str = "numba_sums.py";
    let (run, printed) = python(device, &[FILE], 0);
    assert_eq!((run.diagnosis.findings.len(), &*printed), (0, "[2016 6112]\n"));
    let (run, _) = python(device, &[FILE, "racy"], 1);
    assert_first(&run, Mode::SharedRace, &["part`"], &marked(FILE, &["store", "load", "launch"]));
    assert_eq!(run.diagnosis.account.launches[0].kernel, "row_sums");
    assert_eq!(python(device, &["numba_grid.py"], 0).1, "[63 62]\n");
}

#[apply(discover!)]
#[on(sim, gpu)]
#[needs(cargo_lacks)]
fn cargos_runner_checks_a_test(device: &str) {
    let project =
        Project::new(&[("Cargo.toml", CUDARC_MANIFEST), ("src/lib.rs", CUDARC_TEST), ("src/squares.cu", KERNEL)]);
    let pitfalls = project.pitfalls();
    let runner = [pitfalls.get_program().to_str().unwrap(), "check", "--format=json", "--device", device, "--"];
    project.write(".cargo/config.toml", format!("[target.x86_64-unknown-linux-gnu]\nrunner = {runner:?}\n"));
    let test = |threads| {
        let mut cargo = Command::new(env::var_os("CARGO").unwrap());
        cargo.current_dir(project.path("")).env("THREADS", threads).args([
            "test",
            "--lib",
            "--offline",
            "--target-dir",
        ]);
        Answer::of(cargo.arg(path::absolute("target/tmp/cudarc").unwrap()))
    };
    assert_eq!(alarms(&test("4").run(0)), []);
    let lines = [("src/squares.cu", 2), ("src/lib.rs", 9), ("src/lib.rs", 12)];
    assert_first(&test("5").run(1), Mode::OutOfBounds, &["squares`", "out`"], &lines);
}

#[apply(discover!)]
#[needs(own_toolkit_lacks)]
fn nvrtc_is_found_though_the_user_has_put_our_nvcc_on_the_path() {
    let nvcc = pitfalls::toolkit::Toolkit::find().unwrap().nvcc;
    let path = format!("{}:{}", nvcc.parent().unwrap().display(), env::var("PATH").unwrap());
    let project = Project::new(&[("main.cpp", LOADER), ("squares.cu", KERNEL)]);
    let mut check = project.command(&["--", "sh", "-c", "nvcc main.cpp -lcuda -lnvrtc && ./a.out squares.cu"]);
    assert_eq!(alarms(&Answer::of(check.env("PATH", path)).run(1)), [(Mode::OutOfBounds, "squares.cu", 2)]);
}

#[apply(discover!)]
#[needs(nvrtc_lacks)]
fn a_module_is_watched_in_any_form_that_leads_to_ptx() {
    let project = Project::new(&[("main.cpp", LOADER), ("squares.cu", KERNEL)]);
    let check = |line: &str| project.check(&["--", "sh", "-c", line]);
    let build =
        "nvcc main.cpp -lcuda -lnvrtc && nvcc -arch=sm_90 -fatbin squares.cu && nvcc -arch=sm_90 -cubin squares.cu";
    let runs = check(&format!("{build} && for form in cu fatbin cubin; do ./a.out squares.$form; done")).runs(1);
    let (kernel, launch) = ((Mode::OutOfBounds, "squares.cu", 2), (Mode::OutOfBounds, "main.cpp", 20));
    assert_eq!(runs.iter().map(alarms).collect::<Vec<_>>(), [[kernel], [kernel], [launch]]);

    let run = check("nvcc -arch=sm_80 -cubin squares.cu && ./a.out squares.cubin").run(1);
    assert_eq!(alarms(&run)[0], (Mode::NoKernelImage, "main.cpp", 16));
    let run = project.check(&["main.cpp", "-lcuda", "-lnvrtc", "--", "squares.cu"]).run(1);
    assert_eq!(alarms(&run), [kernel]);

    let run = check("env -u LD_PRELOAD nvcc -arch=sm_90 -cubin squares.cu && ./a.out squares.cubin").run(2);
    assert!(run.incomplete.unwrap().contains("`squares`, which comes without PTX"));
}

fn bare_python_lacks() -> Option<String> {
    python_lacks(&["sys"])
}

#[apply(discover!)]
#[needs(bare_python_lacks)]
fn the_users_own_settings_for_python_prevail() {
    const SHOW: &str = "import ctypes, os, sitecustomize\nctypes.CDLL('libcuda.so.1').cuInit(0)\n\
        print(sitecustomize.OWN, os.environ['CUPY_CACHE_IN_MEMORY'], os.environ['PYTORCH_NO_CUDA_MEMORY_CACHING'])";
    let project = Project::new(&[("own/sitecustomize.py", "OWN = 7")]);
    let mut command = project.command(&["--", "python3", "-c", SHOW]);
    command.env("PYTHONPATH", "own").env("CUPY_CACHE_IN_MEMORY", "0").env_remove("PYTORCH_NO_CUDA_MEMORY_CACHING");
    let answer = Answer::of(&mut command);
    assert!(answer.stdout.contains(r#""7 0 1\n""#), "{answer:?}");
}

#[apply(discover!)]
#[needs(bare_python_lacks)]
fn what_python_allocates_is_no_leak() {
    const ALLOCATE: &str = "from ctypes import *\ncuda, context = CDLL('libcuda.so.1'), c_void_p()\ncuda.cuInit(0)\n\
        cuda.cuDevicePrimaryCtxRetain(byref(context), 0)\ncuda.cuCtxSetCurrent(context)\n\
        print(cuda.cuMemAlloc_v2(byref(c_uint64()), c_size_t(64)))";
    let project = Project::new(&[("allocate.py", ALLOCATE)]);
    let answer = Answer::of(&mut project.command(&["--", "python3", "allocate.py"]));
    assert!(answer.stdout.contains(r#""0\n""#) && answer.stdout.contains("allocate.py"), "{answer:?}");
    assert!(!answer.stdout.contains(r#""leak""#), "{answer:?}");
}
