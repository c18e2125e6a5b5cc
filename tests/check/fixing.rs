//! `pitfalls fix`, `--expect`, and the edit that `check` suggests.

use std::os::unix::process::ExitStatusExt;
use std::process::{Command, Stdio};
use std::time::Duration;
use std::{fs, thread};

use serde_json::{Value, json};

use crate::fixtures::{Answer, Fixture, Project, SMALL, entries};
use crate::support::{apply, check_lacks, discover};

/// Adds up as many ones as a file and its standard input say. Its grid is rounded down, and its kernel races.
const MAIN: &str = r#"#include <cstdio>
#include "add.cuh"
int count();
int main() {
	int n = count(), sum = 0, *d_sum, *d_seen, seen[100];
	cudaMalloc(&d_sum, sizeof sum);
	cudaMalloc(&d_seen, sizeof seen);
	cudaMemset(d_sum, 0, sizeof sum);
	add<<<n / 32, 32>>>(d_sum, d_seen, n); // déjà vu
	cudaMemcpy(&sum, d_sum, sizeof sum, cudaMemcpyDeviceToHost);
	cudaMemcpy(seen, d_seen, sizeof seen, cudaMemcpyDeviceToHost);
	printf("%d\n", sum);
}"#;

const KERNEL: &str = "__global__ void add(int *sum, int *seen, int n) {
    int i = blockIdx.x * blockDim.x + threadIdx.x;
    if (i >= n) return;
    seen[i] = 1;
    *sum += 1;
}
";

const COUNT: &str = r#"#include <cstdio>
int count() {
    int a = 0, b = 0;
    return fscanf(fopen("count.txt", "r"), "%d", &a) + scanf("%d", &b) == 2 ? a + b : 0;
}
"#;

fn fix(project: &Project, words: &[&str]) -> Answer {
    Answer::of(project.pitfalls().arg("fix").args(words))
}

#[apply(discover!)]
#[needs(check_lacks)]
fn git_applies_a_patch_to_several_files_and_none_is_touched_before() {
    let latin1 = |text: &str| text.replace('\n', "\r\n").chars().map(|letter| letter as u8).collect::<Vec<_>>();
    let kernel = format!("\u{feff}{KERNEL}");
    let files =
        [("inc/add.cuh", &*kernel), ("count.cpp", COUNT), ("count.txt", "60"), ("more", "40"), ("right", "100")];
    let project = Project::new(&files);
    project.write("mes données/main.cu", latin1(MAIN));
    let mut command = project.pitfalls();
    command.args(["fix", "mes données/main.cu", "count.cpp", "-I", "inc", "--expect", "right"]);
    let done = command.stdin(fs::File::open(project.path("more")).unwrap()).output().unwrap();
    let said = String::from_utf8_lossy(&done.stderr);
    assert!(done.status.success() && said.contains("ran 3 times") && said.contains("after 3 builds"), "{said}");
    let read = || ["mes données/main.cu", "inc/add.cuh"].map(|name| fs::read(project.path(name)).unwrap());
    assert_eq!(read(), [latin1(MAIN), kernel.clone().into()]);
    assert!(entries(&project.path("tmp")).is_empty());

    project.write("patch", done.stdout);
    assert!(Command::new("git").args(["apply", "patch"]).current_dir(project.path("")).status().unwrap().success());
    let patched =
        [latin1(&MAIN.replace("n / 32", "(n + 31) / 32")), kernel.replace("*sum += 1", "atomicAdd(sum, 1)").into()];
    assert_eq!(read(), patched);
}

#[apply(discover!)]
#[needs(check_lacks)]
fn the_five_forum_mistakes_are_repaired() {
    for name in pitfalls::scenario::TOUR {
        let project = Project::new(&[("right", "OK")]);
        assert_eq!(Answer::of(project.pitfalls().args(["export", name, "."])).status, Some(0));
        let before = fs::read(project.path("buggy.cu")).unwrap();
        let answer = fix(&project, &["buggy.cu", "--write", "--expect", "right"]);
        assert!(answer.status == Some(0) && answer.stderr.contains("after 2 builds"), "{name}: {answer:?}");
        assert_ne!(fs::read(project.path("buggy.cu")).unwrap(), before);
    }
}

