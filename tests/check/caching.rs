//! When a program is compiled again, and what a bad cache can do.

use std::fs;
use std::os::unix::fs::MetadataExt;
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

/// The headers of CUDA source are learnt from the steps of its build, which a script that wraps nvcc would hide.
#[apply(discover!)]
#[needs(check_lacks)]
fn cuda_source_is_kept_until_a_header_of_its_host_or_device_code_changes() {
    let main = "#ifdef __CUDA_ARCH__\n#include <device.h>\n#endif\n#include <n.h>\n#include <cstdio>\n\
                int main() { printf(\"%d\", N); }";
    let project = Project::new(&[("a.cu", main), ("system/n.h", "#define N 1"), ("system/device.h", "")]);
    let check = || project.check(&["a.cu", "-I", "first", "-isystem", "system"]);
    let kept = || entries(&project.path("cache/builds")).iter().map(|file| fs::metadata(file).unwrap().ino()).collect();
    assert_eq!(check().run(2).stdout, "1");
    let before: Vec<_> = kept();
    check();
    assert_eq!((before.len(), before), (2, kept()));
    project.write("first/n.h", "#define N 2");
    assert_eq!(check().run(2).stdout, "2");
    project.write("system/device.h", "#error changed");
    check().refused(&["changed"]);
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

/// Checks twice, makes a `change` that turns `N` from 1 to 2, and checks twice again.
fn is_noticed(project: &Counted, flags: &[&str], variables: &[(&str, &str)], change: impl FnOnce(&Project)) {
    let check = || {
        let run = Answer::of(project.command(flags).envs(variables.iter().copied())).run(2);
        (run.stdout, project.builds())
    };
    assert_eq!([check(), check()], [("1".into(), 1), ("1".into(), 1)]);
    change(&project.0);
    assert_eq!([check(), check()], [("2".into(), 2), ("2".into(), 2)]);
}

fn with_files(files: &[(&str, &str)]) -> Counted {
    let project = Counted::new();
    files.iter().for_each(|(name, text)| project.0.write(name, text));
    project
}

#[apply(discover!)]
#[needs(check_lacks)]
fn a_new_header_that_shadows_another_is_noticed() {
    let computed = "#define TEXT(name) #name\n#include TEXT(sub/m.h)";
    for (include, new) in [
        ("#include <sub/m.h>", "first/sub/m.h"),
        ("#include \"sub/m.h\"", "sub/m.h"),
        (computed, "first/sub/m.h"),
        (computed, "sub/m.h"),
    ] {
        let project = with_files(&[("n.h", include), ("second/sub/m.h", "#define N 1"), ("sub/other.h", "")]);
        is_noticed(&project, &["-Ifirst", "-Isecond"], &[], |project| project.write(new, "#define N 2"));
    }
}

#[apply(discover!)]
#[needs(check_lacks)]
fn an_edit_to_a_system_header_is_noticed() {
    let project = with_files(&[("n.h", "#include <m.h>"), ("system/m.h", "#define N 1")]);
    is_noticed(&project, &[], &[("CPLUS_INCLUDE_PATH", "system")], |project| {
        project.write("system/m.h", "#define N 2")
    });
}

#[apply(discover!)]
#[needs(check_lacks)]
fn has_include_turning_true_is_noticed() {
    for name in ["\"m.h\"", "M"] {
        let header = format!("#define M \"m.h\"\n#if __has_include({name})\n#define N 2\n#else\n#define N 1\n#endif");
        is_noticed(&with_files(&[("n.h", &header)]), &[], &[], |project| project.write("m.h", ""));
    }
}

#[apply(discover!)]
#[needs(check_lacks)]
fn an_edited_file_of_options_is_noticed() {
    for (flags, variable) in
        [(&["-optf", "outer"][..], ""), (&["-Xcompiler", "@inner"], ""), (&[], "--options-file inner")]
    {
        let project = with_files(&[("outer", "--options-file inner"), ("inner", "-DN=1")]);
        is_noticed(&project, flags, &[("NVCC_APPEND_FLAGS", variable)], |project| project.write("inner", "-DN=2"));
    }
    with_files(&[("f", "-optf f")]).0.check(&["a.cpp", "-optf=f"]).refused(&["f names itself"]);
}

#[apply(discover!)]
#[needs(check_lacks)]
fn a_rebuilt_or_shadowed_archive_is_noticed() {
    let run = |project: &Project, line: &str| {
        assert!(Command::new("sh").args(["-c", line]).current_dir(project.path("")).status().unwrap().success());
    };
    let (one, two) = ("g++ -fPIC -DV=1 -c f.cpp", "g++ -fPIC -DV=2 -c f.cpp");
    for (flags, kind, change) in [
        (&["-lf"][..], "rc", "ar rc lib/libf.a f.o"),
        (&["-Llib", "-l:libf.a"], "rc", "ar rc lib/libf.a f.o"),
        (&["-Ltmp/..", "-lf"], "rc", "ar rc libf.a f.o"),
        (&["-lf"], "rcT", "true"),
    ] {
        let project = with_files(&[("n.h", "int f();\n#define N f()"), ("f.cpp", "int f() { return V; }")]);
        run(&project.0, &format!("mkdir lib && {one} && ar {kind} lib/libf.a f.o"));
        is_noticed(&project, flags, &[("LIBRARY_PATH", "lib")], |project| run(project, &format!("{two} && {change}")));
    }
}

#[apply(discover!)]
#[needs(check_lacks)]
fn other_files_and_unchanged_saves_cost_no_build() {
    let header = "#define N 1\n#define LOG \"log.txt\"";
    let project = with_files(&[("n.h", header), ("log.txt", "")]);
    project.check(&["-DIN=log.txt"]);
    for (name, text) in [("a.cpp", MAIN), ("n.h", header), ("log.txt", "more"), ("new.h", "")] {
        project.0.write(name, text);
    }
    assert_eq!(project.check(&["-DIN=log.txt"]), ("1".into(), 1));
}
