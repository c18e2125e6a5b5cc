//! Does a race on marks matter? Run the launch again on the memory that it left.
//!
//! A sieve, or a level of a breadth-first search, reads marks that other threads are setting. If a launch that finds
//! all the marks set does only part of the same work, then seeing one early only spares a thread some.

use std::collections::{BTreeMap, BTreeSet};

use super::harmless::{as_note, rerun};
use super::sandbox::{Sandbox, accesses};
use crate::checks::words::name;
use crate::evidence::{Action, Address, BufferId, Buffers, Footprints, Laboratory, Launch, Moment, Space, Step};
use crate::findings::Finding;

/// What a launch stores in one buffer.
struct Marks {
    value: u64,
    addresses: BTreeSet<u64>,
    stores: u64,
}

/// Makes `race` a note, if the launch only sets marks in `marked` and raises flags that it does not read.
pub(super) fn excuse(
    race: &mut Finding,
    (launch, footprints): (&Launch, &Footprints),
    marked: BufferId,
    (buffers, lab): (&Buffers, &mut dyn Laboratory),
) -> Option<()> {
    let only_marks = footprints.iter().all(|(&id, each)| {
        each.updated.is_empty() && (id == marked || each.written.is_empty() || each.read.is_empty())
    });
    (only_marks && !launch.kernel.prints).then_some(())?;
    let first = marks(launch, Sandbox::new(lab, buffers, Moment::BeforeLaunch))?;
    first.iter().all(|(&id, flag)| id == marked || flag.addresses.len() == 1).then_some(())?;
    let again = marks(launch, Sandbox::new(lab, buffers, Moment::Now))?;
    let is_nothing_new = again.iter().all(|(id, own)| {
        first.get(id).is_some_and(|known| known.value == own.value && own.addresses.is_subset(&known.addresses))
    });
    let spares_work = again.get(&marked).map_or(0, |own| own.stores) < first.get(&marked)?.stores;
    (is_nothing_new && spares_work).then(|| {
        as_note(
            race,
            format!("threads read marks in {} while others set them", name(&buffers[marked])),
            "every mark is the same value, and tried with them all set, the launch only has less to do",
            "nothing, if that is meant; to be free of the race, read and set the marks with `cuda::atomic_ref`",
        );
    })
}

/// `None` if the launch stores different values in one buffer, or cannot be run.
fn marks(launch: &Launch, mut sandbox: Sandbox) -> Option<BTreeMap<BufferId, Marks>> {
    let replay = rerun(launch, &mut sandbox)?;
    let mut all = BTreeMap::new();
    for access in accesses(&replay, &launch.kernel).filter(|access| access.space == Space::Global) {
        let site = launch.kernel.site(access.record.site);
        let (Action::Store { .. }, Step::Access { values, .. }) = (&site.action, access.record.step) else { continue };
        let value = access.trace.value(values.filter(|_| site.size <= 8)?, access.lane, 0);
        let buffer = sandbox.buffers.at(Address(access.addresses.start))?;
        let marks = all.entry(buffer.id).or_insert(Marks { value, addresses: BTreeSet::new(), stores: 0 });
        (marks.value == value).then_some(())?;
        marks.addresses.insert(access.addresses.start);
        marks.stores += 1;
    }
    Some(all)
}
