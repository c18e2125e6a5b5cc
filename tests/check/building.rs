//! Sources and flags, good and bad.

use std::fs;

use pitfalls::findings::Mode;
use pitfalls::toolkit::Toolkit;

use crate::fixtures::{Answer, Project, SMALL, alarms};
use crate::support::{apply, check_lacks, discover};

#[apply(discover!)]
#[needs(check_lacks)]
fn what_is_not_a_source_is_refused_by_name() {
    let project =
        Project::new(&[("empty.cu", "\u{feff}\r\n"), ("a.out", "\x7fELF\0\0"), ("a\\b.cu", SMALL), ("a.h", "")]);
    for (file, cause) in [
        ("empty.cu", "is empty"),
        ("a.out", "is binary"),
        ("missing.cu", "does not exist"),
        ("tmp", "is a folder"),
        ("a.h", "is not a source"),
        ("a\\b.cu", "has '\\\\' in its path"),
    ] {
        let answer = project.check(&[file]);
        answer.refused(&[&format!("{file} {cause}")]);
        assert!(answer.run(2).incomplete.unwrap().contains(cause));
    }
}

#[apply(discover!)]
#[needs(check_lacks)]
fn a_program_needs_a_main_and_all_its_functions() {
    let project = Project::new(&[("a.cpp", "int f() { return 1; }"), ("b.cpp", "int g(int); int main() { g(1); }")]);
    project.check(&["a.cpp"]).refused(&["no `main`"]);
    project.check(&["b.cpp"]).refused(&["undefined reference to `g(int)`"]);
}

#[apply(discover!)]
#[needs(check_lacks)]
fn a_program_with_no_kernel_is_not_clean() {
    let run = Project::new(&[("a.cu", "int main() {}")]).check(&["a.cu"]).run(2);
    assert!(run.incomplete.unwrap().contains("launched no kernel"));
}

#[apply(discover!)]
#[needs(check_lacks)]
fn odd_encodings_and_paths_change_nothing() {
    let project = Project::new(&[]);
    let on_windows = format!("\u{feff}{}", SMALL.replace('\n', "\r\n"));
    project.write("mes données, 2/é 1.cu", [on_windows.as_bytes(), b"// caf\xe9\r\n"].concat());
    project.write("-dash.cu", SMALL);
    for (typed, shown) in [("mes données, 2/é 1.cu", "mes données, 2/é 1.cu"), ("-dash.cu", "./-dash.cu")] {
        let run = project.check(&[typed, "-DN=5"]).run(1);
        assert_eq!(alarms(&run), [(Mode::OutOfBounds, shown, 5)]);
        assert_eq!(run.diagnosis.account.buffers[0].name, "p");
    }
}

#[apply(discover!)]
#[needs(check_lacks)]
fn a_pasted_cell_keeps_its_lines_and_its_headers() {
    let project = Project::new(&[]);
    project.write("é 1/n.h", "#define N 5");
    for magic in ["\n%%cuda", "\u{feff}\r\n%%writefile main.cu\r"] {
        project.write("é 1/cell.cu", format!("{magic}\n#include \"n.h\"\n{SMALL}"));
        let run = project.check(&["é 1/cell.cu"]).run(1);
        assert_eq!(alarms(&run), [(Mode::OutOfBounds, "é 1/cell.cu", 8)]);
        assert_eq!(run.diagnosis.account.buffers[0].name, "p");
    }
    project.write("broken.cu", "%%cuda\n\nint main() { return missing; }");
    project.check(&["broken.cu"]).refused(&["broken.cu(3)"]);
}

#[apply(discover!)]
#[needs(check_lacks)]
fn a_path_is_never_expanded_by_a_shell() {
    let [main, other, header] = ["$a.cu", "`b`.c", "small.cuh"].map(|name| format!("Jo's $(touch made)/{name}"));
    let project = Project::new(&[(&main, "#include \"small.cuh\""), (&other, "int new;"), (&header, SMALL)]);
    let run = project.check(&[&main, &other, "-DN=5"]).run(1);
    let [(mode, file, line)] = alarms(&run)[..] else { panic!("{run:?}") };
    assert_eq!((mode, file.ends_with(&header), line), (Mode::OutOfBounds, true, 5));
    assert!(!project.path("made").exists());
}

