//! `check -- COMMAND`: builds, and the processes of a test suite.

use std::fs;
use std::io::{BufRead, BufReader};
use std::path::Path;
use std::process::{Command, Stdio};

use pitfalls::findings::{Mode, Run};
use pitfalls::toolkit::Toolkit;
use serde_json::Value;

use crate::fixtures::{Answer, Project, alarms, entries, in_own_group, press_ctrl_c};
use crate::support::{apply, check_lacks, discover};

const OVERFLOW: (Mode, &str, u32) = (Mode::OutOfBounds, "kernels.cu", 2);
const RACE: (Mode, &str, u32) = (Mode::GlobalRace, "kernels.cu", 6);

fn lacks(program: &str) -> Option<String> {
    check_lacks().or_else(|| which::which(program).err().map(|_| format!("needs {program}")))
}

fn make_lacks() -> Option<String> {
    lacks("make")
}

fn cmake_lacks() -> Option<String> {
    lacks("cmake")
}

fn setup_lacks() -> Option<String> {
    let is_setups = Toolkit::find().is_ok_and(|toolkit| toolkit.own_folder().is_some());
    check_lacks().or((!is_setups).then(|| "needs the nvcc of `pitfalls setup` to be the one in use".into()))
}

/// The project beside these tests, in a folder with a space and an accent in its name.
fn project() -> Project {
    let project = Project::named("my café ");
    for file in entries(Path::new("tests/check/project")) {
        project.write(file.file_name().unwrap().to_str().unwrap(), fs::read(&file).unwrap());
    }
    project
}

fn shell(project: &Project, options: &[&str], line: &str) -> Answer {
    project.check(&[options, &["--", "sh", "-c", line]].concat())
}

fn report(answer: &Answer) -> Value {
    serde_json::from_str(&answer.stdout).unwrap()
}

type Alarm<'a> = (Mode, &'a str, u32);

fn summary(runs: &[Run]) -> Vec<(&str, Vec<Alarm<'_>>)> {
    runs.iter().map(|run| (&*run.name, alarms(run))).collect()
}

#[apply(discover!)]
#[on(sim, gpu)]
#[needs(make_lacks)]
fn each_process_of_a_make_project_is_a_run(device: &str) {
    let project = project();
    let check = |line| shell(&project, &["--device", device], line);
    let first = check("make -s test");
    assert_eq!(summary(&first.runs(0)), [("./app right", vec![])]);
    assert_eq!((&report(&first)["stdout"], &report(&first)["runs"][0]["clean"]), (&"7\n".into(), &true.into()));
    assert_eq!(report(&first)["device"]["kind"], device);

    let run = check("./app overflow").run(1);
    assert_eq!(alarms(&run), [OVERFLOW]);
    assert!(run.diagnosis.findings[0].message.contains("`d_out`"));

    // The program needs nothing of the check's, which is gone.
    let libraries = Answer::of(Command::new("ldd").arg(project.path("app"))).stdout;
    assert!(libraries.contains("libcudart.so") && !libraries.contains("not found"), "{libraries}");

    let runs =
        check("./app fork overflow; ./app race exec right; ./app right _exit; ./app right terminate; true").runs(1);
    let expected = [
        ("./app fork overflow", vec![OVERFLOW]),
        ("./app race exec right", vec![RACE]),
        ("./app right", vec![]),
        ("./app right _exit", vec![]),
        ("./app right terminate", vec![]),
    ];
    assert_eq!(summary(&runs), expected);
    assert!(runs.iter().all(|run| run.ended.is_none() && run.incomplete.is_none()));

    // As on a GPU, a child cannot use what its parent has started.
    assert_eq!(report(&check("./app right fork idle"))["stdout"], "7\n0 device\n");

    let endings = check("./app right fail; echo $?; ./app right abort; echo $?");
    assert_eq!(report(&endings)["stdout"], "7\n3\n7\n134\n");
    let ended: Vec<_> = endings.runs(1).into_iter().flat_map(|run| run.ended).collect();
    assert_eq!(ended, ["exited with status 3", "aborted at main.cpp:21"]);
}

#[apply(discover!)]
#[on(sim, gpu)]
#[needs(cmake_lacks)]
fn each_test_of_ctest_is_a_run(device: &str) {
    // nvcc cannot find the native architecture with a space in the path of its temporary folder.
    let line = "unset TMPDIR; cmake -B build >&2 && cmake --build build >&2 && ctest -j 4 --test-dir build";
    let mut runs = shell(&project(), &["--device", device], line).runs(1);
    runs.sort_by_key(|run| run.name.clone());
    let expected = [
        ("cd build && ./app overflow", vec![OVERFLOW]),
        ("cd build && ./app race", vec![RACE]),
        ("cd build && ./app right", vec![]),
    ];
    assert_eq!(summary(&runs), expected);
}

#[apply(discover!)]
#[on(sim, gpu)]
#[needs(make_lacks)]
fn what_was_built_outside_the_check_is_not_judged(device: &str) {
    let (project, toolkit) = (project(), Toolkit::find().unwrap());
    let folders: String = toolkit.library_folders().iter().map(|folder| format!(" -L{}", folder.display())).collect();
    let mut make = Command::new("make");
    make.current_dir(project.path("")).env("NVCC", &toolkit.nvcc).env("LDFLAGS", folders);
    assert!(make.output().unwrap().status.success());
    for (line, cause) in [("make -s test", "static runtime"), ("rm app; make -s test", "no PTX")] {
        let reason = shell(&project, &["--device", device], line).run(2).incomplete.unwrap();
        assert!(reason.contains(cause) && reason.contains("pitfalls check --"), "{reason}");
    }
}

