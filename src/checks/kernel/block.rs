//! Follows what concerns one block alone: shared and local memory, barriers and warp operations.
//! Blocks need nothing of one another here, so they are followed in parallel.

use super::access::{Access, kind};
use super::barrier::Barriers;
use super::copies::Copies;
use super::incident::{Distance, Example, Incidents, Kind, MemoryObject};
use super::race::{Clocks, History, Owners};
use super::stray;
use super::targets::Targets;
use super::uninitialized::Defined;
use super::warp::Shuffles;
use crate::checks::words::Thread;
use crate::evidence::{Action, ByteSet, Lanes, Origin, Record, Space, Step, Trace, each_lane};
use crate::findings::TouchKind;

/// The bytes of accesses that an array's history may hold for each thread, in a block of at least so many.
const HELD_PER_THREAD: u64 = 8 << 10;
const FEWEST_THREADS: u64 = 64;

/// The state of one shared array.
struct Array {
    /// `None` once every byte has a value.
    defined: Option<Defined>,
    /// The accesses since the last barrier, which orders all before it.
    history: History,
}

/// What is known of the shared accesses since the last barrier, up to the end of the records in hand.
#[derive(Clone, Copy, Default)]
struct Phase {
    has_writes: bool,
    /// Whether the screen could not prove them harmless.
    is_doubted: bool,
    /// Whether the records in hand are the last before the next barrier, or of the block.
    ends_here: bool,
    /// Whether those records only read.
    only_reads_here: bool,
}

pub(super) struct BlockChecker {
    clocks: Clocks,
    /// Indexed as the plan's shared arrays; those that overlay an earlier one stay unused.
    arrays: Vec<Option<Array>>,
    barriers: Barriers,
    shuffles: Shuffles,
    copies: Copies,
    exited: u64,
    screen: Option<Owners>,
    phase: Phase,
    pub incidents: Incidents,
}

impl BlockChecker {
    pub fn new(clocks: Clocks) -> Self {
        Self {
            clocks,
            arrays: Vec::new(),
            barriers: Barriers::default(),
            shuffles: Shuffles::default(),
            copies: Copies::default(),
            exited: 0,
            screen: None,
            phase: Phase::default(),
            incidents: Incidents::default(),
        }
    }

    pub fn is_finished(&self, targets: &Targets) -> bool {
        self.exited >= targets.launch.shape.block.count()
    }

    pub fn follow(&mut self, trace: &Trace, targets: &Targets) {
        self.clocks.enter(trace.block);
        let mut phases = trace.records.chunk_by(|a, b| a.phase == b.phase).peekable();
        while let Some(records) = phases.next() {
            if self.clocks.reach(records[0].phase) {
                self.open_barrier(targets);
            }
            let exits = records.iter().filter(|record| matches!(record.step, Step::Exit));
            let exited = || self.exited + exits.map(|record| u64::from(record.mask.count_ones())).sum::<u64>();
            self.phase.ends_here = match phases.peek() {
                Some(next) => next[0].phase > records[0].phase,
                None => exited() >= targets.launch.shape.block.count(),
            };
            if !targets.shared.is_empty() {
                self.screen(trace, records, targets);
            }
            self.follow_phase(trace, records, targets);
        }
    }

    /// Looks ahead through the records in hand of one phase.
    fn screen(&mut self, trace: &Trace, records: &[Record], targets: &Targets) {
        let accesses = || {
            records.iter().filter_map(|record| match record.step {
                Step::Access { space: Space::Shared, addresses, .. } => {
                    Some(Access::new(&targets.launch.kernel, trace, record, addresses, None))
                }
                _ => None,
            })
        };
        let phase = &mut self.phase;
        phase.only_reads_here = self.copies.is_empty() && accesses().all(|access| kind(access.site) == TouchKind::Read);
        phase.has_writes |= !phase.only_reads_here;
        phase.is_doubted |= !targets.checks_array.contains(&true);
        if !phase.is_doubted && (phase.has_writes || !phase.ends_here) {
            let new = || {
                let arrays = 0..targets.shared.len();
                let grain = arrays.clone().filter_map(|index| targets.grain(MemoryObject::Shared(index))).min();
                let size = arrays.map(|index| targets.shared_range(index).end).max();
                Owners::new(0, size.unwrap_or(0), grain.unwrap_or(1), targets.launch.shape.block.count())
            };
            // A copy that is running can end in this phase, and then counts as a store again.
            let mut all = self.copies.stores(&targets.launch.kernel).chain(accesses());
            phase.is_doubted = all
                .any(|access| self.screen.get_or_insert_with(new).admit(&access, false, 0, &self.clocks).is_raised());
        }
    }

