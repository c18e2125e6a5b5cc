//! Follows a launch's accesses to global memory.

use std::collections::BTreeMap;
use std::ops::Range;

use super::access::{Access, kind};
use super::heap::Heap;
use super::incident::{Example, Incidents, Kind, MemoryObject};
use super::race::{Clocks, Excuse, History, Owners};
use super::targets::Targets;
use super::uninitialized::Defined;
use crate::checks::host::Contents;
use crate::evidence::{
    Action, Address, Buffer, BufferId, Buffers, ByteSet, Footprint, Footprints, Lanes, Launch, Space, Step, Trace,
    each_lane,
};
use crate::findings::TouchKind;

/// The accesses that are held for a buffer may take this much. If they cannot be let go, they may also take so many
/// times what its screen takes.
const MOST_HELD: usize = 1 << 20;
const HELD_PER_SCREENED: usize = 4;

/// What the launch has done to one buffer so far.
struct Touched {
    footprint: Footprint,
    /// `None` if every byte had a value before the launch.
    defined: Option<Defined>,
    /// `None` if the kernel's code rules out a race here.
    history: Option<History>,
    /// `None` once an access has been doubted, or if the history is as cheap.
    screen: Option<Owners>,
    /// Whether accesses that passed the screen are no longer held.
    has_let_go: bool,
    /// Where threads with nothing to order them have both written.
    contested: ByteSet,
    has_writes: bool,
    /// Reads are not recorded as consumed until the launch first stores to this buffer.
    has_stores: bool,
}

pub(super) struct GlobalChecker {
    clocks: Clocks,
    touched: BTreeMap<BufferId, Touched>,
    pub heap: Heap,
    pub has_used_heap: bool,
    /// Whether the launch can start over, should accesses that were not held be needed after all.
    pub may_let_go: bool,
    pub has_let_go_too_soon: bool,
    pub incidents: Incidents,
}

/// What the pass reads but does not change.
#[derive(Clone, Copy)]
pub(super) struct Surroundings<'a> {
    pub targets: &'a Targets,
    pub buffers: &'a Buffers,
    pub contents: &'a Contents,
}

impl GlobalChecker {
    pub fn new(clocks: Clocks, heap: Heap) -> Self {
        let (touched, has_used_heap, may_let_go, has_let_go_too_soon, incidents) = Default::default();
        Self { clocks, touched, heap, has_used_heap, may_let_go, has_let_go_too_soon, incidents }
    }

    pub fn follow(&mut self, trace: &Trace, around: Surroundings) {
        let kernel = &*around.targets.launch.kernel;
        self.clocks.enter(trace.block);
        for record in &trace.records {
            self.clocks.reach(record.phase);
            let access = |addresses, values| Access::new(kernel, trace, record, addresses, values);
            match record.step {
                Step::Access { .. } if kernel.site(record.site).syncs_grid => {}
                Step::Access { space: Space::Global, addresses, values } => {
                    self.split_by_buffer(access(addresses, values), around)
                }
                Step::Leap { space: Space::Global, addresses, bases } => {
                    self.leap(access(addresses, None), bases, around)
                }
                Step::Returned { space: Space::Global, addresses } => self.settle(access(addresses, None), around),
                Step::Malloc { addresses, sizes } => self.heap.allocate(access(addresses, None), sizes),
                Step::Free { addresses } => self.heap.free(access(addresses, None)),
                _ => {}
            }
            self.clocks.follow(kernel, trace, record);
        }
    }

    pub fn retire(&mut self, block: u64) {
        self.clocks.retire(block);
    }

