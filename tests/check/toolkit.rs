//! `doctor` and `setup`, with stand-ins for nvcc and pip.

use std::fs;
use std::path::Path;
use std::process::Command;

use crate::fixtures::{Answer, Project, entries};
use crate::support::{apply, discover};

fn bare_machine_lacks() -> Option<String> {
    let has_toolkit = Path::new("/usr/local/cuda/bin/nvcc").exists();
    has_toolkit.then(|| "needs a machine with no toolkit".into())
}

/// A command that finds only what the project's `bin` holds.
fn bare(project: &Project, words: &[&str]) -> Command {
    let mut command = project.pitfalls();
    command.args(words).env("PATH", project.path("bin"));
    command.env_remove("PITFALLS_NVCC").env_remove("CUDA_HOME").env_remove("CUDA_PATH");
    command
}

#[apply(discover!)]
#[needs(bare_machine_lacks)]
fn check_names_setup_when_there_is_no_compiler() {
    Answer::of(&mut bare(&Project::new(&[("a.cu", "int main() {}")]), &["check", "a.cu"]))
        .refused(&["`pitfalls setup`"]);
}

#[apply(discover!)]
fn doctor_reports_a_compiler_that_does_not_fit() {
    let project = Project::new(&[]);
    project.script("bin/nvcc", "echo 'release 11.8, V11.8.89'; echo sm_75");
    let answer = Answer::of(&mut bare(&project, &["doctor", "--format=json"]));
    let found: serde_json::Value = serde_json::from_str(&answer.stdout).unwrap();
    assert_eq!((answer.status, found["nvcc"]["version"].as_str()), (Some(1), Some("11.8")));
    assert!(found["misfits"].to_string().contains("nvcc 11.8 is older"));
}

#[apply(discover!)]
fn setup_installs_whole_or_not_at_all() {
    let project = Project::new(&[]);
    let setup = || Answer::of(&mut bare(&project, &["setup"]));
    setup().refused(&["Python with pip"]);
    let pip = "PATH=/usr/bin:/bin; [ \"$3\" = --version ] && exit; [ $1 = -c ] && exit; echo >> installs\n\
               [ $3 = download ] && mkdir -p \"$7/nvidia/cu13/include/nvtx3\" && cd \"$7/nvidia/cu13/include\" \
               && exec touch cublas_v2.h cufft.h cusparse.h nvrtc.h nvtx3/nvToolsExt.h\n\
               mkdir -p \"$7/nvidia/cu13/bin\" && cp \"$0\" \"$7/nvidia/cu13/bin/nvcc\" && [ -e online ]";
    project.script("bin/python3", pip);
    setup().refused(&["pip could not install"]);
    assert_eq!(entries(&project.path("cache")), [project.path("cache/setup.lock")]);
    project.write("online", "");
    for _ in 0..2 {
        let answer = setup();
        assert!(answer.status == Some(0) && answer.stdout.contains("cuda-13.0/nvidia/cu13/bin/nvcc"), "{answer:?}");
    }
    assert_eq!(fs::read(project.path("installs")).unwrap().len(), 3);
    // What an earlier version installed is completed, and not fetched again.
    let header = project.path("cache/cuda-13.0/nvidia/cu13/include/cufft.h");
    fs::remove_file(&header).unwrap();
    assert!(setup().status == Some(0) && header.exists());
    assert_eq!(fs::read(project.path("installs")).unwrap().len(), 4);
}