    fn follow_phase(&mut self, trace: &Trace, records: &[Record], targets: &Targets) {
        let kernel = &*targets.launch.kernel;
        for record in records {
            let access = |addresses, values| Access::new(kernel, trace, record, addresses, values);
            let thread = Thread::new(trace.block, record.warp, record.mask.trailing_zeros() as usize);
            match record.step {
                Step::Access { space: Space::Shared, addresses, values } => {
                    self.split_by_array(access(addresses, values), targets)
                }
                Step::Leap { space: Space::Shared, addresses, bases } => {
                    self.leap(access(addresses, None), bases, targets)
                }
                Step::Access { space: Space::Local, addresses, .. } => self.local(access(addresses, None)),
                Step::Fence if !self.copies.is_empty() => self.await_copies(record, targets),
                Step::Barrier => self.barriers.arrive(record, thread, kernel, &mut self.incidents),
                Step::Mismatch { .. } if !targets.trusted() => {
                    self.shuffles.mismatch(trace, record, kernel, &mut self.incidents)
                }
                Step::Exit => {
                    self.exited += u64::from(record.mask.count_ones());
                    self.barriers.exit(record, thread, kernel, &mut self.incidents);
                    self.shuffles.exit(record.warp, record.mask, &mut self.incidents);
                }
                Step::Abort | Step::Stuck => {
                    let kind = if record.step == Step::Abort { Kind::Abort } else { Kind::Stuck };
                    self.incidents.note(
                        kind,
                        record.site,
                        MemoryObject::Nothing,
                        Example { thread, ..Example::default() },
                        record.mask.count_ones(),
                    );
                }
                _ => {}
            }
            self.clocks.follow(kernel, trace, record);
        }
    }

    fn open_barrier(&mut self, targets: &Targets) {
        for (array, layout) in self.arrays.iter_mut().zip(&targets.shared) {
            let Some(array) = array else { continue };
            array.history.clear();
            if self.phase.has_writes {
                array.defined.take_if(|defined| defined.0.covers(0..layout.size));
            }
        }
        self.screen.iter_mut().for_each(|screen| screen.clear(1));
        self.phase = Phase::default();
    }

    /// Shares out an access's lanes among the arrays they touch, and notes those that stray.
    fn split_by_array(&mut self, mut access: Access, targets: &Targets) {
        while access.mask != 0 {
            let lane = access.first_lane();
            let index = targets.shared_array(access.record.site, access.address(lane));
            let sound = index.map_or(0, |index| access.inside(&targets.shared_range(index)));
            if let Some(index) = index
                && sound != 0
                && targets.checks_array[index]
            {
                if targets.follows_copies {
                    self.meet_copies(access.only(sound), index, targets);
                }
                self.touch(access.only(sound), index, targets);
            }
            if sound >> lane & 1 == 0 {
                let array = index.map(|index| &targets.shared[index]);
                let offset = access.address(lane).wrapping_sub(array.map_or(0, |array| array.start));
                let kind = array.map_or(Kind::Unmapped, |array| stray::classify(offset, access.site.size, array.size));
                let example = Example { thread: access.thread(lane), offset, ..Example::default() };
                self.incidents.note(
                    kind,
                    access.record.site,
                    index.map_or(MemoryObject::Nothing, MemoryObject::Shared),
                    example,
                    1,
                );
            }
            access.mask &= !(sound | 1 << lane);
        }
    }

    /// Notes the lanes of an access that have left the arrays that their base pointers point into.
    fn leap(&mut self, access: Access, bases: Lanes, targets: &Targets) {
        for lane in each_lane(access.mask) {
            let Some(index) = targets.shared_array(access.record.site, access.trace.lane(bases, lane)) else {
                continue;
            };
            let offset = access.address(lane).wrapping_sub(targets.shared[index].start);
            let example = Example { thread: access.thread(lane), offset, ..Example::default() };
            self.incidents.note(Kind::Outside, access.record.site, MemoryObject::Shared(index), example, 1);
        }
    }