#[apply(discover!)]
#[needs(check_lacks)]
fn an_edit_is_untested_in_check_and_withheld_if_it_misses_the_expected_output() {
    let program = format!(
        "{KERNEL}{}",
        MAIN.replace("#include \"add.cuh\"\nint count();", "int count() { return 100; }").replace("n / 32", "4")
    );
    let project = Project::new(&[("a.cu", &program), ("right", "100\r\n"), ("other", "7")]);
    let report = |format| Answer::of(project.pitfalls().args(["check", "a.cu", "--format", format])).stdout;
    let text = report("text").split_whitespace().collect::<Vec<_>>().join(" ");
    assert!(text.contains("edit: change line 5 to `atomicAdd(sum, 1);` (untested;"), "{text}");
    let new = "    atomicAdd(sum, 1);\n";
    let edit = project.check(&["a.cu"]).run(1).diagnosis.findings.remove(0).edit.unwrap();
    assert_eq!(
        (edit.tested, edit.changes[0].line, edit.changes[0].removed, &*edit.changes[0].inserted),
        (false, 5, 1, new)
    );
    let log: Value = serde_json::from_str(&report("sarif")).unwrap();
    let region = json!({"startLine": 5, "startColumn": 1, "endLine": 6, "endColumn": 1});
    assert_eq!(
        log["runs"][0]["results"][0]["fixes"][0]["artifactChanges"],
        json!([{"artifactLocation": {"uri": "a.cu"}, "replacements": [{"deletedRegion": region, "insertedContent": {"text": new}}]}])
    );

    let answer = fix(&project, &["a.cu", "--write", "--expect", "other"]);
    assert_eq!((answer.status, &*answer.stdout), (Some(1), ""), "{}", answer.stderr);
    assert_eq!(fs::read_to_string(project.path("a.cu")).unwrap(), program);

    project.write("a.cu", program.replace("*sum += 1", "atomicAdd(sum, 1)"));
    assert_eq!(project.check(&["a.cu", "--expect", "right"]).run(0).missed, None);
    let missed = project.check(&["a.cu", "--expect", "other"]).run(1).missed;
    assert_eq!(missed.unwrap(), "printed `100` on line 1, where other has `7`");
    let answer = fix(&project, &["a.cu"]);
    assert!(answer.status == Some(0) && answer.stdout.is_empty() && answer.stderr.contains("nothing to fix"));
    assert_eq!(fix(&project, &["missing.cu"]).status, Some(2));
    assert_eq!(fix(&project, &["a.cu", "--expect", "missing"]).status, Some(2));
}

#[apply(discover!)]
#[needs(check_lacks)]
fn no_guard_is_advised_whose_limit_the_kernel_cannot_name() {
    let finding = Fixture("repeats").check("sim", &["--", "unguarded"]).run(1).diagnosis.findings.remove(0);
    assert_eq!((finding.mode.to_string(), finding.edit), ("out-of-bounds".into(), None));
}

#[apply(discover!)]
#[needs(check_lacks)]
fn a_wait_is_advised_only_for_an_event_that_was_recorded() {
    let timed = "cudaEvent_t a, b;\ncudaEventCreate(&a), cudaEventCreate(&b), cudaEventRecord(a);\n\
                 fill<<<1, N>>>(p);\nRECORD;\nfloat time;\ncudaEventElapsedTime(&time, a, b);\n";
    let project = Project::new(&[("a.cu", &SMALL.replace("fill<<<1, N>>>(p);", timed))]);
    for (record, is_advised) in [("-DRECORD=cudaEventRecord(b)", true), ("-DRECORD=", false)] {
        let finding = project.check(&["a.cu", record]).run(1).diagnosis.findings.remove(0);
        assert_eq!((finding.mode.to_string(), finding.edit.is_some()), ("unchecked-error".into(), is_advised));
    }
}

#[apply(discover!)]
#[needs(check_lacks)]
fn an_interrupted_search_leaves_no_copy() {
    let project = Project::new(&[("a.cu", &SMALL.replace("p, sizeof h, cuda", "p, 4, cuda").replace("sizeof h", "4"))]);
    let mut child = project.pitfalls().args(["fix", "a.cu"]).stderr(Stdio::null()).spawn().unwrap();
    while !entries(&project.path("tmp")).iter().any(|folder| folder.to_string_lossy().contains("pitfalls-fix-")) {
        assert!(child.try_wait().unwrap().is_none());
        thread::sleep(Duration::from_millis(5));
    }
    // SAFETY: the child has not been waited for. A test runner may have been told to ignore Ctrl-C, but not this.
    unsafe { libc::kill(child.id() as i32, libc::SIGTERM) };
    assert_eq!((child.wait().unwrap().signal(), entries(&project.path("tmp"))), (Some(libc::SIGTERM), vec![]));
}
