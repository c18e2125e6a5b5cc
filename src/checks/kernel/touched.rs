//! What a launch has done to one buffer: its footprint, and what is needed to find races there.

use super::access::{Access, kind};
use super::global::Surroundings;
use super::incident::{Example, Incidents, Kind, MemoryObject};
use super::race::{Clocks, Excuse, History, Owners};
use super::targets::Targets;
use super::uninitialized::Defined;
use crate::evidence::{Action, Buffer, ByteSet, Footprint, Launch, Piece, Site, WARP, Word};
use crate::findings::TouchKind;

/// The accesses that are held for a buffer may take this much, and so many times what its screen takes.
const MOST_HELD: usize = 1 << 20;
const HELD_PER_SCREENED: usize = 4;
/// Nor do they take more than this, if they can be let go.
const WORTH_HOLDING: usize = 8 << 20;

pub(super) struct Touched {
    footprint: Footprint,
    /// `None` if every byte had a value before the launch.
    defined: Option<Defined>,
    /// `None` if the kernel's code rules out a race here.
    pub history: Option<History>,
    /// `None` once an access has been doubted, or if the history is as cheap.
    screen: Option<Owners>,
    /// Whether accesses that passed the screen are no longer held.
    pub has_let_go: bool,
    /// Where threads with nothing to order them have both written.
    contested: ByteSet,
    has_writes: bool,
    /// Reads are not recorded as consumed until the launch first stores to this buffer.
    has_stores: bool,
}

/// Judged by a launch's first access to a buffer. A history is as cheap for a small buffer, and for whole lines
/// that are stored once and must be held.
fn is_worth_screening(first: &Access, buffer: &Buffer, may_let_go: bool) -> bool {
    const SMALL: u64 = 16 << 10;
    const SHORT_RUN: u64 = 32;
    let is_scattered = || first.runs(0).all(|run| run.bytes().end - run.start < SHORT_RUN);
    (SMALL..u32::MAX.into()).contains(&buffer.size)
        && (may_let_go || kind(first.site) != TouchKind::Write || is_scattered())
}

impl Touched {
    #[cold]
    pub fn new(first: &Access, buffer: &Buffer, may_let_go: bool, around: Surroundings) -> Self {
        let object = MemoryObject::Buffer(buffer.id);
        Self {
            footprint: Footprint::default(),
            defined: around.contents.defined(buffer).cloned().map(Defined),
            history: around.targets.can_race(buffer.id).then(|| History::new(buffer.base.0)),
            screen: is_worth_screening(first, buffer, may_let_go)
                .then(|| Owners::new(buffer.base.0, buffer.size, around.targets.grain(object).unwrap_or(1))),
            has_let_go: false,
            contested: ByteSet::default(),
            has_writes: false,
            has_stores: false,
        }
    }

    /// Says whether the screen has proved an access harmless so far. If not, the history is ready for it.
    #[inline(always)]
    pub fn hold(&mut self, access: &Access, clocks: &Clocks, launch: &Launch, may_let_go: bool) -> bool {
        let Some(history) = &mut self.history else { return false };
        if let Some(screen) = self.screen.as_mut().filter(|_| may_let_go || clocks.only_barriers())
            && screen.admit(access, access.trace.block.saturating_mul(launch.shape.block.count()))
        {
            let most = MOST_HELD + HELD_PER_SCREENED * screen.bytes;
            let most = if may_let_go { most.min(WORTH_HOLDING) } else { most };
            if self.has_let_go || clocks.only_barriers() && history.hold(access, clocks, most) {
                return true;
            } else if may_let_go {
                history.clear();
                self.has_let_go = true;
                return true;
            }
        }
        self.screen = None;
        history.catch_up(&launch.kernel, clocks);
        false
    }

    /// Finds the races of an access that was not [held](Self::hold).
    pub fn compare(
        &mut self,
        access: &Access,
        buffer: &Buffer,
        (clocks, targets): (&Clocks, &Targets),
        incidents: &mut Incidents,
    ) {
        let Some(history) = &mut self.history else { return };
        for run in access.runs(buffer.base.0) {
            history.add(access, run, clocks, &mut |conflict| {
                if targets.library_orders([conflict.earlier, conflict.later]) {
                    return;
                }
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
