//! `run`, `list`, `export`, `new` and `completions`, as a user meets them.

use std::process::{Command, Stdio};
use std::{env, fs};

use pitfalls::findings::Variant;
use pitfalls::harness::Failed;
use pitfalls::scenario::Scenario;

use crate::draft::{Draft, edited, json, modes, said};
use crate::support::{apply, discover, pitfalls};

#[apply(discover!)]
fn run_shows_values_diagnosis_and_fix() -> Result<(), Failed> {
    let run = said(pitfalls().args(["run", "wrong-grid-dims"]).env("PITFALLS_DEVICE", "sim"));
    assert_eq!((run.status, &*run.err), (0, ""));
    for words in ["simulated", "49 of 50", "error[unwritten-output]", "buggy.cu:", "+     twice<<<1, N>>>"] {
        assert!(run.out.contains(words), "no `{words}` in {}", run.out);
    }
    assert!(!run.out.contains('\u{1b}'));
    Ok(())
}

#[apply(discover!)]
fn run_gives_json_with_the_errors() -> Result<(), Failed> {
    let (status, document) = json(pitfalls().args(["run", "symbol-by-address", "--device", "sim"]));
    assert_eq!((status, modes(&document)), (0, vec!["invalid-symbol", "none"]));
    assert_eq!((&document["schema"], &document["device"]["kind"]), (&1.into(), &"sim".into()));
    let buggy = &document["runs"][0];
    assert_eq!(buggy["variant"], "buggy");
    assert_eq!(buggy["cuda_errors"][0]["call"], "cudaMemcpyFromSymbol");
    assert_eq!(buggy["cuda_errors"][0]["error"], "cudaErrorInvalidSymbol");
    Ok(())
}

#[apply(discover!)]
fn a_mistyped_name_gets_a_suggestion() -> Result<(), Failed> {
    for (name, words) in [
        ("race-globl", "did you mean `race-global`?"),
        ("global-race", "did you mean `race-global`?"),
        ("shuffle", "did you mean `wrong-shuffle-mask`?"),
        ("Barrier", "`no-grid-barrier` or `reduction-no-barrier`?"),
        ("xyzzy", "`pitfalls list`"),
        ("missing.toml", "cannot read missing.toml"),
        ("kernels/twice.cu", "`pitfalls check`"),
    ] {
        let run = said(pitfalls().args(["run", name]));
        assert!(run.status == 2 && run.out.is_empty() && run.err.contains(words), "{run:?}");
    }
    Ok(())
}

#[apply(discover!)]
fn the_gpu_is_never_replaced_silently() -> Result<(), Failed> {
    let hidden = || {
        let mut command = pitfalls();
        command.args(["run", "wrong-axis"]).env("CUDA_VISIBLE_DEVICES", "-1");
        command
    };
    let run = said(hidden().args(["--device", "gpu"]));
    assert!(run.status == 2 && run.out.is_empty() && run.err.lines().count() == 1, "{run:?}");
    let (status, document) = json(&mut hidden());
    assert_eq!((status, &document["device"]["kind"]), (0, &"sim".into()));
    Ok(())
}

#[apply(discover!)]
fn list_filters_by_symptom() -> Result<(), Failed> {
    let (_, all) = json(pitfalls().arg("list"));
    assert_eq!(all["scenarios"].as_array().unwrap().len(), Scenario::catalogue()?.len());
    assert_eq!(all["scenarios"][0]["mode"], "unwritten-output");
    let lucky = said(pitfalls().args(["list", "--symptom", "right-by-luck"])).out;
    assert!(lucky.contains("scan-in-place") && !lucky.contains("wrong-axis"), "{lucky}");
    Ok(())
}

#[apply(discover!)]
fn export_overwrites_only_when_asked() -> Result<(), Failed> {
    let scratch = tempfile::tempdir()?;
    let folder = scratch.path().join("week 1/é");
    let export = |more: &[&str]| said(pitfalls().args(["export", "race-global"]).arg(&folder).args(more)).status;
    assert_eq!(export(&[]), 0);
    fs::remove_file(folder.join("buggy.cu"))?;
    fs::write(folder.join("fixed.cu"), "mine")?;
    assert_eq!(export(&[]), 2);
    assert!(!folder.join("buggy.cu").exists() && fs::read_to_string(folder.join("fixed.cu"))? == "mine");
    assert_eq!(export(&["--force"]), 0);
    assert_eq!(fs::read_to_string(folder.join("fixed.cu"))?, Scenario::find("race-global")?.program(Variant::Fixed));
    Ok(())
}

