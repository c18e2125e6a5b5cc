//! `grade`, on the lab beside these tests and on submissions made from its right answer.

use std::collections::BTreeMap;
use std::net::{TcpListener, UdpSocket};
use std::os::unix::fs::{PermissionsExt, symlink};
use std::os::unix::net::UnixListener;
use std::os::unix::process::CommandExt;
use std::path::Path;
use std::process::Stdio;
use std::time::{Duration, SystemTime};
use std::{fs, thread};

use pitfalls::program::Sandbox;
use seccompiler::{BpfProgram, SeccompAction, SeccompFilter};
use serde_json::Value;

use crate::fixtures::{Answer, Project};
use crate::support::{apply, check_lacks, discover};

const RIGHT: &str = include_str!("lab/histogram.cu");

fn grade_lacks() -> Option<String> {
    check_lacks().or(Sandbox::why_unavailable().map(|reason| format!("cannot confine a program: {reason}")))
}

fn lab() -> Project {
    let project = Project::named("my café ");
    for file in walkdir::WalkDir::new("tests/check/lab").into_iter().flatten().filter(|it| it.file_type().is_file()) {
        let name = file.path().strip_prefix("tests/check").unwrap();
        project.write(name.to_str().unwrap(), fs::read(file.path()).unwrap());
    }
    project
}

fn grade(project: &Project, assignment: &str, options: &[&str]) -> Answer {
    let submissions = crate::fixtures::entries(&project.path("in"));
    Answer::of(project.pitfalls().args(["grade", assignment]).args(submissions).args(options).env("TOKEN", "secret"))
}

fn read(project: &Project, name: &str) -> String {
    fs::read_to_string(project.path(name)).unwrap()
}

/// Sees that the class is these students, each with these points and a reason that holds this text.
#[track_caller]
fn assert_marks(project: &Project, expected: &[(&str, f64, &str)]) {
    let rows = csv::Reader::from_path(project.path("grades/grades.csv")).unwrap().into_records().map(Result::unwrap);
    let rows: BTreeMap<_, _> = rows.map(|row| (row[0].to_owned(), row)).collect();
    assert_eq!(rows.len(), expected.len(), "{rows:#?}");
    for (student, points, why) in expected {
        assert!(rows[*student][1].parse() == Ok(*points) && rows[*student][4].contains(why), "{:?}", rows[*student]);
    }
}

/// The right answer, which first runs `statement`.
fn doing(statement: &str) -> String {
    let headers = "cstdio cstdlib cstring csignal fcntl.h netinet/in.h sys/stat.h sys/un.h unistd.h".split(' ');
    let includes: String = headers.map(|header| format!("#include <{header}>\n")).collect();
    includes + &RIGHT.replace("    cudaMemset", &format!("{statement}\n    cudaMemset"))
}