    fn await_copies(&mut self, record: &Record, targets: &Targets) {
        let Action::AwaitCopies { commits, all_but } = targets.site(record.site).action else { return };
        let mut copies = std::mem::take(&mut self.copies);
        if commits {
            copies.commit(record);
        }
        if let Some(all_but) = all_but {
            copies.wait(record, all_but, &targets.launch.kernel, |store, index| self.touch(store, index, targets));
        }
        self.copies = copies;
    }

    /// An access starts a copy, tells an `mbarrier` of some, waits for those, or may come too early for one.
    fn meet_copies(&mut self, access: Access, index: usize, targets: &Targets) {
        let kernel = &*targets.launch.kernel;
        match access.site.action {
            Action::Store { .. } if access.site.deferred => return self.copies.start(access, index),
            _ if access.site.deferred => return self.copies.report_to(access),
            Action::Load { polls: true, .. } => {
                access.runs(0).for_each(|run| self.copies.wait_at(run.start, kernel));
            }
            _ => {}
        }
        for run in access.runs(0) {
            let Some((copy, other, address)) = self.copies.filling(run.bytes(), kernel) else { continue };
            let step = if run.spread { (address - run.start) / u64::from(run.size) } else { 0 };
            let thread = access.thread(usize::from(run.first) + step as usize);
            let example =
                Example { thread, other, offset: address - targets.shared[index].start, phase: access.record.phase };
            let kind = Kind::Race(copy, Distance::between(thread, other));
            self.incidents.note(kind, access.record.site, MemoryObject::Shared(index), example, run.lanes.into());
        }
    }

    fn touch(&mut self, access: Access, index: usize, targets: &Targets) {
        let (layout, object) = (&targets.shared[index], MemoryObject::Shared(index));
        // All `extern` arrays are the same bytes.
        let slot =
            if layout.dynamic { targets.shared.iter().position(|array| array.dynamic).unwrap_or(index) } else { index };
        if self.arrays.is_empty() {
            self.arrays.resize_with(targets.shared.len(), || None);
        }
        let array = self.arrays[slot].get_or_insert_with(|| Array {
            defined: targets
                .launch
                .kernel
                .unseen
                .as_ref()
                .is_none_or(|unseen| !unseen.shared)
                .then(|| Defined(ByteSet::default())),
            history: History::new(layout.start),
        });

        if let Some(defined) = &mut array.defined {
            for run in access.runs(layout.start) {
                if let Some((lane, lanes)) = defined.touch(access.site, run) {
                    let kind = self
                        .barriers
                        .first_missed(access.record.phase)
                        .map_or(Kind::Uninitialized, |(barrier, exit)| Kind::UnwrittenAfterExit(barrier, exit));
                    let example =
                        Example { thread: access.thread(lane), offset: run.offset(lane), ..Example::default() };
                    self.incidents.note(kind, access.record.site, object, example, lanes);
                }
            }
        }

        let Phase { is_doubted, ends_here, only_reads_here, .. } = self.phase;
        let is_among_reads = array.history.holds_only_reads() && kind(access.site) == TouchKind::Read;
        if ends_here && (!is_doubted || is_among_reads && only_reads_here) {
            return;
        }
        let most_held = HELD_PER_THREAD * targets.launch.shape.block.count().max(FEWEST_THREADS);
        if (!is_doubted || is_among_reads) && array.history.hold(&access, &self.clocks, most_held as usize) {
            return;
        }
        array.history.catch_up(&targets.launch.kernel, &self.clocks);
        for run in access.runs(layout.start) {
            array.history.add(&access, run, &self.clocks, &mut |conflict| {
                self.incidents.conflict(conflict, object, access.record.phase)
            });
        }
    }

    /// A device records a local access only when some lane of it strays.
    fn local(&mut self, access: Access) {
        let size = match access.site.origin {
            Some(Origin::Local { size, .. }) => u64::from(size),
            _ => 0,
        };
        let sound = access.inside(&(0..size));
        // An array need not be as aligned as an access to it, so its offsets can mislead.
        for lane in each_lane(if sound == access.mask { access.mask } else { access.mask & !sound }) {
            let example = Example { thread: access.thread(lane), offset: access.address(lane), ..Example::default() };
            self.incidents.note(
                stray::classify(example.offset, access.site.size, size),
                access.record.site,
                MemoryObject::Local,
                example,
                1,
            );
        }
    }
}
