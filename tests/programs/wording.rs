//! Pins the whole text of each diagnosis, in a `.snap` file beside its program.
//!
//! `INSTA_UPDATE=always cargo test --test programs` records them anew.

use std::path::Path;

use libtest_mimic::{Failed, Trial};
use pitfalls::toolkit::{Toolkit, Version};

use crate::sample::{ROOT, Sample};
use crate::support::{check_lacks, pitfalls, trial};

/// The compiler that `pitfalls setup` installs. Another may make other accesses, in another order.
const RECORDED_WITH: Version = Version(13000);

pub fn trials(samples: &[Sample]) -> Vec<Trial> {
    let is_other = || Toolkit::find().is_ok_and(|toolkit| toolkit.version().ok() != Some(RECORDED_WITH));
    let lacking = check_lacks().or_else(|| is_other().then(|| format!("recorded with nvcc {RECORDED_WITH}")));
    let of_program = |sample: Sample| {
        trial(format!("sim::{}::text", sample.name), lacking.clone(), move || {
            let path = sample.path.to_string_lossy();
            pinned(&sample.name, ["check", &path, "--model=sm_90"].into_iter().chain(sample.flags()))
        })
    };
    let mut trials: Vec<_> = samples.iter().filter(|sample| sample.mode().is_some()).cloned().map(of_program).collect();
    // Only a scenario knows its right values.
    let name = "fail/wrong-value/scenario";
    trials.push(Trial::test(format!("sim::{name}::text"), || pinned(name, ["run", "memset-sets-bytes"])));
    trials
}

fn pinned<'a>(name: &str, arguments: impl IntoIterator<Item = &'a str>) -> Result<(), Failed> {
    let output = pitfalls().args(arguments).args(["--device", "sim"]).output()?;
    let text = String::from_utf8(output.stdout)?;
    let is_finding = |line: &&str| ["error[", "warning[", "note["].iter().any(|start| line.starts_with(start));
    let lines = text.lines().skip_while(|line| !is_finding(line)).take_while(|line| *line != "What the program did");
    let (folder, stem) = name.rsplit_once('/').ok_or("a program lies in the folder of its mode")?;
    insta::with_settings!({
        snapshot_path => Path::new(ROOT).join(folder).canonicalize()?,
        prepend_module_to_snapshot => false,
        omit_expression => true,
        // Suggested edits have tests of their own.
        filters => [(r"0x[0-9a-f]{9,}", "ADDRESS"), (r"(?s)= edit: .*?(= more: )", "$1")],
    }, {
        insta::assert_snapshot!(stem, lines.collect::<Vec<_>>().join("\n"));
    });
    Ok(())
}