    /// Shares out an access's lanes among the buffers they touch, and notes those that stray.
    fn split_by_buffer(&mut self, mut access: Access, around: Surroundings) {
        let target = match around.targets.target(access.record.site) {
            Some(MemoryObject::Buffer(id)) => Some(&around.buffers[id]),
            _ => None,
        };
        while access.mask != 0 {
            let lane = access.first_lane();
            let address = access.address(lane);
            let buffer = target.or_else(|| meant_for(Address(address), around));
            if buffer.is_none() && self.heap.access(&access, lane) {
                self.has_used_heap = true;
                access.mask &= !(1 << lane);
                continue;
            }
            let sound =
                buffer.filter(|buffer| buffer.freed.is_none()).map_or(0, |buffer| access.inside(&buffer.range()));
            if let Some(buffer) = buffer
                && sound != 0
            {
                self.touch(access.only(sound), buffer, around);
            }
            // With a known target, every other lane strays; without, each may have a buffer of its own.
            let strays = !sound & if target.is_some() { access.mask } else { 1 << lane };
            for lane in each_lane(strays) {
                let buffer = buffer.filter(|_| access.site.texture_miss(access.address(lane)).is_none());
                let offset = access.address(lane).wrapping_sub(buffer.map_or(0, |buffer| buffer.base.0));
                let kind = match buffer {
                    None => Kind::Unmapped,
                    Some(buffer) if buffer.freed.is_some() => Kind::Freed,
                    Some(buffer) => super::stray::classify(offset, access.site.size, buffer.size),
                };
                let object = buffer.map_or(MemoryObject::Nothing, |buffer| MemoryObject::Buffer(buffer.id));
                self.incidents.note(
                    kind,
                    access.record.site,
                    object,
                    Example { thread: access.thread(lane), offset, ..Example::default() },
                    1,
                );
            }
            access.mask &= !(sound | strays);
        }
    }

    /// Notes the lanes of an access that have left the buffers that their base pointers point into.
    fn leap(&mut self, access: Access, bases: Lanes, around: Surroundings) {
        for lane in each_lane(access.mask) {
            let base = access.trace.lane(bases, lane);
            match around.buffers.pointed_into(Address(base)) {
                Some(buffer) => {
                    let offset = access.address(lane).wrapping_sub(buffer.base.0);
                    let example = Example { thread: access.thread(lane), offset, ..Example::default() };
                    self.incidents.note(Kind::Outside, access.record.site, MemoryObject::Buffer(buffer.id), example, 1);
                }
                None if self.heap.leaves_block(&access, lane, base) => self.has_used_heap = true,
                None => self.split_by_buffer(access.only(1 << lane), around),
            }
        }
    }

    fn touch(&mut self, access: Access, buffer: &Buffer, around: Surroundings) {
        let object = MemoryObject::Buffer(buffer.id);
        let touched = match self.touched.get_mut(&buffer.id) {
            Some(touched) => touched,
            None => self.touched.entry(buffer.id).or_insert(Touched::new(&access, buffer, self.may_let_go, around)),
        };
        let is_held = touched.hold(&access, &self.clocks, &around.targets.launch, self.may_let_go);
        self.has_let_go_too_soon |= touched.has_let_go && !is_held;
        for run in access.runs(buffer.base.0) {
            touched.mark(&access, run.bytes().start..run.bytes().end.min(buffer.size));
            if let Some((lane, lanes)) = touched.defined.as_mut().and_then(|defined| defined.touch(access.site, run)) {
                let example = Example { thread: access.thread(lane), offset: run.offset(lane), ..Example::default() };
                self.incidents.note(Kind::Uninitialized, access.record.site, object, example, lanes);
            }
            if touched.has_stores
                && access.site.is_fetch()
                && let Some(offset) = touched.footprint.written.find(run.bytes(), true)
            {
                let lane = usize::from(run.first) + ((offset - run.start) / u64::from(run.size)) as usize;
                let example = Example { thread: access.thread(lane), offset, ..Example::default() };
                self.incidents.note(Kind::StaleFetch, access.record.site, object, example, 1);
            }
            let Some(history) = touched.history.as_mut().filter(|_| !is_held) else { continue };
            history.add(&access, run, &self.clocks, &mut |conflict| {
                if around.targets.library_orders([conflict.earlier, conflict.later]) {
                    return;
                }
                let writes = |site| kind(around.targets.site(site)) != TouchKind::Read;
                let overwrites =
                    writes(conflict.earlier.0) && writes(conflict.later.0) && conflict.earlier.1 != conflict.later.1;
                if overwrites && conflict.excuse.is_none_or(|excuse| excuse == Excuse::SameValue) {
                    touched.contested.insert(conflict.offset..run.bytes().end);
                }
                self.incidents.conflict(conflict, object, access.record.phase);
            });
        }
    }