#[apply(discover!)]
#[needs(check_lacks)]
fn pasted_code_gets_hints() {
    let quotes = SMALL.replace("\"%d\"", "“%d”");
    let project =
        Project::new(&[("a.cu", &quotes), ("b.cu", &SMALL.replace("__global__", "global")), ("c.cpp", SMALL)]);
    project.check(&["a.cu"]).refused(&["a.cu:11: replace the curly quotes"]);
    project.check(&["b.cu"]).refused(&["b.cu(5): error", "b.cu:5: `global` should be `__global__`"]);
    project.check(&["c.cpp"]).refused(&["a file that ends in .cu"]);
}

#[apply(discover!)]
#[needs(check_lacks)]
fn removed_calls_are_given_their_replacements() {
    let project = Project::new(&[("a.cu", "int main() { cudaBindTexture(0); cudaThreadSynchronize(); }")]);
    let answer = project.check(&["a.cu"]);
    answer.refused(&["`cudaBindTexture` has been removed"]);
    project.write("b.cu", "#include <not/installed/cudnn.h>\nint main() {}");
    project.check(&["b.cu"]).refused(&["one of NVIDIA's libraries that `pitfalls setup` leaves out"]);
}

#[apply(discover!)]
#[needs(check_lacks)]
fn several_sources_and_flags_make_one_program() {
    let main = "#include \"small.cuh\"\nint error = 7;\nint twice(int);\n#undef main\n\
                int main() { small(); printf(\" %d\", twice(error)); }";
    let small = format!("#define main small\n{}", SMALL.replace("int main", "void main"));
    let project =
        Project::new(&[("a.cu", main), ("inc/small.cuh", &small), ("b.cpp", "int twice(int x) { return 2 * x; }")]);
    let flags = "a.cu b.cpp -I tmp/../inc -D N=5 -O3 -std=c++17 -G -lcudart -lm --default-stream per-thread";
    let run = project.check(&flags.split(' ').collect::<Vec<_>>()).run(1);
    assert_eq!((alarms(&run), &*run.stdout), (vec![(Mode::OutOfBounds, "inc/small.cuh", 6)], "5 14"));
    assert_eq!(run.diagnosis.account.launches[0].location.as_ref().unwrap().line, 10);
}

#[apply(discover!)]
#[needs(check_lacks)]
fn a_wrong_format_is_warned_of() {
    let project = Project::new(&[("a.cpp", "#include <stdio.h>\nint main() { printf(\"%d\", 0.5); }")]);
    assert!(project.check(&["a.cpp"]).stderr.contains("-Wformat"));
    // Ubuntu's g++ warns of formats by itself.
    let plain =
        std::process::Command::new("g++").args(["-Werror", "-fsyntax-only"]).arg(project.path("a.cpp")).output();
    let fatal = plain.unwrap().status.success().then_some("-Xcompiler=-Werror");
    for flag in ["-Xcompiler=-Wno-format"].into_iter().chain(fatal) {
        assert!(!project.check(&["a.cpp", flag]).stderr.contains("-W"), "{flag}");
    }
}

#[apply(discover!)]
#[needs(check_lacks)]
fn device_code_can_be_linked_across_files() {
    let own = "static __device__ int own = 300;\nstatic __device__ __noinline__ int get() { return own; }\n";
    let main = format!(
        "{own}extern __device__ int base;\n__device__ int f(int);\n{}",
        SMALL.replace("= N;", "= f(base) + get();")
    );
    let other = own.replace("300", "1") + "__device__ int base = 20;\n__device__ int f(int x) { return x + get(); }";
    let project = Project::new(&[("a.cu", &main), ("b.cu", &other)]);
    project.check(&["a.cu", "b.cu"]).refused(&["add `-rdc=true`"]);
    assert_eq!(project.check(&["a.cu", "b.cu", "-rdc=true"]).run(0).stdout, "321");
}

