//! What the screens in front of the checks let through.

use pitfalls::findings::Mode::{GlobalRace, OutOfBounds, SharedRace, UninitializedRead};

use crate::fixtures::Fixture;
use crate::support::{apply, check_lacks, discover};

const CHECKERBOARD: Fixture = Fixture("checkerboard");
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

#[apply(discover!)]
#[needs(check_lacks)]
fn harmless_accesses_do_not_fill_memory() {
    let run = CHECKERBOARD.check("sim", &["--", "none"]).run(0);
    let (wrong, times_the_array) = run.stdout.split_once(' ').unwrap();
    assert!(wrong == "0" && times_the_array.parse::<u32>().unwrap() < 10, "{}", run.stdout);
}

#[apply(discover!)]
#[needs(check_lacks)]
fn a_launch_that_starts_over_takes_effect_once() {
    let run = CHECKERBOARD.check("sim", &["--", "race"]).run(1);
    assert!(run.stdout.starts_with("0 "), "{}", run.stdout);
    let [race] = &run.diagnosis.findings[..] else { panic!("{:?}", run.diagnosis.findings) };
    assert_eq!(race.mode, GlobalRace);
    assert!(race.locations.iter().any(|label| label.location.line == CHECKERBOARD.line("late")));
}
