//! The program's streams, and what is left when a check is cut off.

use std::io::{BufRead, BufReader, Read, Write};
use std::path::Path;
use std::process::{Child, Command, Stdio};
use std::thread;
use std::time::Duration;

use crate::fixtures::{Answer, Fixture, Project, SMALL, entries, in_own_group, press_ctrl_c};
use crate::support::{apply, check_lacks, discover};

const ENDINGS: Fixture = Fixture("endings");

fn spawn(command: &mut Command) -> Child {
    command.stdin(Stdio::piped()).stdout(Stdio::piped()).stderr(Stdio::piped()).spawn().unwrap()
}

fn signal(child: &Child, name: &str) {
    assert!(Command::new("sh").args(["-c", &format!("kill -{name} {}", child.id())]).status().unwrap().success());
}

/// Waits until no process holds the child's standard error, which all of a check's processes do.
fn wait_for_all(mut child: Child) -> Option<i32> {
    child.stderr.take().unwrap().read_to_end(&mut Vec::new()).unwrap();
    child.wait().unwrap().code()
}

#[apply(discover!)]
#[needs(check_lacks)]
fn input_and_output_pass_through() {
    let mut child = spawn(ENDINGS.command("sim").args(["--", "echo"]));
    child.stdin.take().unwrap().write_all(b"typed\n").unwrap();
    let answer = Answer::from(child.wait_with_output().unwrap());
    assert!(answer.stdout.starts_with("started\ntyped\n") && answer.stderr.ends_with("aside\n"), "{answer:?}");
}

#[apply(discover!)]
#[needs(check_lacks)]
fn gigabytes_of_output_keep_their_ends() {
    let kept = ENDINGS.check("sim", &["--", "flood"]).run(0).stdout;
    assert!(kept.starts_with("started\n") && kept.ends_with("\nlast\n") && kept.len() < 3 << 20);
}

#[apply(discover!)]
#[needs(check_lacks)]
fn a_closed_pipe_ends_the_check() {
    let mut child = spawn(ENDINGS.command("sim").args(["--timeout=0", "--", "chatter"]));
    child.stdout.take().unwrap().read_exact(&mut [0; 100]).unwrap();
    assert_eq!(wait_for_all(child), Some(2));
}

#[apply(discover!)]
#[needs(check_lacks)]
fn nothing_is_left_however_a_check_ends() {
    for ending in [None, Some("TERM"), Some("KILL")] {
        let scratch = tempfile::tempdir().unwrap();
        let mut child = spawn(ENDINGS.command("sim").args(["--", "orphan"]).env("TMPDIR", scratch.path()));
        let mut lines = BufReader::new(child.stdout.take().unwrap()).lines().map(Result::unwrap);
        let ids = lines.by_ref().filter_map(|line| line.split_once(' ')?.1.parse::<u32>().ok());
        let processes: Vec<_> = ids.take(2).map(|id| format!("/proc/{id}")).collect();
        match ending {
            Some(name) => signal(&child, name),
            None => drop(child.stdin.take()),
        }
        assert_eq!(wait_for_all(child), ending.is_none().then_some(0));
        assert!(processes.len() == 2 && processes.iter().all(|process| !Path::new(process).exists()));
        assert!(entries(scratch.path()).is_empty());
    }
}

#[apply(discover!)]
#[needs(check_lacks)]
fn an_interrupted_build_leaves_no_file() {
    let project = Project::new(&[("a.cu", SMALL)]);
    let child = spawn(in_own_group(&mut project.command(&["a.cu"])));
    while entries(&project.path("tmp")).first().is_none_or(|scratch| entries(scratch).is_empty()) {
        thread::sleep(Duration::from_millis(10));
    }
    press_ctrl_c(&child);
    assert_eq!(wait_for_all(child), None);
    assert!(entries(&project.path("tmp")).is_empty());
}

#[apply(discover!)]
#[needs(check_lacks)]
fn saving_a_header_checks_again() {
    let main = "#include <stdio.h>\n#include \"n.h\"\nint main() { printf(\"got %d\\n\", N); }";
    let project = Project::new(&[("a.cpp", main), ("n.h", "#define N 1")]);
    let mut child = spawn(project.pitfalls().args(["check", "a.cpp", "--watch"]));
    let mut printed = BufReader::new(child.stdout.take().unwrap()).lines().map(Result::unwrap);
    let mut said = BufReader::new(child.stderr.take().unwrap()).lines().map(Result::unwrap);
    for (next, expected) in [("#define N ?", "Watching"), ("#define N 2", "the build failed")] {
        assert!(said.any(|line| line.contains(expected)));
        project.write("n.h", next);
    }
    assert_eq!(printed.by_ref().filter(|line| line.starts_with("got")).take(2).collect::<Vec<_>>(), ["got 1", "got 2"]);
    child.kill().unwrap();
    child.wait().unwrap();
}
