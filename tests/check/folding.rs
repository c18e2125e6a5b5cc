//! One mistake is one finding, and two are two.

use pitfalls::findings::{Cause, Finding, Mode};

use crate::fixtures::Fixture;
use crate::support::{apply, check_lacks, discover};

const REPEATS: Fixture = Fixture("repeats");

/// Sees that a case has just these alarms on each device, each showing the lines that end in its comments.
fn has_alarms(case: &str, expected: &[(Mode, &[&str])]) -> Vec<Finding> {
    let on = |device| {
        let alarms: Vec<_> = REPEATS.check(device, &["--", case]).run(1).diagnosis.alarms().cloned().collect();
        assert_eq!(alarms.len(), expected.len(), "{alarms:#?}");
        for (alarm, (mode, comments)) in alarms.iter().zip(expected) {
            let shows = |comment: &&str| alarm.locations.iter().any(|at| at.location.line == REPEATS.line(comment));
            assert!(alarm.mode == *mode && comments.iter().all(shows), "{alarm:#?}");
        }
        alarms
    };
    on("rehearsal");
    on("sim")
}

#[apply(discover!)]
#[needs(check_lacks)]
fn a_missing_guard_is_one_finding() {
    let alarms = has_alarms("unguarded", &[(Mode::OutOfBounds, &["by row", "by column", "input", "output"])]);
    assert!(alarms[0].consequences.iter().any(|effect| effect.mode == Some(Mode::GlobalRace)));
    assert!(matches!(alarms[0].cause, Some(Cause::MissingGuard { .. })), "{alarms:#?}");
    assert!(alarms[0].locations.iter().any(|at| at.label.ends_with("`in.device[20][0]` (element 800)")), "{alarms:#?}");
    has_alarms("stencil", &[(Mode::OutOfBounds, &["far left", "far right"])]);
}

#[apply(discover!)]
#[needs(check_lacks)]
fn a_kernels_mistake_is_one_finding_wherever_it_is_launched() {
    has_alarms("launches", &[(Mode::GlobalRace, &["update", "first launch", "second launch", "third launch"])]);
    has_alarms("lanes", &[(Mode::GlobalRace, &["first lane"])]);
    has_alarms("unset", &[(Mode::UninitializedRead, &["unset", "unset again"])]);
}

#[apply(discover!)]
#[needs(check_lacks)]
fn two_mistakes_in_one_kernel_are_two_findings() {
    has_alarms("overruns", &[(Mode::OutOfBounds, &["no guard"]), (Mode::OutOfBounds, &["too short"])]);
    has_alarms("ends", &[(Mode::OutOfBounds, &["before"]), (Mode::OutOfBounds, &["after"])]);
    has_alarms("both", &[(Mode::OutOfBounds, &["overrun"]), (Mode::GlobalRace, &["race"])]);
    has_alarms("races", &[(Mode::GlobalRace, &["one race"]), (Mode::GlobalRace, &["another race"])]);
}
