//! Decides what a diagnosis is worth, given how the program ended.

use crate::findings::{Diagnosis, Run};
use crate::program::supervision::message::Termination;

/// Fills in how `run` ended and whether it could be judged. Its accepted findings must be set aside first.
pub fn conclude(run: &mut Run, termination: Termination) {
    if let Termination::Unjudged(reason) = termination {
        return run.incomplete = Some(reason);
    }
    run.ended = termination.failure();
    run.is_idle = did_nothing(&run.diagnosis) && run.ended.is_none();
    run.incomplete = match run.is_idle {
        true => Some("the program launched no kernel, so there was nothing to check".into()),
        false => run.diagnosis.why_inconclusive(),
    };
}

/// Whether a run neither put the device to use nor made a mistake.
pub fn did_nothing(diagnosis: &Diagnosis) -> bool {
    diagnosis.account.launches.is_empty()
        && diagnosis.account.buffers.is_empty()
        && diagnosis.unwatched.is_empty()
        && diagnosis.alarms().next().is_none()
}
