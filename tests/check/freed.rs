//! What is kept of buffers that were freed long ago.

use pitfalls::findings::Mode::{NotANumber, ResultNotCopied, UseAfterFree};

use crate::fixtures::{Fixture, alarms};
use crate::support::{apply, check_lacks, discover};

const FREED: Fixture = Fixture("freed");

#[apply(discover!)]
#[needs(check_lacks)]
fn memory_does_not_grow_with_freed_buffers() {
    let bytes_for_each: i64 = FREED.check("sim", &["--", "memory"]).run(1).stdout.parse().unwrap();
    assert!(bytes_for_each < 100, "{bytes_for_each}");
}

#[apply(discover!)]
#[needs(check_lacks)]
fn a_mistake_among_thousands_of_freed_buffers_is_named() {
    for (case, mode, comment) in
        [("nan", NotANumber, "root"), ("dropped", ResultNotCopied, "unwanted"), ("list", UseAfterFree, "stale")]
    {
        let run = FREED.check("sim", &["--", case]).run(1);
        assert_eq!(alarms(&run), [(mode, &*FREED.path(), FREED.line(comment))]);
    }
}

#[apply(discover!)]
#[needs(check_lacks)]
fn a_history_ends_at_a_forgotten_buffer() {
    let run = FREED.check("sim", &["--why", "copy[3]", "--", "copied"]).run(0);
    let steps: Vec<_> = run.diagnosis.why[0].steps.iter().map(|step| step.what.as_str()).collect();
    let source = "an element of a buffer that has long been freed";
    assert_eq!(
        steps,
        [format!("{source} is copied to `copy[3]`"), format!("{source} was written too long ago to be traced")]
    );
}
