//! Decides what a diagnosis is worth, given how the program ended.

use super::message::Termination;
use crate::findings::Run;

/// Fills in how `run` ended and whether it could be judged. Its accepted findings must be set aside first.
pub fn conclude(run: &mut Run, termination: Termination) {
    match termination {
        Termination::Exited(0) => {}
        Termination::Exited(status) => run.ended = Some(format!("exited with status {status}")),
        Termination::Died(how) => run.ended = Some(how),
        Termination::Unjudged(reason) => return run.incomplete = Some(reason),
    }
    let diagnosis = &run.diagnosis;
    let did_nothing = diagnosis.account.launches.is_empty()
        && diagnosis.account.buffers.is_empty()
        && diagnosis.unwatched.is_empty()
        && diagnosis.alarms().next().is_none()
        && run.ended.is_none();
    run.incomplete = match did_nothing {
        true => Some("the program launched no kernel, so there was nothing to check".into()),
        false => diagnosis.why_inconclusive(),
    };
}