#[apply(discover!)]
fn a_new_scenario_runs_without_nvcc_until_it_is_edited() -> Result<(), Failed> {
    let scratch = tempfile::tempdir()?;
    let here = |args: &[&str]| {
        said(pitfalls().current_dir(&scratch).envs([("PITFALLS_NVCC", "none"), ("PITFALLS_DEVICE", "sim")]).args(args))
    };
    assert!(here(&["new", "mine"]).out.contains("pitfalls run mine"));
    assert_eq!([here(&["run", "mine"]).status, here(&["run", "mine/mine.toml"]).status], [0, 0]);
    fs::write(scratch.path().join("mine/buggy-kernel.cu"), "// edited")?;
    assert_eq!(here(&["new", "mine"]).status, 2);
    let run = here(&["run", "mine"]);
    assert!(run.status == 2 && run.err.contains("must be compiled"), "{run:?}");
    Ok(())
}

#[apply(discover!)]
fn errors_do_not_pass_on_escape_codes() -> Result<(), Failed> {
    let draft = Draft::new("escape", "format = 1\n\"\\u001b[2J\" = 1");
    let run = said(&mut draft.command("sim"));
    assert!(run.err.contains("[2J") && !run.err.contains('\u{1b}'), "{run:?}");
    Ok(())
}

#[apply(discover!)]
fn help_version_and_completions() -> Result<(), Failed> {
    assert_eq!(said(pitfalls().arg("--version")).out.trim(), concat!("pitfalls ", env!("CARGO_PKG_VERSION")));
    for command in ["", "run", "list", "export", "new", "completions"] {
        assert!(said(pitfalls().args(command.split_terminator(' ')).arg("--help")).out.contains("Examples:"));
    }
    for shell in ["bash", "zsh", "fish", "powershell"] {
        assert!(said(pitfalls().args(["completions", shell])).out.contains("symptom"));
    }
    Ok(())
}

#[apply(discover!)]
fn a_closed_pipe_is_quiet() -> Result<(), Failed> {
    for args in [&["list"][..], &["completions", "bash"], &["run", "wrong-axis", "--device", "sim"]] {
        let (reader, writer) = std::io::pipe()?;
        drop(reader);
        let run = said(pitfalls().args(args).stdout(Stdio::from(writer)));
        assert_eq!((run.status, &*run.err), (0, ""));
    }
    Ok(())
}

#[apply(discover!)]
fn the_harness_names_and_filters_trials() -> Result<(), Failed> {
    let trial = |device| -> Result<_, Failed> {
        let mut harness = Command::new(env::current_exe()?);
        harness.args(["--exact", "gpu::wrong-axis::buggy"]).env("CUDA_VISIBLE_DEVICES", "-1");
        Ok(said(harness.env("PITFALLS_DEVICE", device)))
    };
    let (ignored, demanded) = (trial("auto")?, trial("gpu")?);
    assert!(ignored.status == 0 && ignored.out.contains("0 passed; 0 failed; 1 ignored"), "{ignored:?}");
    assert!(demanded.status != 0 && demanded.out.contains("0 passed; 1 failed"), "{demanded:?}");
    Ok(())
}

#[apply(discover!)]
fn not_even_force_replaces_a_scenarios_own_files() -> Result<(), Failed> {
    let kernels = fs::read_to_string("kernels/twice.cu")?;
    let draft =
        Draft::new("own", &edited("wrong-axis", &[("../kernels/twice.cu", "fixed.cu")])).with("fixed.cu", &kernels);
    let (manifest, folder) = (fs::read(&draft.path)?, draft.path.parent().unwrap());
    let report_to = |name| said(draft.command("sim").args(["--force", "--output", name]).current_dir(folder));
    let export = said(pitfalls().args(["export", "--force"]).arg(&draft.path).arg(folder));
    for refusal in [report_to("./own.toml"), report_to("fixed.cu"), export] {
        assert!(refusal.status == 2 && refusal.err.contains("is an input of this command"), "{refusal:?}");
    }
    assert_eq!((fs::read(&draft.path)?, fs::read_to_string(folder.join("fixed.cu"))?), (manifest, kernels));
    Ok(())
}
