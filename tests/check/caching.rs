//! When a program is compiled again, and what a bad cache can do.

use std::fs;
use std::process::{Command, Stdio};

use pitfalls::toolkit::Toolkit;

use crate::fixtures::{Answer, Project, entries};
use crate::support::{apply, check_lacks, discover};

/// Host code alone, which is quick to compile.
const MAIN: &str = "#include <stdio.h>\n#include \"n.h\"\nint main() { printf(\"%d\", N); }";

/// A project whose nvcc counts its builds.
struct Counted(Project);

impl Counted {
    fn new() -> Self {
        let project = Project::new(&[("a.cpp", MAIN), ("n.h", "#ifndef N\n#define N 1\n#endif\n"), ("builds", "")]);
        let nvcc = Toolkit::find().unwrap().nvcc;
        project.script("bin/nvcc", &format!("[ $1 = --version ] && echo >> builds\nexec '{}' \"$@\"", nvcc.display()));
        Self(project)
    }

    fn command(&self, flags: &[&str]) -> Command {
        let mut command = self.0.command(flags);
        command.arg("a.cpp").env("PITFALLS_NVCC", self.0.path("bin/nvcc"));
        command
    }

    fn builds(&self) -> u64 {
        fs::metadata(self.0.path("builds")).unwrap().len()
    }

    /// What the program printed, and how many builds there have been.
    fn check(&self, flags: &[&str]) -> (String, u64) {
        (Answer::of(&mut self.command(flags)).run(2).stdout, self.builds())
    }
}

#[apply(discover!)]
#[needs(check_lacks)]
fn only_a_change_starts_the_compiler() {
    let project = Counted::new();
    assert_eq!(project.check(&[]), ("1".into(), 1));
    assert_eq!(project.check(&["--seed=1"]), ("1".into(), 1));
    assert_eq!(project.check(&["-DN=2"]), ("2".into(), 2));
    project.0.write("n.h", "#define N 3\n");
    assert_eq!(project.check(&[]), ("3".into(), 3));
    project.0.write("a.cpp", MAIN.replace(", N", ", -N"));
    assert_eq!(project.check(&[]), ("-3".into(), 4));
    assert_eq!(project.check(&[]), ("-3".into(), 4));
}

#[apply(discover!)]
#[needs(check_lacks)]
fn a_damaged_cache_is_mended() {
    let project = Counted::new();
    project.check(&[]);
    for (file, builds) in entries(&project.0.path("cache/builds")).into_iter().zip(2..) {
        let whole = fs::read(&file).unwrap();
        fs::write(&file, &whole[..whole.len() / 2]).unwrap();
        assert_eq!(project.check(&[]), ("1".into(), builds));
        assert_eq!(project.check(&[]), ("1".into(), builds));
    }
    assert!(project.builds() > 1);
}

#[apply(discover!)]
#[needs(check_lacks)]
fn a_cache_that_cannot_be_written_is_done_without() {
    let project = Counted::new();
    // Permissions would not stop root.
    project.0.write("cache", "a file, where the folder should be");
    assert_eq!(project.check(&[]), ("1".into(), 1));
    assert!(entries(&project.0.path("tmp")).is_empty());
}

#[apply(discover!)]
#[needs(check_lacks)]
fn twenty_runs_at_once_compile_once() {
    let project = Counted::new();
    let runs: Vec<_> = (0..20).map(|_| project.command(&[]).stdout(Stdio::piped()).spawn().unwrap()).collect();
    for run in runs {
        assert_eq!(Answer::from(run.wait_with_output().unwrap()).run(2).stdout, "1");
    }
    assert_eq!((project.builds(), entries(&project.0.path("cache/builds")).len()), (1, 2));
}