#[apply(discover!)]
#[needs(make_lacks)]
fn a_debug_build_has_its_lines() {
    assert_eq!(alarms(&shell(&project(), &[], "make -s NVCCFLAGS=-G && ./app overflow").run(1)), [OVERFLOW]);
}

#[apply(discover!)]
#[needs(setup_lacks)]
fn old_code_on_cublas_builds_with_the_compiler_of_setup() {
    let source = "#include <cublas_v2.h>
        int main() {
            cublasHandle_t handle;
            float *d_x, sum;
            cublasCreate(&handle), cudaMalloc(&d_x, 16), cudaMemset(d_x, 0, 16);
            cublasSasum(handle, 5, d_x, 1, &sum);
            cudaThreadSynchronize();
        }";
    let answer = shell(&Project::new(&[("a.cu", source)]), &[], "nvcc -arch=sm_52 a.cu -lcublas -lcuda && ./a.out");
    assert_eq!(alarms(&answer.run(1)), [(Mode::OutOfBounds, "a.cu", 6)]);
    assert!(answer.stderr.contains("sm_75") && answer.stderr.contains("cudaDeviceSynchronize"), "{}", answer.stderr);
}

#[apply(discover!)]
#[needs(check_lacks)]
fn each_load_of_a_library_has_variables_of_its_own() {
    let plugin = r#"__device__ int total;
        __global__ void add() { total += 1; }
        extern "C" int count() {
            int value = 4;
            cudaMemcpyToSymbol(total, &value, 4), add<<<1, 1>>>(), cudaMemcpyFromSymbol(&value, total, 4);
            return value;
        }"#;
    // The second load takes the place of the first. The mapping then keeps the third away from there.
    let main = r#"#include <dlfcn.h>
        #include <stdio.h>
        #include <sys/mman.h>
        int main() {
            for (int round = 0; round < 3; round++) {
                void *plugin = dlopen("./plugin.so", RTLD_NOW);
                printf("%d", ((int (*)(void))dlsym(plugin, "count"))());
                char *place = *(char **)plugin;
                dlclose(plugin);
                if (round == 1) mmap(place, 1 << 16, PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
            }
        }"#;
    let line = "nvcc -shared -Xcompiler=-fPIC plugin.cu -o plugin.so && gcc main.c -ldl && ./a.out";
    let answer = shell(&Project::new(&[("plugin.cu", plugin), ("main.c", main)]), &[], line);
    assert_eq!((alarms(&answer.run(0)), &report(&answer)["stdout"]), (vec![], &"555".into()));
}

#[apply(discover!)]
#[needs(make_lacks)]
fn a_suite_is_judged_as_a_whole() {
    let project = project();
    let failed = shell(&project, &[], "make -s test; exit 4");
    assert_eq!(summary(&failed.runs(1)), [("./app right", vec![])]);
    assert_eq!(report(&failed)["ended"], "exited with status 4");

    let idle = shell(&project, &[], "./app idle");
    assert!(idle.runs(2).is_empty());
    assert_eq!(report(&idle)["incomplete"], "no process of the command used CUDA");

    project.write("right.txt", "8\n");
    assert!(report(&shell(&project, &["--expect", "right.txt"], "./app right"))["missed"].is_string());

    let line = "./app right; ./app right; ./app race";
    let xml = Answer::of(project.pitfalls().args(["check", "--format=junit", "--", "sh", "-c", line])).stdout;
    assert_eq!((xml.matches("<testcase").count(), xml.matches("<failure").count()), (4, 1));
    assert!(xml.contains(r#"name="./app right (run 2)""#), "{xml}");

    let only = |pattern, status| shell(&project, &["--kernel", pattern], "./app overflow; ./app race").runs(status);
    assert_eq!(summary(&only("^cou", 1)), [("./app overflow", vec![]), ("./app race", vec![RACE])]);
    assert!(only("nothing", 2).iter().all(|run| alarms(run).is_empty()));

    // The build holds no code for this GPU, whatever was added to it for the check.
    assert_eq!(alarms(&shell(&project, &["--model", "sm_120"], "./app right").run(1))[0].0, Mode::NoKernelImage);
    assert!(
        shell(&project, &["--timeout", "0.3"], "./app right wait").run(2).incomplete.unwrap().contains("main.cpp:25")
    );
}

#[apply(discover!)]
#[needs(make_lacks)]
fn ctrl_c_leaves_nothing_behind() {
    let project = project();
    let mut command = project.pitfalls();
    command.args(["check", "--", "sh", "-c", "make -s && { setsid ./app right wait & ./app right wait; }"]);
    let mut child = in_own_group(&mut command).stdout(Stdio::piped()).stderr(Stdio::piped()).spawn().unwrap();
    let mut lines = BufReader::new(child.stdout.take().unwrap()).lines().map(Result::unwrap);
    let ids = lines.by_ref().filter_map(|line| Some(format!("/proc/{}", line.strip_prefix("process ")?)));
    let processes: Vec<_> = ids.take(2).collect();
    press_ctrl_c(&child);
    assert_eq!(child.wait_with_output().unwrap().status.code(), None);
    assert!(processes.len() == 2 && processes.iter().all(|process| !Path::new(process).exists()));
    assert!(entries(&project.path("tmp")).is_empty());
}

#[apply(discover!)]
#[needs(check_lacks)]
fn a_mistaken_command_is_named() {
    let project = Project::new(&[]);
    project.check(&["--", "no-such-program"]).refused(&["no command `no-such-program`"]);
    project.check(&["--", "make test"]).refused(&["sh -c"]);
    project.check(&["--", "main.cu"]).refused(&["before any `--`"]);
    project.check(&["-O2", "--", "true"]).refused(&["`-O2`"]);
    project.check(&["--kernel", "(", "--", "true"]).refused(&["--kernel"]);
}
