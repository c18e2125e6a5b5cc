//! The asynchronous copies of one block that its threads have started, and not yet waited for.
//!
//! A copy counts as a store when it starts, and again when its thread waits for it. In between, any
//! access to its bytes is a race, even by that thread.

use std::ops::Range;

use super::access::{Access, lanes_where};
use crate::checks::words::Thread;
use crate::evidence::{ByteSet, Kernel, Record, SiteId, Space, Step, Trace, WARP, each_lane};

/// One instruction of one warp.
struct RunningCopy {
    /// Its record alone, whose mask holds the lanes that are still copying.
    store: Trace,
    /// The shared array that it fills.
    array: usize,
    /// For each lane, the groups that it has committed since.
    groups: [u32; WARP],
    /// For each lane, the `mbarrier` that is told when the copy ends.
    barriers: [Option<u64>; WARP],
}

impl RunningCopy {
    fn access<'a>(&'a self, kernel: &'a Kernel) -> Access<'a> {
        let record = &self.store.records[0];
        let Step::Access { addresses, values, .. } = record.step else { unreachable!("it was made of an access") };
        Access::new(kernel, &self.store, record, addresses, values)
    }

    /// The lanes of `record` that are still copying here.
    fn lanes_of(&self, record: &Record) -> u32 {
        let own = &self.store.records[0];
        if own.warp == record.warp { own.mask & record.mask } else { 0 }
    }
}

#[derive(Default)]
pub(super) struct Copies {
    running: Vec<RunningCopy>,
    /// The addresses that they fill.
    bytes: ByteSet,
    /// Whether two of them may fill the same address.
    may_overlap: bool,
}

impl Copies {
    pub fn is_empty(&self) -> bool {
        self.running.is_empty()
    }

    pub fn stores<'a>(&'a self, kernel: &'a Kernel) -> impl Iterator<Item = Access<'a>> {
        self.running.iter().map(|copy| copy.access(kernel))
    }

    pub fn start(&mut self, store: Access, array: usize) {
        let mut trace = Trace { block: store.trace.block, ..Trace::default() };
        let addresses = trace.list(&std::array::from_fn(|lane| store.address(lane)));
        let values = store.values.and_then(|values| {
            let word = |at| std::array::from_fn(|lane| store.trace.value(values, lane, at));
            let rows: Vec<_> = (0..store.site.size.into()).step_by(8).map(|at| trace.list(&word(at))).collect();
            rows.first().copied()
        });
        let step = Step::Access { space: Space::Shared, addresses, values };
        trace.records.push(Record { mask: store.mask, step, ..*store.record });
        for run in store.runs(0) {
            self.may_overlap |= self.bytes.touches(run.bytes());
            self.bytes.insert(run.bytes());
        }
        self.running.push(RunningCopy { store: trace, array, groups: [0; WARP], barriers: [None; WARP] });
    }

    /// A copy that is filling any of these addresses: its site, its thread, and the first of them.
    pub fn filling(&self, bytes: Range<u64>, kernel: &Kernel) -> Option<(SiteId, Thread, u64)> {
        let address = self.bytes.find(bytes, true)?;
        self.stores(kernel).find_map(|store| {
            let holds = |&lane: &usize| address.wrapping_sub(store.address(lane)) < store.site.size.into();
            Some((store.record.site, store.thread(each_lane(store.mask).find(holds)?), address))
        })
    }

    pub fn commit(&mut self, record: &Record) {
        for copy in &mut self.running {
            each_lane(copy.lanes_of(record)).for_each(|lane| copy.groups[lane] += 1);
        }
    }

    /// Ends the record's copies but for their latest groups. `store` is given each that ends, with its array.
    pub fn wait(&mut self, record: &Record, all_but: u32, kernel: &Kernel, mut store: impl FnMut(Access, usize)) {
        self.end(kernel, |copy| {
            let ended = lanes_where(copy.lanes_of(record), |lane| copy.groups[lane] > all_but);
            // Others may already have learnt from an `mbarrier` that the copy is over.
            let untold = lanes_where(ended, |lane| copy.barriers[lane].is_none());
            if untold != 0 {
                let now = Record { phase: record.phase, ..copy.store.records[0] };
                store(Access { record: &now, mask: untold, ..copy.access(kernel) }, copy.array);
            }
            ended
        });
    }

    /// The threads of `arrival` ask for its `mbarrier` to be told when their copies end.
    pub fn report_to(&mut self, arrival: Access) {
        for copy in &mut self.running {
            for lane in each_lane(copy.lanes_of(arrival.record)) {
                copy.barriers[lane].get_or_insert(arrival.address(lane));
            }
        }
    }

    /// A thread waits at the `mbarrier` with this address.
    pub fn wait_at(&mut self, barrier: u64, kernel: &Kernel) {
        self.end(kernel, |copy| lanes_where(copy.store.records[0].mask, |lane| copy.barriers[lane] == Some(barrier)));
    }

    fn end(&mut self, kernel: &Kernel, mut ended: impl FnMut(&RunningCopy) -> u32) {
        self.running.retain_mut(|copy| {
            let lanes = ended(copy);
            copy.access(kernel).only(lanes).runs(0).for_each(|run| self.bytes.remove(run.bytes()));
            copy.store.records[0].mask &= !lanes;
            copy.store.records[0].mask != 0
        });
        self.may_overlap &= !self.running.is_empty();
        for copy in self.running.iter().filter(|_| self.may_overlap) {
            copy.access(kernel).runs(0).for_each(|run| self.bytes.insert(run.bytes()));
        }
    }
}
