//! What a launch has done to one buffer: its footprint, and what is needed to find races there.

use std::sync::Arc;

use super::access::{Access, kind};
use super::global::Surroundings;
use super::incident::{Example, Incidents, Kind, MemoryObject};
use super::race::{Clocks, Excuse, KernelNeeds, Owners, SMALL, Screen, ScreenedHistory};
use super::targets::Targets;
use super::uninitialized::Defined;
use crate::evidence::{Action, Buffer, ByteSet, DoubtKind, Footprint, Piece, Site, WARP, Word};
use crate::findings::TouchKind;

pub(super) struct Touched {
    footprint: Footprint,
    /// `None` if every byte had a value before the launch.
    defined: Option<Defined>,
    /// `None` if the kernel's code rules out a race here.
    pub races: Option<ScreenedHistory>,
    /// Where threads with nothing to order them have both written.
    contested: ByteSet,
    has_writes: bool,
    /// Reads are not recorded as consumed until the launch first stores to this buffer.
    has_stores: bool,
}

/// The history of a buffer, given a launch's first access to it. There are no `needs` if it cannot start over.
fn history_for(
    first: &Access,
    buffer: &Buffer,
    needs: Option<Arc<KernelNeeds>>,
    clocks: &Clocks,
    targets: &Targets,
) -> ScreenedHistory {
    const SHORT_RUN: u64 = 32;
    let is_small = buffer.size < SMALL;
    // To add accesses is as cheap as to hold them in a small buffer, and for whole lines that are stored once.
    let is_scattered = || first.runs(0).all(|run| run.bytes().end - run.start < SHORT_RUN);
    let is_worth_holding =
        || !is_small && clocks.only_barriers() && (kind(first.site) != TouchKind::Write || is_scattered());
    let screen = (buffer.size < u32::MAX.into() && (needs.is_some() || is_worth_holding())).then(|| {
        let (grain, block) = (targets.grain(MemoryObject::Buffer(buffer.id)).unwrap_or(1), targets.launch.shape.block);
        match targets.may_hand_over(buffer.id) {
            true => Screen::Timed(Owners::new(buffer.base.0, buffer.size, grain, block.count())),
            false => Screen::ByThread(Owners::new(buffer.base.0, buffer.size, grain, block.count())),
        }
    });
    ScreenedHistory::new(buffer, screen, needs)
}

impl Touched {
    #[cold]
    pub fn new(
        first: &Access,
        buffer: &Buffer,
        needs: Option<Arc<KernelNeeds>>,
        clocks: &Clocks,
        around: Surroundings,
    ) -> Self {
        Self {
            footprint: Footprint::default(),
            defined: around.contents.defined(buffer).cloned().map(Defined),
            races: around
                .targets
                .can_race(buffer.id)
                .then(|| history_for(first, buffer, needs, clocks, around.targets)),
            contested: ByteSet::default(),
            has_writes: false,
            has_stores: false,
        }
    }

    /// Finds the races of an access, or of those of its lanes that were [sifted](ScreenedHistory::sift) out.
    pub fn compare(
        &mut self,
        access: &Access,
        buffer: &Buffer,
        (clocks, targets): (&Clocks, &Targets),
        incidents: &mut Incidents,
    ) {
        let Some(ScreenedHistory { history, shown, .. }) = &mut self.races else { return };
        for run in access.runs(buffer.base.0) {
            history.add(access, run, clocks, &mut |conflict| {
                if targets.library_orders([conflict.earlier, conflict.later]) {
                    return;
                }
                let kind_shown = conflict.excuse.map_or(DoubtKind::Serious, |_| DoubtKind::Harmless);
                *shown = (conflict.earlier.1 != conflict.later.1).then_some(kind_shown).max(*shown);
                let writes = |site| kind(targets.site(site)) != TouchKind::Read;
                let overwrites =
                    writes(conflict.earlier.0) && writes(conflict.later.0) && conflict.earlier.1 != conflict.later.1;
                if overwrites && conflict.excuse.is_none_or(|excuse| excuse == Excuse::SameValue) {
                    self.contested.insert(conflict.offset..run.bytes().end);
                }
                incidents.conflict(conflict, MemoryObject::Buffer(buffer.id), access.record.phase);
            });
        }
    }

    /// Enters an access in the footprint, and notes a read of what nothing wrote or of a stale texture.
    #[inline(always)]
    pub fn cover(&mut self, access: &Access, buffer: &Buffer, room: &mut [Word; WARP], incidents: &mut Incidents) {
        let may_be_stale = self.has_stores && access.site.is_fetch();
        if !may_be_stale
            && let Some(words) = access.words(buffer.base.0, room)
            && self.defined.as_mut().is_none_or(|defined| defined.touch_all(access.site, words))
        {
            return self.mark(access.site, words);
        }
        let mut note = |kind, lane, offset, lanes| {
            let example = Example { thread: access.thread(lane), offset, ..Example::default() };
            incidents.note(kind, access.record.site, MemoryObject::Buffer(buffer.id), example, lanes);
        };
        for run in access.runs(buffer.base.0) {
            self.mark(access.site, &(run.start..run.bytes().end.min(buffer.size)));
            if let Some((lane, lanes)) = self.defined.as_mut().and_then(|defined| defined.touch(access.site, run)) {
                note(Kind::Uninitialized, lane, run.offset(lane), lanes);
            }
            if may_be_stale && let Some(offset) = self.footprint.written.find(run.bytes(), true) {
                let lane = usize::from(run.first) + ((offset - run.start) / u64::from(run.size)) as usize;
                note(Kind::StaleFetch, lane, offset, 1);
            }
        }
    }

    #[inline(always)]
    fn mark(&mut self, site: &Site, bytes: &(impl Piece + ?Sized)) {
        let footprint = &mut self.footprint;
        if site.signals() {
            bytes.add_to(&mut footprint.signalled);
        }
        if let Action::Store { .. } = site.action {
            if !std::mem::replace(&mut self.has_stores, true) {
                consume_all(footprint);
            }
            bytes.add_to(&mut footprint.written);
        } else {
            bytes.add_to(if let Action::Load { .. } = site.action {
                &mut footprint.read
            } else {
                &mut footprint.updated
            });
            if self.has_stores {
                bytes.add_unless_in(&footprint.written, &mut footprint.consumed);
            }
        }
        if let Action::Store { .. } | Action::Atomic { returns: false, .. } = site.action {
            self.has_writes = true;
            bytes.add_to(&mut footprint.unread);
        } else if self.has_writes {
            bytes.remove_from(&mut footprint.unread);
        }
    }

    /// As far as the trace has shown it.
    pub fn footprint(&self) -> Footprint {
        completed(self.footprint.clone(), self.has_stores)
    }

    /// The same, and the bytes that were contested.
    pub fn finish(self) -> (Footprint, ByteSet) {
        (completed(self.footprint, self.has_stores), self.contested)
    }
}

fn completed(mut footprint: Footprint, has_stores: bool) -> Footprint {
    footprint.compact();
    if !has_stores {
        consume_all(&mut footprint);
    }
    footprint
}

fn consume_all(footprint: &mut Footprint) {
    footprint.consumed.add(&footprint.read);
    footprint.consumed.add(&footprint.updated);
}
