//! The host's variables and heap blocks, as a copy and an allocation see them, with and without optimisation.

use pitfalls::findings::Mode;

use crate::fixtures::{Fixture, alarms};
use crate::support::{apply, check_lacks, discover};

const OBJECTS: Fixture = Fixture("host_objects");
const LEVELS: [&str; 2] = ["-O0", "-O2"];

#[apply(discover!)]
#[needs(check_lacks)]
fn a_copy_that_leaves_its_object_is_bad_and_does_no_harm() {
    for level in LEVELS {
        for (case, says) in [
            ("stack", "the host's `local`, which has 32 bytes"),
            ("in-a-callee", "the host's `local`, which has 32 bytes"),
            ("static", "the host's `table`, which has 64 bytes"),
            ("rows", "the host's `local`, which has 32 bytes"),
            ("symbol", "the host's `one`, which has 4 bytes"),
            ("direction", "its direction in the place of its offset"),
            ("heap", "which has 40 bytes"),
            ("vector", "which has 400 bytes"),
            ("pointer", "the address of `values`"),
        ] {
            let run = OBJECTS.check("sim", &[level, "--", case]).run(1);
            assert_eq!(alarms(&run), [(Mode::BadCopy, &*OBJECTS.path(), OBJECTS.line(case))], "{case} {level}");
            let message = &run.diagnosis.findings[0].message;
            assert!(message.contains(says), "{case} {level}: {message}");
            assert_eq!((&*run.stdout, run.ended), ("went on\n", None), "{case} {level}");
        }
    }
}

#[apply(discover!)]
#[needs(check_lacks)]
fn a_copy_that_fits_is_let_be() {
    for level in LEVELS {
        assert_eq!(OBJECTS.check("sim", &[level, "--", "fitting"]).run(0).stdout, "went on\n");
    }
}

#[apply(discover!)]
#[needs(check_lacks)]
fn a_buffer_is_named_after_the_variable_that_keeps_it() {
    for level in LEVELS {
        let account = OBJECTS.check("sim", &[level, "--", "names"]).run(0).diagnosis.account;
        let names: Vec<_> = account.buffers.iter().filter(|it| it.location.is_some()).map(|it| &it.name).collect();
        let expected = "device plain several[1] grid.cells first second assigned owner.values far->cells";
        assert_eq!(names, expected.split(' ').collect::<Vec<_>>(), "{level}");
    }
}