/// Host and device code are compiled side by side, and must agree on these names. A script is left to run nvcc itself.
#[apply(discover!)]
#[needs(check_lacks)]
fn each_file_has_its_own_unnamed_kernels_however_nvcc_is_run() {
    let header = "namespace { __device__ int own = OWN; __global__ void k(int *p) { p[threadIdx.x] = own; } }";
    let main = "#include <cstdio>\n#define OWN 1\n#include \"é #.h\"\nvoid other(int *);\n\
                int main() { int *p; cudaMallocManaged(&p, 8); k<<<1, 3>>>(p); other(p); cudaDeviceSynchronize();\n\
                printf(\"%d%d\", p[0], p[1]); }";
    let other = "#define OWN 2\n#include \"../é #.h\"\nvoid other(int *p) { k<<<1, 1>>>(p); }";
    let project = Project::new(&[("é #.h", header), ("a.cu", main), ("b/a.cu", other)]);
    let nvcc = Toolkit::find().unwrap().nvcc;
    let script = project.script("bin/nvcc", &format!("echo \"$@\" >> calls\nexec '{}' \"$@\"", nvcc.display()));
    for nvcc in [nvcc, script] {
        let run = Answer::of(project.command(&["a.cu", "b/a.cu", "-rdc=true"]).env("PITFALLS_NVCC", nvcc)).run(1);
        assert_eq!((alarms(&run), &*run.stdout), (vec![(Mode::OutOfBounds, "é #.h", 1)], "21"));
    }
    assert_eq!(fs::read_to_string(project.path("calls")).unwrap().matches("-MMD").count(), 2);
}

#[apply(discover!)]
#[needs(check_lacks)]
fn each_program_of_a_class_is_judged_by_itself() {
    let stray = format!("#define N 5\n{SMALL}");
    let files = [
        ("hangs.cpp", "int main() { for (volatile int i;;) i = 0; }"),
        ("broken.cpp", "?"),
        ("good.cu", SMALL),
        ("stray.cu", &stray),
    ];
    let words = [&["--each", "--timeout=2"][..], &files.map(|(name, _)| name)].concat();
    let runs = Project::new(&files).check(&words).runs(2);
    let verdicts: Vec<_> = runs
        .iter()
        .map(|run| (&*run.name, alarms(run).first().map(|alarm| alarm.0), run.incomplete.is_some()))
        .collect();
    let expected = [
        ("hangs.cpp", None, true),
        ("broken.cpp", None, true),
        ("good.cu", None, false),
        ("stray.cu", Some(Mode::OutOfBounds), false),
    ];
    assert_eq!(verdicts, expected);
}

#[apply(discover!)]
#[needs(check_lacks)]
fn hidden_visibility_does_not_hide_main() {
    let project = Project::new(&[("a.cu", SMALL)]);
    assert_eq!(project.check(&["a.cu", "-Xcompiler", "-fvisibility=hidden"]).run(0).stdout, "4");
}

#[apply(discover!)]
#[needs(check_lacks)]
fn not_even_force_replaces_an_input() {
    let files = [
        ("real.cpp", "#define TEXT(name) #name\n#include TEXT(computed)\nint main() {}"),
        ("computed", ""),
        ("broken.cpp", "#include <missing.h>\n#include <outer.h>"),
        ("inc/outer.h", "#include \"../inner.inc\""),
        ("inner.inc", ""),
        ("flags", "-Iinc -L. -lmine"),
        ("libmine.a", "!<arch>\n"),
        ("data", ""),
        ("typed", ""),
    ];
    let project = Project::new(&files);
    std::os::unix::fs::symlink("real.cpp", project.path("link.cpp")).unwrap();
    let broken =
        ["inc/outer.h", "tmp/../inner.inc", "flags", "libmine.a", "data", "typed"].map(|file| ("broken.cpp", file));
    for (source, output) in [("link.cpp", "real.cpp"), ("link.cpp", "computed")].into_iter().chain(broken) {
        let mut command =
            project.command(&[source, "--options-file=flags", "--force", "-o", output, "--", "--in=data"]);
        let answer = Answer::of(command.stdin(fs::File::open(project.path("typed")).unwrap()));
        answer.refused(&[&format!("{output} is an input of this command")]);
    }
    files.iter().for_each(|(name, text)| assert_eq!(fs::read_to_string(project.path(name)).unwrap(), *text));
}
