//! What holds for every built-in scenario, beyond showing its mode.

use std::fs;

use pitfalls::findings::{Run, Variant};
use pitfalls::harness::Failed;
use pitfalls::scenario::{Runner, Scenario, Symptom, TOUR};
use pitfalls::session::DeviceChoice;

use crate::support::{apply, discover};

#[apply(discover!)]
fn programs_fit_a_projector() -> Result<(), Failed> {
    for scenario in Scenario::catalogue()? {
        let [buggy, fixed] = [Variant::Buggy, Variant::Fixed].map(|side| scenario.program(side));
        assert!(buggy.lines().chain(fixed.lines()).all(|line| line.len() <= 80), "{}", scenario.name);
        assert!(buggy != fixed && !scenario.symptoms.is_empty(), "{}", scenario.name);
    }
    Ok(())
}

#[apply(discover!)]
fn fixed_sides_check_their_errors() -> Result<(), Failed> {
    for scenario in Scenario::catalogue()? {
        let lines: Vec<_> = scenario.program(Variant::Fixed).lines().map(str::trim).collect();
        assert!(!lines.iter().any(|line| line.starts_with("cuda")), "{}", scenario.name);
        let launch = lines.iter().rposition(|line| line.contains("<<<")).unwrap();
        assert_eq!(lines[launch + 1], "CHECK(cudaGetLastError());", "{}", scenario.name);
    }
    Ok(())
}

#[apply(discover!)]
fn each_has_one_mistake_under_other_seeds() -> Result<(), Failed> {
    let scenarios = Scenario::catalogue()?;
    assert!(scenarios.len() >= 22 && scenarios.iter().zip(TOUR).all(|(scenario, name)| scenario.name == name));
    for seed in 1..4 {
        let (_, comparisons) = Runner { seed, ..Runner::new(DeviceChoice::Sim) }.compare(&scenarios)?;
        for (scenario, comparison) in scenarios.iter().zip(comparisons) {
            let case = format!("{} with seed {seed}", scenario.name);
            let modes: Vec<_> = comparison.buggy.diagnosis.alarms().map(|finding| finding.mode).collect();
            assert_eq!(modes, [scenario.mode], "{case}");
            assert_eq!((comparison.fixed.diagnosis.findings.len(), &*comparison.fixed.stdout), (0, "OK\n"), "{case}");
            let may_be_right = [Symptom::RightByLuck, Symptom::Varies].iter().any(|s| scenario.symptoms.contains(s));
            let crashed = comparison.buggy.ended.is_some_and(|ended| ended.starts_with("crashed"));
            assert!(may_be_right || crashed || comparison.buggy.stdout.ends_with("WRONG\n"), "{case}");
        }
    }
    Ok(())
}

fn buggy(name: &str, seed: u64) -> Result<Run, Failed> {
    Ok(Runner { seed, ..Runner::new(DeviceChoice::Sim) }.run(&Scenario::find(name)?, Variant::Buggy)?.1)
}

#[apply(discover!)]
fn a_race_loses_updates_as_the_seed_says() -> Result<(), Failed> {
    let run = buggy("race-global", 7)?;
    assert!(run.values[0].actual[0].parse::<u32>()? < 65536);
    assert_eq!(run.values, buggy("race-global", 7)?.values);
    assert!((8..12).any(|seed| buggy("race-global", seed).is_ok_and(|other| other.values != run.values)));
    let location = &run.diagnosis.findings[0].locations[0].location;
    let line = run.sources[&*location.file].lines().nth(location.line as usize - 1);
    assert_eq!((&*location.file, line), ("buggy.cu", Some("    total += in[i];")));
    Ok(())
}

#[apply(discover!)]
fn maps_show_the_wrong_values() -> Result<(), Failed> {
    let run = buggy("grid-rounded-down", 0)?;
    let map = |name| &run.diagnosis.account.buffers.iter().find(|buffer| buffer.name == name).unwrap().map;
    let wrong: Vec<_> = map("d_out").iter().map(|cell| cell.wrong).collect();
    assert_eq!(wrong, [vec![Some(0); 96], vec![Some(1); 4]].concat());
    assert!(map("d_in").iter().all(|cell| cell.wrong.is_none()));
    assert_eq!((run.values[0].wrong, &*run.stdout), (4, "out[96] is 0, not 194\nWRONG\n"));
    Ok(())
}

#[apply(discover!)]
fn the_manual_lists_them_all() -> Result<(), Failed> {
    let row = |Scenario { name, title, mode, symptoms, .. }: &Scenario| {
        let symptoms: Vec<_> = symptoms.iter().map(Symptom::to_string).collect();
        format!("| `{name}` | {title} | `{mode}` | {} |", symptoms.join(", "))
    };
    let manual = fs::read_to_string("docs/scenarios.md")?;
    let listed: Vec<_> = manual.lines().skip_while(|line| !line.starts_with("| scenario |")).skip(2).collect();
    let rows: Vec<_> = Scenario::catalogue()?.iter().map(row).collect();
    assert_eq!(listed.split(|line| line.is_empty()).next().unwrap(), rows);
    Ok(())
}
