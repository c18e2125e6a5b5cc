//! Launches that repeat an earlier one, which the simulator does not run again.

use pitfalls::findings::Mode::{OutOfBounds, UninitializedRead, UseAfterFree};

use crate::fixtures::{Fixture, alarms};
use crate::support::{apply, check_lacks, discover};

const REPEATS: Fixture = Fixture("timing_loops");

#[apply(discover!)]
#[needs(check_lacks)]
fn repeats_change_nothing() {
    let [repeated, numbered] = ["repeated", "numbered"].map(|way| REPEATS.check("sim", &["--", way]).run(1));
    assert!(repeated.stdout.contains("hello\nlater\n"), "{}", repeated.stdout);
    assert_eq!(repeated.stdout, numbered.stdout);
    assert_eq!(format!("{:#?}", repeated.diagnosis.findings), format!("{:#?}", numbered.diagnosis.findings));
    for (mode, comment) in [(OutOfBounds, "overrun"), (UninitializedRead, "copy"), (UseAfterFree, "peek")] {
        assert!(alarms(&repeated).contains(&(mode, &REPEATS.path(), REPEATS.line(comment))), "{:?}", alarms(&repeated));
    }
}

/// Simulating them all would take a billion instructions.
#[apply(discover!)]
#[needs(check_lacks)]
fn repeats_are_quick() {
    REPEATS.check("sim", &["--timeout=5", "--", "long"]).run(0);
}