    fn settle(&mut self, atomic: Access, around: Surroundings) {
        if !matches!(atomic.site.action, Action::Atomic { returns: true, .. }) {
            return;
        }
        for lane in each_lane(atomic.mask) {
            if let Some(buffer) = around.buffers.at(Address(atomic.address(lane)))
                && let Some(Touched { history: Some(history), has_let_go: false, .. }) =
                    self.touched.get_mut(&buffer.id)
            {
                history.catch_up(&around.targets.launch.kernel, &self.clocks);
                history.settle(atomic.address(lane) - buffer.base.0, atomic.site.size, atomic.thread(lane));
            }
        }
    }

    /// The launch's footprints as far as the trace showed them.
    pub fn footprints(&self) -> Footprints {
        self.touched
            .iter()
            .map(|(&id, touched)| (id, completed(touched.footprint.clone(), touched.has_stores)))
            .collect()
    }

    /// The same, and the bytes that were contested.
    pub fn take(&mut self) -> (Footprints, Vec<(BufferId, ByteSet)>) {
        let parts = |(id, touched): (BufferId, Touched)| {
            ((id, completed(touched.footprint, touched.has_stores)), (id, touched.contested))
        };
        std::mem::take(&mut self.touched).into_iter().map(parts).unzip()
    }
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
    fn new(first: &Access, buffer: &Buffer, may_let_go: bool, around: Surroundings) -> Self {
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
    fn hold(&mut self, access: &Access, clocks: &Clocks, launch: &Launch, may_let_go: bool) -> bool {
        let Some(history) = &mut self.history else { return false };
        if let Some(screen) = self.screen.as_mut().filter(|_| may_let_go || clocks.only_barriers())
            && screen.admit(access, access.trace.block.saturating_mul(launch.shape.block.count()))
        {
            let most = MOST_HELD + if may_let_go { 0 } else { HELD_PER_SCREENED * screen.bytes };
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

    #[inline(always)]
    fn mark(&mut self, access: &Access, bytes: Range<u64>) {
        let footprint = &mut self.footprint;
        if access.site.signals() {
            footprint.signalled.insert(bytes.clone());
        }
        let action = &access.site.action;
        if let Action::Store { .. } = action {
            if !std::mem::replace(&mut self.has_stores, true) {
                consume_all(footprint);
            }
            footprint.written.insert(bytes.clone());
        } else {
            let met = if let Action::Load { .. } = action { &mut footprint.read } else { &mut footprint.updated };
            met.insert(bytes.clone());
            if self.has_stores && !footprint.written.touches(bytes.clone()) {
                footprint.consumed.insert(bytes.clone());
            } else if self.has_stores && !footprint.written.covers(bytes.clone()) {
                footprint.written.runs_in(bytes.clone(), false).for_each(|run| footprint.consumed.insert(run));
            }
        }
        if let Action::Store { .. } | Action::Atomic { returns: false, .. } = action {
            self.has_writes = true;
            footprint.unread.insert(bytes);
        } else if self.has_writes {
            footprint.unread.remove(bytes);
        }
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

/// The buffer that an address of unknown origin is in, or else the nearest that it has certainly strayed from.
fn meant_for<'a>(address: Address, around: Surroundings<'a>) -> Option<&'a Buffer> {
    /// The first of a run of allocations has no red zone before it, but no other allocation ends this near.
    const BEFORE: u64 = 512;
    around.buffers.at(address).or_else(|| {
        let behind = around.buffers.with_red_zone_at(address);
        let ahead = around.buffers.below(Address(address.0.saturating_add(BEFORE))).filter(|buffer| {
            buffer.base > address && buffer.red_zone > 0 && (behind.is_some() || !around.contents.is_blind())
        });
        ahead.or(behind)
    })
}
