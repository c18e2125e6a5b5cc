//! Ways to run `check` and to read what it says.

use std::fs;
use std::os::unix::process::CommandExt;
use std::path::{Path, PathBuf};
use std::process::{Child, Command, Output};

use pitfalls::findings::{Mode, Run};
use tempfile::TempDir;

use crate::support;

/// A program that prints `N`. With more than four threads, it leaves its buffer on line 5.
pub const SMALL: &str = r#"#include <cstdio>
#ifndef N
#define N 4
#endif
__global__ void fill(int *p) { p[threadIdx.x] = N; }
int main() {
    int *p, h[4] = {};
    cudaMalloc(&p, sizeof h);
    fill<<<1, N>>>(p);
    cudaMemcpy(h, p, sizeof h, cudaMemcpyDeviceToHost);
    printf("%d", h[0]);
}
"#;

/// One of the programs beside these tests.
pub struct Fixture(pub &'static str);

impl Fixture {
    pub fn path(&self) -> String {
        format!("tests/check/programs/{}.cu", self.0)
    }

    /// The number of the line that ends in this comment.
    pub fn line(&self, comment: &str) -> u32 {
        let source = fs::read_to_string(self.path()).unwrap();
        source.lines().position(|line| line.ends_with(&format!("// {comment}"))).unwrap() as u32 + 1
    }

    /// Sees that `printed` is what the program printed on an H100, which the file beside it holds.
    #[track_caller]
    pub fn assert_is_recorded(&self, printed: &str) {
        let recorded = fs::read_to_string(self.path().replace(".cu", ".sm90.txt")).unwrap();
        printed.lines().zip(recorded.lines()).for_each(|(ours, recorded)| assert_eq!(ours, recorded));
        assert_eq!(printed, recorded);
    }

    /// All trials share one cache, so that each fixture is compiled once.
    pub fn command(&self, device: &str) -> Command {
        let mut command = support::pitfalls();
        command.env("PITFALLS_CACHE", "target/tmp/check").args(["check", &self.path(), "--device", device]);
        command
    }

    pub fn check(&self, device: &str, words: &[&str]) -> Answer {
        Answer::of(self.command(device).arg("--format=json").args(words))
    }
}

/// A folder of sources, with a cache and a temporary folder of its own.
pub struct Project(TempDir);

impl Project {
    pub fn new(files: &[(&str, &str)]) -> Self {
        let project = Self::named("");
        files.iter().for_each(|(name, text)| project.write(name, text));
        project
    }

    /// An empty one, whose folder's name begins with `prefix`.
    pub fn named(prefix: &str) -> Self {
        let project = Self(TempDir::with_prefix(prefix).unwrap());
        fs::create_dir(project.path("tmp")).unwrap();
        project
    }

    pub fn path(&self, name: &str) -> PathBuf {
        self.0.path().join(name)
    }

    pub fn write(&self, name: &str, content: impl AsRef<[u8]>) {
        fs::create_dir_all(self.path(name).parent().unwrap()).unwrap();
        fs::write(self.path(name), content).unwrap();
    }

    /// Makes a shell script that can be run.
    pub fn script(&self, name: &str, body: &str) -> PathBuf {
        // Written by another process: a file that this one had open might be held open by a fork.
        let write = r#"mkdir -p "${1%/*}" && printf '#!/bin/sh\n%s\n' "$2" > "$1" && chmod +x "$1""#;
        assert!(
            Command::new("sh").args(["-c", write, "sh"]).arg(self.path(name)).arg(body).status().unwrap().success()
        );
        self.path(name)
    }

    pub fn pitfalls(&self) -> Command {
        let mut command = support::pitfalls();
        command.current_dir(self.0.path()).env("PITFALLS_DEVICE", "sim").env("NO_COLOR", "1");
        command.env("PITFALLS_CACHE", self.path("cache")).env("TMPDIR", self.path("tmp"));
        command
    }

    pub fn command(&self, words: &[&str]) -> Command {
        let mut command = self.pitfalls();
        command.args(["check", "--format=json"]).args(words);
        command
    }

    /// Also sees that no temporary file is left.
    pub fn check(&self, words: &[&str]) -> Answer {
        let answer = Answer::of(&mut self.command(words));
        assert_eq!(entries(&self.path("tmp")), [] as [PathBuf; 0]);
        answer
    }
}

pub fn entries(folder: &Path) -> Vec<PathBuf> {
    fs::read_dir(folder).unwrap().map(|entry| entry.unwrap().path()).collect()
}

/// Has a command start as it would from a terminal, so that [`press_ctrl_c`] reaches all of its processes.
pub fn in_own_group(command: &mut Command) -> &mut Command {
    // SAFETY: `signal` may be called between fork and exec. A test runner may have been told to ignore Ctrl-C.
    unsafe { command.process_group(0).pre_exec(|| Ok(_ = libc::signal(libc::SIGINT, libc::SIG_DFL))) }
}

pub fn press_ctrl_c(child: &Child) {
    // SAFETY: it takes plain numbers.
    unsafe { libc::killpg(child.id() as i32, libc::SIGINT) };
}

/// What a command said.
#[derive(Debug)]
pub struct Answer {
    pub status: Option<i32>,
    pub stdout: String,
    pub stderr: String,
}

impl From<Output> for Answer {
    fn from(output: Output) -> Self {
        let [stdout, stderr] = [output.stdout, output.stderr].map(|bytes| String::from_utf8_lossy(&bytes).into());
        Self { status: output.status.code(), stdout, stderr }
    }
}

impl Answer {
    pub fn of(command: &mut Command) -> Self {
        command.output().unwrap().into()
    }

    #[track_caller]
    pub fn runs(&self, status: i32) -> Vec<Run> {
        assert_eq!(self.status, Some(status), "{:.3000}\n{}", self.stdout, self.stderr);
        let mut report: serde_json::Value = serde_json::from_str(&self.stdout).expect(&self.stderr);
        serde_json::from_value(report["runs"].take()).unwrap()
    }

    #[track_caller]
    pub fn run(&self, status: i32) -> Run {
        self.runs(status).remove(0)
    }

    /// Sees that the command could not judge, and said each of `causes`.
    #[track_caller]
    pub fn refused(&self, causes: &[&str]) {
        assert_eq!(self.status, Some(2), "{self:?}");
        causes.iter().for_each(|cause| assert!(self.stderr.contains(cause), "no {cause:?} in {}", self.stderr));
    }
}

/// Each alarm's mode, with the file and line that it points to first.
pub fn alarms(run: &Run) -> Vec<(Mode, &str, u32)> {
    let alarms = run.diagnosis.alarms().map(|finding| match finding.locations.first() {
        Some(label) => (finding.mode, &*label.location.file, label.location.line),
        None => (finding.mode, "", 0),
    });
    alarms.collect()
}
