//! Notes on races that do no harm.

use std::collections::BTreeSet;

use super::conflict::Excuse;
use super::wording::mode;
use crate::checks::kernel::access::verb;
use crate::checks::kernel::context::LaunchContext;
use crate::checks::kernel::incident::{Incident, Incidents, Kind};
use crate::findings::{Finding, Severity};

/// A note for each object and excuse.
pub(in crate::checks::kernel) fn describe_excused(incidents: &Incidents, context: LaunchContext) -> Vec<Finding> {
    let excuse =
        |incident: &Incident| if let Kind::Excused(_, excuse) = incident.key.kind { Some(excuse) } else { None };
    // To the memory model, volatile accesses are atomic.
    let is_plain = |site| context.site(site).is_plain();
    let groups = incidents.groups(
        |incident| excuse(incident).is_some() && incident.sites().any(is_plain),
        |a, b| excuse(a) == excuse(b) && (a.key.object == b.key.object || context.share_a_line(a, b)),
    );
    groups.iter().filter_map(|group| Some(note(group, excuse(&group[0])?, context))).collect()
}

fn note(group: &[Incident], excuse: Excuse, context: LaunchContext) -> Finding {
    let (first, name) = (&group[0], context.name(group[0].key.object));
    let (message, why, fix) = match excuse {
        Excuse::SameValue => (
            format!("several threads write the same value to one element of {name}"),
            "whichever comes last, the result is the same",
            "nothing, if that is meant; to be free of the race, let one thread write, or use `atomicExch`",
        ),
        Excuse::Rechecked => (
            format!("threads read {name} plainly while others update it atomically"),
            "the value read may be out of date, but the atomic that follows checks again",
            "nothing, if nothing else relies on that value; to be free of the race, read it with `cuda::atomic_ref`",
        ),
        Excuse::NoAcquireFence => (
            format!("a thread uses {name} after waiting for another, with no fence after the wait"),
            "the other thread did fence, and NVIDIA's own examples rely on that being enough",
            "put `__threadfence()` after the lock is taken or the flag is seen, so that no old copy can be read",
        ),
        Excuse::SameWord => (
            format!("threads use {name} plainly while others update the same word atomically"),
            "an atomic on a small element takes the whole word, and leaves the other elements as they are",
            "nothing, if the plain accesses are to other elements than the atomics",
        ),
    };
    let mut finding = Finding::error(mode(first.key.object), message).rated(Severity::Note);
    for site in group.iter().flat_map(Incident::sites).collect::<BTreeSet<_>>() {
        finding = finding.at(&context.site(site).stack, format!("a thread {} it here", verb(context.site(site))));
    }
    finding
        .about(context.known_name(first.key.object))
        .launched(context.launch())
        .note(format!("CUDA's memory model calls this a race; {why}"))
        .fix(fix)
}
