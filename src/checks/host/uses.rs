//! What a kernel or a copy does to a buffer, and whether two such uses need an order.

use std::ops::Range;
use std::sync::Arc;

use super::clocks::{Branch, Clock};
use crate::evidence::{Address, ByteSet, Footprint, Reservation, Stack};

/// A use in more pieces than this is reserved from end to end.
const MOST_RESERVATIONS: usize = 64;

/// What a kernel or a copy does to one buffer.
#[derive(Default)]
pub(in crate::checks) struct BufferUse {
    pub read: ByteSet,
    pub written: ByteSet,
    /// Changed atomically.
    pub updated: ByteSet,
    /// Read by an atomic load, or waited on by an atomic.
    pub polled: ByteSet,
    /// Whether those atomics work with the host's too.
    pub with_host: bool,
    /// Whether its changes can publish the rest of its work, by a release or after a fence.
    pub publishes: bool,
}

impl BufferUse {
    /// A kernel's use. `with_host` is asked only if it has atomics.
    pub fn of(footprint: Footprint, publishes: bool, with_host: impl FnOnce() -> bool) -> Self {
        let Footprint { mut read, mut written, mut updated, signalled, .. } = footprint;
        let mut polled = ByteSet::default();
        if !signalled.is_empty() {
            polled = updated.intersection(&signalled);
            for (all, atomic) in [(&mut read, &mut polled), (&mut written, &mut updated)] {
                let plain = all.without(&signalled);
                atomic.add(&std::mem::replace(all, plain).without(all));
            }
        }
        let with_host = !(updated.is_empty() && polled.is_empty()) && with_host();
        Self { read, written, updated, polled, with_host, publishes }
    }

    fn sets(&self) -> [&ByteSet; 4] {
        [&self.read, &self.written, &self.updated, &self.polled]
    }

    /// Whether it atomically reads what `other` has published.
    pub(super) fn acquires(&self, other: &Self) -> bool {
        other.publishes && self.polled.overlaps(&other.updated)
    }

    pub(super) fn extent(&self) -> Range<u64> {
        let extents = self.sets().into_iter().filter_map(ByteSet::extent);
        extents.reduce(|a, b| a.start.min(b.start)..a.end.max(b.end)).unwrap_or(0..0)
    }

    /// The bytes that it uses of a buffer at `base`.
    pub(super) fn reservations(&self, Address(base): Address) -> Vec<Reservation> {
        let mut reservations = Vec::new();
        for (index, set) in self.sets().into_iter().enumerate() {
            let mut runs: Vec<_> = set.runs().take(MOST_RESERVATIONS + 1).collect();
            if runs.len() > MOST_RESERVATIONS {
                runs = set.extent().into_iter().collect();
            }
            reservations.extend(runs.into_iter().map(|run| Reservation {
                addresses: base + run.start..base + run.end,
                written: matches!(index, 1 | 2),
                counts_overlap: false,
            }));
        }
        reservations
    }

    /// The verbs for this use and `other`, if they need ordering.
    pub(super) fn clash(&self, other: &Self) -> Option<(&'static str, &'static str)> {
        const VERBS: [&str; 4] = ["reads", "writes", "updates", "reads"];
        let kinds = [(1, 0), (0, 1), (1, 1), (2, 0), (0, 2), (2, 1), (1, 2), (3, 1), (1, 3)];
        let (mine, theirs) =
            kinds.into_iter().find(|&(mine, theirs)| self.sets()[mine].overlaps(other.sets()[theirs]))?;
        Some((VERBS[mine], VERBS[theirs]))
    }

    pub(super) fn covers(&self, other: &Self) -> bool {
        self.sets().into_iter().zip(other.sets()).all(|(mine, theirs)| theirs.is_subset(mine))
    }
}

/// A use that the host has not waited for.
pub(super) struct Pending {
    pub branch: Branch,
    pub work: u64,
    /// See [`OpenGroups::family`](super::clocks::OpenGroups::family).
    pub family: Option<u64>,
    /// Whether it is a kernel's own use, after that has launched others.
    pub is_parent: bool,
    /// The kernel or the call, as code.
    pub what: Arc<str>,
    pub stack: Stack,
    pub extent: Range<u64>,
    pub bytes: BufferUse,
    /// Those bytes, if the host can reach them.
    pub reservations: Vec<Reservation>,
    /// If it publishes through these bytes: what is done by the time that it is.
    pub published: Option<Clock>,
}

impl Pending {
    /// Whether it is the same line's work on the same bytes, in another stream.
    pub fn repeats(&self, other: &Self) -> bool {
        self.branch.stream != other.branch.stream
            && !self.stack.is_empty()
            && (&self.stack, &self.what, &self.extent) == (&other.stack, &other.what, &other.extent)
    }

    /// Stands for an earlier use too, which no one can wait for by itself.
    pub fn absorb(&mut self, earlier: Self) {
        let own = std::mem::replace(&mut self.bytes, earlier.bytes);
        let BufferUse { read, written, updated, polled, .. } = &mut self.bytes;
        [read, written, updated, polled].into_iter().zip(own.sets()).for_each(|(all, own)| all.add(own));
        self.extent = self.extent.start.min(earlier.extent.start)..self.extent.end.max(earlier.extent.end);
    }

    pub fn is_done_by(&self, clock: &Clock) -> bool {
        clock.covers(self.branch, self.work)
    }
}
