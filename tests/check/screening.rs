//! What the screens in front of the checks let through.

use pitfalls::findings::Finding;
use pitfalls::findings::Mode::{GlobalRace, OutOfBounds, SharedRace, UninitializedRead};

use crate::fixtures::Fixture;
use crate::support::{apply, check_lacks, discover};

const LARGE: Fixture = Fixture("large_launches");
const LATE: Fixture = Fixture("late_mistakes");

#[apply(discover!)]
#[needs(check_lacks)]
fn late_mistakes_are_found() {
    let right = LATE.check("sim", &["--", "none"]).run(0);
    assert!(right.stdout == "0 wrong\n" && right.diagnosis.findings.is_empty(), "{right:?}");
    for (case, status, mode, comment) in [
        ("overrun", 1, OutOfBounds, "load"),
        ("unwritten", 1, UninitializedRead, "load"),
        ("shared-race", 1, SharedRace, "shared-race"),
        ("global-race", 1, GlobalRace, "global-race"),
        ("same-value", 0, GlobalRace, "global-race"),
    ] {
        let findings = LATE.check("sim", &["--", case]).run(status).diagnosis.findings;
        assert_eq!(findings.iter().map(|finding| finding.mode).collect::<Vec<_>>(), [mode], "{case}");
        assert!(findings[0].locations.iter().any(|label| label.location.line == LATE.line(comment)), "{case}");
    }
}

/// What a large launch printed, and its races. It must not have filled memory.
fn run_large(kernel: &str, races: bool) -> (String, Vec<Finding>) {
    let run = LARGE.check("sim", &["--", kernel, if races { "race" } else { "none" }]).run(races.into());
    let (printed, times_the_array) = run.stdout.rsplit_once(' ').unwrap();
    assert!(times_the_array.parse::<u32>().unwrap() < 16, "{}", run.stdout);
    (printed.to_owned(), run.diagnosis.alarms().cloned().collect())
}

fn is_race_at(finding: &Finding, comment: &str) -> bool {
    finding.mode == GlobalRace && finding.locations.iter().any(|label| label.location.line == LARGE.line(comment))
}

#[apply(discover!)]
#[needs(check_lacks)]
fn harmless_accesses_do_not_fill_memory() {
    assert_eq!(run_large("checkerboard", false).0, "once 0");
    assert_eq!(run_large("sums", false).0, "0");
    assert_eq!(run_large("multiples", false).0, "0");
}

#[apply(discover!)]
#[needs(check_lacks)]
fn a_launch_that_starts_over_takes_effect_once() {
    let (printed, races) = run_large("checkerboard", true);
    assert_eq!(printed, "once 0");
    assert!(matches!(&races[..], [race] if is_race_at(race, "late")), "{races:?}");
}

#[apply(discover!)]
#[needs(check_lacks)]
fn a_race_everywhere_neither_fills_memory_nor_hides_another() {
    let (_, races) = run_large("sums", true);
    let [everywhere, elsewhere] = &races[..] else { panic!("{races:?}") };
    assert!(is_race_at(everywhere, "everywhere") && is_race_at(elsewhere, "elsewhere"), "{races:?}");
    // Seven warps of each block have a sum to hand over.
    assert!(everywhere.count >= 7 * 1536 * 1536 / 256, "{}", everywhere.count);
}
