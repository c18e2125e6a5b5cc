//! Decides what a diagnosis is worth, given how the program ended.

use super::message::Fate;
use crate::findings::{Diagnosis, Mode, Run};

/// A run with no alarm passes only if it used the device and came to a proper end.
pub fn conclude(mut diagnosis: Diagnosis, fate: Fate, allowed: &[Mode]) -> Run {
    diagnosis.findings.retain(|finding| !allowed.contains(&finding.mode));
    let ended = match &fate {
        Fate::Finished(0) | Fate::Unjudged(_) => None,
        Fate::Finished(status) | Fate::GaveUp(status) => Some(format!("exited with status {status}")),
        Fate::Died(how) => Some(how.clone()),
    };
    let incomplete = match (fate, diagnosis.cuda_errors.last()) {
        (Fate::Unjudged(reason), _) => Some(reason),
        _ if diagnosis.alarms().next().is_some() => None,
        (Fate::Died(how), _) => Some(format!("the program {how}")),
        (Fate::GaveUp(_), Some(last)) => Some(format!("the program gave up after {} from `{}`", last.error, last.call)),
        _ if !diagnosis.account.launches.is_empty() || !diagnosis.unwatched.is_empty() => None,
        (Fate::Finished(0), _) if !diagnosis.account.buffers.is_empty() => None,
        _ => {
            let ending = ended.as_ref().map(|ended| format!(" before it {ended}")).unwrap_or_default();
            Some(format!("the program launched no kernel{ending}, so there was nothing to check"))
        }
    };
    Run { diagnosis, ended, incomplete, ..Run::default() }
}
