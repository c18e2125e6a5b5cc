//! What the checks note while a kernel runs: a count and one example for each kind of trouble at
//! each site. Putting it into words can wait until the kernel is over.

use std::collections::{BTreeMap, BTreeSet};

use super::race::{Conflict, Excuse};
use crate::checks::words::Thread;
use crate::evidence::{BufferId, DoubtKind, SiteId};

/// What an access was aimed at.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(in crate::checks) enum MemoryObject {
    Buffer(BufferId),
    /// An index into the launch's shared arrays.
    Shared(usize),
    Local,
    Nothing,
}

impl MemoryObject {
    pub(in crate::checks) fn buffer(self) -> Option<BufferId> {
        if let Self::Buffer(id) = self { Some(id) } else { None }
    }
}

/// The smallest group that holds two threads.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub(super) enum Distance {
    Warp,
    Block,
    Grid,
}

impl Distance {
    pub const ALL: [Self; 3] = [Self::Warp, Self::Block, Self::Grid];

    pub fn between(one: Thread, other: Thread) -> Self {
        Self::of(one.block == other.block, one.warp() == other.warp())
    }

    pub fn of(same_block: bool, same_warp: bool) -> Self {
        match (same_block, same_warp) {
            (false, _) => Self::Grid,
            (true, false) => Self::Block,
            (true, true) => Self::Warp,
        }
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(super) enum Kind {
    /// An address far from every object. It may still be valid: it is wrong only if the kernel faults.
    Unmapped,
    Freed,
    Outside,
    Misaligned,
    /// Threads went past this barrier, and left by the other site.
    SkippedBarrier(SiteId),
    /// Other threads of the block waited at the other barrier instead.
    DifferentBarrier(SiteId),
    /// A lane is missing from its own mask.
    NotInMask,
    /// A lane depends on a value shuffled from one that is not there.
    AbsentLane,
    Stuck,
    /// A read of shared memory that is unwritten after the first site, a barrier, opened without
    /// the threads that had left by the second.
    UnwrittenAfterExit(SiteId, SiteId),
    Uninitialized,
    /// A texture fetch of what the launch has written.
    StaleFetch,
    /// With an earlier access at the other site.
    Race(SiteId, Distance),
    /// A race with an earlier access at the other site, that does no harm.
    Excused(SiteId, Excuse),
    Abort,
}

impl Kind {
    /// Whether it accounts for a doubt about its line.
    pub fn explains(self, doubt: DoubtKind) -> bool {
        match self {
            Self::Unmapped | Self::Freed | Self::Outside | Self::Misaligned => doubt == DoubtKind::Stray,
            Self::Excused(..) => doubt == DoubtKind::Harmless,
            _ => doubt != DoubtKind::Stray,
        }
    }

    pub fn is_unset_read(self) -> bool {
        matches!(self, Self::Uninitialized | Self::UnwrittenAfterExit(..))
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(super) struct Key {
    pub kind: Kind,
    pub site: SiteId,
    pub object: MemoryObject,
}

/// The lowest thread is kept as the example, so that it does not depend on the schedule.
#[derive(Clone, Copy, Debug, Default)]
pub(super) struct Example {
    pub thread: Thread,
    /// The other thread involved, if there is one.
    pub other: Thread,
    /// The offset into the object, wrapping below its start; with no object, the address.
    pub offset: u64,
    pub phase: u32,
}

#[derive(Clone, Copy, Debug)]
pub(super) struct Incident {
    pub key: Key,
    pub example: Example,
    pub count: u64,
    /// The highest offset seen.
    pub furthest: i64,
}

impl Incident {
    /// The incident's site, and any other that it involves.
    pub fn sites(&self) -> impl Iterator<Item = SiteId> + use<> {
        let other = match self.key.kind {
            Kind::Race(site, _)
            | Kind::Excused(site, _)
            | Kind::SkippedBarrier(site)
            | Kind::DifferentBarrier(site)
            | Kind::UnwrittenAfterExit(site, _) => Some(site),
            _ => None,
        };
        std::iter::once(self.key.site).chain(other)
    }

    /// Of two examples, the one with the lower rank is told.
    pub fn rank(&self) -> (Thread, u32, u64) {
        (self.example.thread.max(self.example.other), self.example.phase, self.example.offset)
    }
}

/// An incident's example, for the experiments that look for its cause.
#[derive(Clone, Copy)]
pub(in crate::checks) struct BadAccess {
    pub site: SiteId,
    pub thread: Thread,
    pub object: MemoryObject,
    pub offset: i64,
    pub phase: u32,
    /// The access that it races with.
    pub other: Option<(SiteId, Thread)>,
}

impl From<&Incident> for BadAccess {
    fn from(incident: &Incident) -> Self {
        let Incident { key: Key { site, object, .. }, example: Example { thread, other, offset, phase }, .. } =
            *incident;
        Self { site, thread, object, offset: offset as i64, phase, other: incident.sites().nth(1).zip(Some(other)) }
    }
}

#[derive(Clone, Default)]
pub(super) struct Incidents {
    by_key: BTreeMap<Key, Incident>,
    /// Each block that read unwritten bytes of an object.
    unset_readers: BTreeSet<(MemoryObject, u64)>,
}

impl Incidents {
    pub fn note(&mut self, kind: Kind, site: SiteId, object: MemoryObject, example: Example, count: u32) {
        self.unset_readers.extend(kind.is_unset_read().then_some((object, example.thread.block)));
        self.add(Incident {
            key: Key { kind, site, object },
            example,
            count: count.into(),
            furthest: example.offset as i64,
        });
    }

    pub fn conflict(&mut self, conflict: Conflict, object: MemoryObject, phase: u32) {
        let ((earlier, other), (site, thread)) = (conflict.earlier, conflict.later);
        if other == thread {
            return;
        }
        let reach = Distance::between(thread, other);
        let kind = conflict.excuse.map_or(Kind::Race(earlier, reach), |excuse| Kind::Excused(earlier, excuse));
        self.note(kind, site, object, Example { thread, other, offset: conflict.offset, phase }, conflict.lanes);
    }

    fn add(&mut self, new: Incident) {
        let merge = |known: &mut Incident| {
            known.count += new.count;
            known.furthest = known.furthest.max(new.furthest);
            if new.rank() < known.rank() {
                known.example = new.example;
            }
        };
        self.by_key.entry(new.key).and_modify(merge).or_insert(new);
    }

    /// Moves all of `other` into this.
    pub fn absorb(&mut self, other: &mut Self) {
        self.unset_readers.extend(std::mem::take(&mut other.unset_readers));
        std::mem::take(&mut other.by_key).into_values().for_each(|incident| self.add(incident));
    }

    /// The blocks that read unwritten bytes of an object, in rising order.
    pub fn unset_readers(&self, object: MemoryObject) -> Vec<u64> {
        self.unset_readers.range((object, 0)..=(object, u64::MAX)).map(|&(_, block)| block).collect()
    }

    pub fn iter(&self) -> impl Iterator<Item = &Incident> {
        self.by_key.values()
    }

    /// The incidents of the chosen kinds, in groups that each stem from one mistake: those joined
    /// by a chain of `related` ones. Each group starts with its best example.
    pub fn groups(
        &self,
        chosen: impl Fn(&Incident) -> bool,
        related: impl Fn(&Incident, &Incident) -> bool,
    ) -> Vec<Vec<Incident>> {
        let mut groups: Vec<Vec<Incident>> = Vec::new();
        for incident in self.iter().filter(|incident| chosen(incident)) {
            let joined = groups.extract_if(.., |group| group.iter().any(|member| related(member, incident)));
            let group = joined.flatten().chain([*incident]).collect();
            groups.push(group);
        }
        groups.iter_mut().for_each(|group| group.sort_by_key(|incident| (incident.rank(), incident.key)));
        groups.sort_by_key(|group| group.iter().map(|incident| incident.key.site).min());
        groups
    }
}