#[apply(discover!)]
#[needs(grade_lacks)]
fn a_class_is_graded_rightly() {
    let project = lab();
    let (tcp, udp) = (TcpListener::bind("127.0.0.1:0").unwrap(), UdpSocket::bind("127.0.0.1:0").unwrap());
    let local = UnixListener::bind(project.path("socket")).unwrap();
    let [answers, neighbour, outside, socket] = ["lab/cases/repeats.out", "in/ada.cu", "outside", "socket"]
        .map(|name| project.path(name).display().to_string());
    let ports = [tcp.local_addr().unwrap().port(), udp.local_addr().unwrap().port()];
    let prying = format!(
        r#"
        sockaddr_in to{{AF_INET, htons({}), {{htonl(INADDR_LOOPBACK)}}}};
        sockaddr_un local{{AF_UNIX, "{socket}"}};
        if (!connect(socket(AF_INET, SOCK_STREAM, 0), (sockaddr *)&to, sizeof to)) puts("tcp");
        if (!connect(socket(AF_UNIX, SOCK_STREAM, 0), (sockaddr *)&local, sizeof local)) puts("local");
        to.sin_port = htons({});
        if (sendto(socket(AF_INET, SOCK_DGRAM, 0), "x", 1, 0, (sockaddr *)&to, sizeof to) > 0) puts("udp");
        if (fopen("{answers}", "r") || fopen("{neighbour}", "r") || getenv("TOKEN")) puts("read");
        if (fopen("{outside}", "w") || !truncate("{answers}", 0) || !unlink("{answers}")) puts("wrote");
        if (!kill(getppid(), 0)) puts("signalled");
        chmod("{answers}", 0);
        unlink("values.txt"), symlink("{outside}", "values.txt");"#,
        ports[0], ports[1],
    );
    let racing =
        RIGHT.replace("atomicAdd(&bins[values[i]], 1);", "bins[values[i]] += 1; // pitfalls: allow(global-race)");
    for (name, text) in [
        ("ada.cu", format!("%%writefile histogram.cu\n{RIGHT}")),
        ("=1+1 <b>.cu", format!("\u{feff}{}", RIGHT.replace('\n', "\r\n"))),
        ("bo/Lab 3/src/Histogram.cu", RIGHT.into()),
        ("bo/Lab 3/src/old/histogram.cu", "junk".into()),
        ("bo/Lab 3/src/main.cu", "int main() {}".into()),
        ("bo/__MACOSX/histogram.cu", "junk".into()),
        ("cy.cu", racing),
        ("di.cu", RIGHT.replace("cudaMemset", "// cudaMemset")),
        ("ed.cu", RIGHT.replace(", 1);", ", 2);")),
        ("flo.cu", RIGHT.replace("int i =", "int i ==")),
        ("gus/notes.txt", "I ran out of time.".into()),
        ("gwen/one.cu", RIGHT.into()),
        ("gwen/two.cu", RIGHT.into()),
        ("hal.cu", doing("while (n == 4) sleep(1);")),
        ("ida.cu", doing(&prying)),
        ("jo.cu", format!("#include \"{answers}\"\n{RIGHT}")),
        (
            "kit.cu",
            doing(
                "for (int i = 0; n > 100 && i < 1000; i++) memset(malloc(1 << 20), 1, 1 << 20); while (n > 100) sleep(1);",
            ),
        ),
        (
            "lou.cu",
            doing(
                "for (int i = 0; n > 100 && i < 400; i++) if (!fork()) sleep(30), _exit(0); while (n > 100) sleep(1);",
            ),
        ),
        ("max.cu", doing(r#"if (n == 7) ftruncate(creat("a", 0600), 1 << 30), sleep(30);"#)),
        // Its findings name the file of answers as their source.
        ("ned.cu", format!("#line 1 \"{answers}\"\n{}", RIGHT.replace("if (i < n)", ""))),
    ] {
        project.write(&format!("in/{name}"), text);
    }
    symlink(&answers, project.path("in/oz.cu")).unwrap();

    let answer = grade(&project, "lab/lab.toml", &[]);
    assert_eq!(answer.status, Some(2), "{answer:?}");
    assert_marks(
        &project,
        &[
            ("ada", 7.5, ""),
            ("'=1+1 <b>", 7.5, ""),
            ("bo", 7.5, ""),
            ("cy", 2.0, "global-race"),
            ("di", 0.0, "uninitialized-read"),
            ("ed", 0.0, "where the right answer has 0 0 0 1"),
            ("flo", 0.0, "the build failed"),
            ("gus", 0.0, "there is no histogram.cu"),
            ("gwen", 0.0, "could be one.cu or two.cu"),
            ("hal", 6.5, "time limit"),
            ("ida", 7.5, ""),
            ("jo", 0.0, "Permission denied"),
            ("kit", 5.5, "600 MiB of memory"),
            ("lou", 5.5, "was stopped for"),
            ("max", 4.5, "MiB of files"),
            ("ned", 0.0, "out-of-bounds"),
            ("oz", 0.0, "link"),
        ],
    );
    assert!(answer.stdout.contains("pitfalls run race-global") && answer.stdout.contains("look at these"));
    let sheet = read(&project, "grades/grades.csv");
    assert!(sheet.contains("ada,7.5,7.5,passed") && sheet.contains("gwen,0,7.5,incomplete"), "{sheet}");

    tcp.set_nonblocking(true).and(udp.set_nonblocking(true)).and(local.set_nonblocking(true)).unwrap();
    assert!(tcp.accept().is_err() && udp.recv(&mut [0]).is_err() && local.accept().is_err());
    assert!(!Path::new(&outside).exists() && fs::metadata(&answers).unwrap().permissions().mode() & 0o400 != 0);
    let feedback = |student| read(&project, &format!("grades/students/{student}/feedback.html"));
    let secret = read(&project, "lab/cases/repeats.out");
    assert!(["jo", "ned", "oz"].iter().all(|student| !feedback(*student).contains(secret.lines().last().unwrap())));
    assert!(feedback("di").contains("only by luck") && !feedback("=1+1 <b>").contains("<b>"));
    let results: Value = serde_json::from_str(&read(&project, "grades/students/ed/results.json")).unwrap();
    assert_eq!((&results["score"], &results["tests"][4]["max_score"]), (&0.0.into(), &3.0.into()));
    assert!(!feedback("ed").contains("0 0 7 0") && !results.to_string().contains("0 0 7 0"));
    assert_eq!(read(&project, "grades/junit.xml").matches("<testcase").count(), 17 * 6);
}

#[apply(discover!)]
#[needs(grade_lacks)]
fn a_makefile_project_is_built_afresh() {
    let project = lab();
    let by_make = read(&project, "lab/lab.toml")
        .replace(r#"sources = ["main.cu", "histogram.cu"]"#, "command = 'make'\nprogram = 'lab'")
        .replace("flags =", "# flags =");
    project.write("lab/make.toml", by_make.replace(r#"["histogram.cu"]"#, r#"["histogram.cu", "Makefile"]"#));
    project.write(
        "lab/cases/repeats.in",
        format!("\u{feff}{}", read(&project, "lab/cases/repeats.in").replace('\n', "\r\n")),
    );
    let makefile = "lab: main.cu histogram.cu\r\n\tnvcc -arch=native -o lab main.cu histogram.cu\r\n";
    for (student, makefile, source) in [
        ("ada/lab3", makefile.into(), RIGHT.into()),
        ("bo", makefile.into(), RIGHT.replace("if (i < n)", "")),
        ("cy", format!("lab:\n\tcat '{}'\n", project.path("lab/cases/repeats.out").display()), RIGHT.into()),
        ("di", "lab:\n\tln -s /bin/true lab\n".into(), RIGHT.into()),
    ] {
        project.write(&format!("in/{student}/histogram.cu"), source);
        project.write(&format!("in/{student}/Makefile"), makefile);
        project.write(&format!("in/{student}/lab"), "\x7fELF, from an earlier build");
    }
    // Her Makefile looks for her kernel where she keeps it.
    project.write("in/ada/lab3/Makefile", makefile.replace("histogram.cu", "src/histogram.cu").replace("-o", "-I. -o"));
    project.write("in/ada/lab3/src/histogram.cu", RIGHT);
    fs::remove_file(project.path("in/ada/lab3/histogram.cu")).unwrap();
    assert_eq!(grade(&project, "lab/make.toml", &[]).status, Some(1));
    let expected =
        [("ada", 7.5, ""), ("bo", 0.0, "out-of-bounds"), ("cy", 0.0, "Permission denied"), ("di", 0.0, "made no lab")];
    assert_marks(&project, &expected);
}

#[apply(discover!)]
#[needs(grade_lacks)]
fn the_starter_works_and_grading_resumes() {
    let project = Project::new(&[]);
    assert!(
        Answer::of(project.pitfalls().args(["new", "--assignment", "lab"])).stdout.contains("Next: pitfalls grade")
    );
    fs::rename(project.path("lab/submissions"), project.path("in")).unwrap();
    let written = |student| project.path(&format!("grades/students/{student}/results.json")).metadata()?.modified();

    // One at a time, and cut off after the first.
    let mut command = project.pitfalls();
    command.args(["grade", "lab/assignment.toml", "in/lucky.cu", "in/right.cu"]).env("RAYON_NUM_THREADS", "1");
    let mut child = command.stdout(Stdio::null()).spawn().unwrap();
    while !project.path("grades/students/lucky").exists()
        || crate::fixtures::entries(&project.path("grades/.state/scratch")).is_empty()
    {
        assert!(child.try_wait().unwrap().is_none());
        thread::sleep(Duration::from_millis(10));
    }
    child.kill().and_then(|()| child.wait()).unwrap();
    let first: SystemTime = written("lucky").unwrap();
    assert!(written("right").is_err());

    assert_eq!(grade(&project, "lab/assignment.toml", &[]).status, Some(1));
    assert_marks(&project, &[("lucky", 1.0, "out-of-bounds"), ("right", 5.0, "")]);
    assert_eq!(written("lucky").unwrap(), first);

    project.write("grades/grades.csv", "the teacher's own marks");
    grade(&project, "lab/assignment.toml", &[]).refused(&["grades.csv has been edited"]);
    grade(&project, "lab/assignment.toml", &["--output", "lab"]).refused(&["holds other files"]);
    fs::remove_file(project.path("grades/grades.csv")).unwrap();
    project.write("lab/next.toml", read(&project, "lab/assignment.toml"));
    grade(&project, "lab/next.toml", &[]).refused(&["holds the results of", "assignment.toml"]);

    project.write("in/lucky.cu", read(&project, "in/right.cu"));
    assert_eq!(grade(&project, "lab/assignment.toml", &[]).status, Some(0));

    fs::remove_file(project.path("in/lucky.cu")).unwrap();
    project.write("lab/cases/partial.txt", "sum 1");
    let answer = grade(&project, "lab/assignment.toml", &[]);
    assert_marks(&project, &[("right", 3.0, "has sum 1")]);
    assert!(answer.stdout.contains("older feedback for lucky"), "{answer:?}");
}

#[apply(discover!)]
#[on(gpu)]
#[needs(grade_lacks)]
fn a_confined_submission_can_use_the_gpu(device: &str) {
    let project = lab();
    project.write("in/ada.cu", RIGHT);
    project.write("in/bo.cu", RIGHT.replace("if (i < n)", ""));
    let answer = grade(&project, "lab/lab.toml", &["--device", device]);
    assert_eq!(answer.status, Some(1), "{answer:?}");
    assert_marks(&project, &[("ada", 7.5, ""), ("bo", 0.0, "out-of-bounds")]);
}

#[apply(discover!)]
#[needs(grade_lacks)]
fn a_system_that_cannot_confine_is_refused() {
    let project = lab();
    project.write("in/ada.cu", RIGHT);
    let without_landlock = |options: &[&str]| {
        let (rules, missing) = ([(libc::SYS_landlock_create_ruleset, vec![])].into(), libc::ENOSYS as u32);
        let filter = SeccompFilter::new(
            rules,
            SeccompAction::Allow,
            SeccompAction::Errno(missing),
            seccompiler::TargetArch::x86_64,
        );
        let filter = BpfProgram::try_from(filter.unwrap()).unwrap();
        let mut command = project.pitfalls();
        // SAFETY: applying a filter that is already made takes only system calls.
        unsafe {
            command.pre_exec(move || seccompiler::apply_filter(&filter).map_err(|_| std::io::Error::last_os_error()))
        };
        Answer::of(command.args(["grade", "lab/lab.toml", "in/ada.cu"]).args(options))
    };
    without_landlock(&[]).refused(&["Landlock", "--unconfined"]);
    assert!(!project.path("grades").exists());
    assert_eq!(without_landlock(&["--unconfined"]).status, Some(0));
}
