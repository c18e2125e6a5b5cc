//! What the experiments that can show a race to be harmless have in common.

use super::sandbox::{Sandbox, spread};
use crate::evidence::{Experiment, Launch, Replay, ReplayEnd};
use crate::findings::{Finding, Severity};

const MOST_BLOCKS: u64 = 256;
/// The work that one run may take, and all the runs on one memory, in instructions of a warp.
const MOST_WORK: u64 = 1 << 18;
pub(super) const BUDGET: u64 = 1 << 20;

/// Runs all of a launch again, if it is small enough.
pub(super) fn rerun(launch: &Launch, sandbox: &mut Sandbox) -> Option<Replay> {
    (launch.shape.grid.count() <= MOST_BLOCKS).then(|| rerun_some(launch, MOST_BLOCKS, sandbox))?
}

/// Runs all of a launch again, or if that is too much, `some` of its blocks.
pub(super) fn rerun_or_sample(launch: &Launch, some: u64, sandbox: &mut Sandbox) -> Option<Replay> {
    rerun(launch, sandbox).or_else(|| rerun_some(launch, some, sandbox))
}

/// Runs up to `most` blocks of a launch again, from all over its grid.
fn rerun_some(launch: &Launch, most: u64, sandbox: &mut Sandbox) -> Option<Replay> {
    let blocks: Vec<_> = spread(launch, most).into_iter().map(|block| launch.shape.grid.position(block)).collect();
    sandbox.budget = BUDGET;
    let replay = sandbox.run(&Experiment::of(launch, &blocks, MOST_WORK), |_, _, _| {})?;
    (replay.end == ReplayEnd::Finished).then_some(replay)
}

/// Makes a race a note, which says `why` it does no harm.
pub(super) fn as_note(race: &mut Finding, message: String, why: &str, fix: &str) {
    (race.severity, race.cause, race.message, race.fix) = (Severity::Note, None, message, fix.into());
    race.notes.truncate(1);
    race.notes.push(format!("CUDA's memory model calls this a race; {why}"));
}
