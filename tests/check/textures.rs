//! Textures, surfaces and arrays, on each device.

use pitfalls::findings::Mode::{self, *};

use crate::fixtures::{Fixture, alarms};
use crate::support::{apply, check_lacks, discover};

const RECORDED: Fixture = Fixture("textures");
const MISTAKES: Fixture = Fixture("texture_mistakes");

/// Each mistake, with its only finding and the comment on that finding's line.
const WRONG: [(&str, Mode, &str); 18] = [
    ("never-written", UninitializedRead, "fetch"),
    ("blends-unwritten", UninitializedRead, "sample"),
    ("freed", UseAfterFree, "fetch"),
    ("freed-array", UseAfterFree, "sample"),
    ("destroyed", UseAfterFree, "fetch"),
    ("too-small", OutOfBounds, "fetch"),
    ("no-texture", OutOfBounds, "fetch"),
    ("other-geometry", OutOfBounds, "fetch"),
    ("other-stream", StreamRace, "other-stream"),
    ("same-kernel", GlobalRace, "fetch"),
    ("after-a-barrier", GlobalRace, "rewrite"),
    ("array-freed-twice", InvalidFree, "free"),
    ("copy-too-tall", BadCopy, "copy-too-tall"),
    ("copy-too-wide", BadCopy, "copy-too-wide"),
    ("copy-backwards", BadCopy, "copy-backwards"),
    ("surface-overrun", OutOfBounds, "paint"),
    ("surface-race", GlobalRace, "paint"),
    ("surface-in-part", UnwrittenOutput, "surface-in-part"),
];

const RIGHT: [&str; 6] =
    ["past-the-texture", "in-place", "beside-unwritten", "zeros", "surface-drops", "surface-to-texture"];

#[apply(discover!)]
#[on(sim, rehearsal, gpu)]
#[needs(check_lacks)]
fn values_and_errors_are_an_h100s(device: &str) {
    let (values, calls) = (RECORDED.check(device, &[]).run(0), RECORDED.check(device, &["--", "calls"]).run(1));
    RECORDED.assert_is_recorded(&(values.stdout + &calls.stdout));
    // The hooks must find the very texels that the simulator reads.
    if device != "sim" {
        assert_eq!(values.diagnosis.account.buffers, RECORDED.check("sim", &[]).run(0).diagnosis.account.buffers);
    }
}

#[apply(discover!)]
#[on(sim, rehearsal, gpu)]
#[needs(check_lacks)]
fn mistakes_are_found(device: &str) {
    for (case, mode, comment) in WRONG {
        let run = MISTAKES.check(device, &["--", case]).run(1);
        assert_eq!(alarms(&run), [(mode, &*MISTAKES.path(), MISTAKES.line(comment))], "{case}");
    }
    for case in RIGHT {
        assert_eq!(MISTAKES.check(device, &["--", case]).run(0).stdout, "", "{case}");
    }
}
