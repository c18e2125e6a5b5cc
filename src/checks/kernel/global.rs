//! Follows a launch's accesses to global memory.

use std::collections::BTreeMap;
use std::sync::Arc;

use super::access::Access;
use super::heap::Heap;
use super::incident::{Example, Incidents, Kind, MemoryObject};
use super::race::{Clocks, KernelNeeds, ScreenedHistory};
use super::targets::Targets;
use super::touched::Touched;
use crate::checks::host::Contents;
use crate::evidence::{
    Action, Address, Buffer, BufferId, Buffers, ByteSet, Footprints, Lanes, Space, Step, Trace, WARP, Word, each_lane,
};

pub(super) struct GlobalChecker {
    clocks: Clocks,
    touched: BTreeMap<BufferId, Touched>,
    /// Room for [`Access::words`].
    words: [Word; WARP],
    /// How many blocks are waiting at a `grid.sync()`.
    arrivals: u64,
    pub heap: Heap,
    pub has_used_heap: bool,
    /// What earlier runs have found that histories must keep. `None` if the launch cannot start over.
    pub needs: Option<Arc<KernelNeeds>>,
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
        let (touched, words, arrivals, has_used_heap, needs, incidents) = Default::default();
        Self { clocks, touched, words, arrivals, heap, has_used_heap, needs, incidents }
    }

    pub fn follow(&mut self, trace: &Trace, around: Surroundings) {
        let kernel = &*around.targets.launch.kernel;
        self.clocks.enter(trace.block);
        for record in &trace.records {
            self.clocks.reach(record.phase);
            let access = |addresses, values| Access::new(kernel, trace, record, addresses, values);
            match record.step {
                Step::Access { .. } if kernel.site(record.site).ends_grid_phase => self.arrive(around.targets),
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

    /// One more block has come to a `grid.sync()`.
    fn arrive(&mut self, targets: &Targets) {
        let blocks = targets.launch.shape.grid.count();
        self.arrivals = (self.arrivals + 1) % blocks;
        if self.arrivals == 0 {
            let histories = self.touched.values_mut().filter_map(|touched| touched.races.as_mut());
            histories.for_each(|history| history.pass_grid_barrier(blocks));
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
        let touched = match self.touched.get_mut(&buffer.id) {
            Some(touched) => touched,
            None => {
                let touched = Touched::new(&access, buffer, self.needs.clone(), &self.clocks, around);
                self.touched.entry(buffer.id).or_insert(touched)
            }
        };
        touched.cover(&access, buffer, &mut self.words, &mut self.incidents);
        let kernel = &around.targets.launch.kernel;
        let lanes = touched.races.as_mut().map_or(0, |races| races.sift(&access, buffer, &self.clocks, kernel));
        if lanes != 0 {
            touched.compare(&access.only(lanes), buffer, (&self.clocks, around.targets), &mut self.incidents);
        }
    }

    fn settle(&mut self, atomic: Access, around: Surroundings) {
        if !matches!(atomic.site.action, Action::Atomic { returns: true, .. }) {
            return;
        }
        for lane in each_lane(atomic.mask) {
            if let Some(buffer) = around.buffers.at(Address(atomic.address(lane)))
                && let Some(Touched { races: Some(ScreenedHistory { history, .. }), .. }) =
                    self.touched.get_mut(&buffer.id)
            {
                history.catch_up(&around.targets.launch.kernel, &self.clocks);
                history.settle(atomic.address(lane) - buffer.base.0, atomic.site.size, atomic.thread(lane));
            }
        }
    }

    pub fn histories(&self) -> impl Iterator<Item = (BufferId, &ScreenedHistory)> {
        self.touched.iter().filter_map(|(&id, touched)| Some((id, touched.races.as_ref()?)))
    }

    /// The launch's footprints as far as the trace showed them.
    pub fn footprints(&self) -> Footprints {
        self.touched.iter().map(|(&id, touched)| (id, touched.footprint())).collect()
    }

    /// The same, and the bytes that were contested.
    pub fn take(&mut self) -> (Footprints, Vec<(BufferId, ByteSet)>) {
        let parts = |(id, touched): (BufferId, Touched)| {
            let (footprint, contested) = touched.finish();
            ((id, footprint), (id, contested))
        };
        std::mem::take(&mut self.touched).into_iter().map(parts).unzip()
    }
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
