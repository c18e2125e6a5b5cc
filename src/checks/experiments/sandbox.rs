//! Runs an experiment on a copy of just the memory that it touches.
//!
//! That is not known beforehand. So it runs on zeros, the pages that it touched are fetched, and it
//! runs again, until it touches nothing new. Blocks that a guard turns away cost no copy at all.

use std::collections::BTreeSet;
use std::ops::Range;

use crate::checks::words::Thread;
use crate::evidence::{
    Address, Buffer, Buffers, Experiment, Kernel, Laboratory, Launch, MemoryCopy, Moment, Record, Replay, Space, Step,
    Trace, byte_in, each_lane,
};

/// The bytes of a buffer that are fetched together.
const PAGE: u64 = 64 << 10;
/// An experiment that needs more pages, or more runs to find them, is given up.
const MOST_PAGES: usize = 2048;
const MOST_RUNS: usize = 12;
/// What it costs to start a run, and to give it a page, in the time of one instruction of a warp.
const RUN_COST: u64 = 10_000;
const PAGE_COST: u64 = 1_000;

/// One thread's access in a replay.
#[derive(Clone)]
pub(in crate::checks) struct ThreadAccess<'a> {
    pub trace: &'a Trace,
    pub record: &'a Record,
    pub lane: usize,
    pub space: Space,
    pub addresses: Range<u64>,
}

impl ThreadAccess<'_> {
    /// The thread, with its block numbered as in the experiment.
    pub fn thread(&self) -> Thread {
        Thread::new(self.trace.block, self.record.warp, self.lane)
    }

    /// Where it lies in a buffer, if it lies wholly inside.
    pub fn offsets(&self, buffer: &Buffer) -> Option<Range<u64>> {
        let Range { start, end } = self.addresses;
        (start >= buffer.base.0 && end <= buffer.range().end).then(|| start - buffer.base.0..end - buffer.base.0)
    }
}

/// Every access of a replay, in an order in which each block could have made them.
pub(in crate::checks) fn accesses<'a>(
    replay: &'a Replay,
    kernel: &'a Kernel,
) -> impl Iterator<Item = ThreadAccess<'a>> {
    let records = replay.traces.iter().flat_map(|trace| trace.records.iter().map(move |record| (trace, record)));
    let accesses = records.filter_map(|(trace, record)| match record.step {
        Step::Access { space, addresses, .. } => Some((trace, record, space, addresses)),
        _ => None,
    });
    accesses.flat_map(move |(trace, record, space, addresses)| {
        each_lane(record.mask).map(move |lane| {
            let start = trace.lane(addresses, lane);
            let addresses = start..start.saturating_add(kernel.site(record.site).size.into());
            ThreadAccess { trace, record, lane, space, addresses }
        })
    })
}

/// The numbers of up to `most` blocks of a launch, evenly apart from its first to its last.
pub(super) fn spread(launch: &Launch, most: u64) -> Vec<u64> {
    let (last, steps) = (launch.shape.grid.count() - 1, launch.shape.grid.count().min(most) - 1);
    (0..=steps).map(|step| (u128::from(last) * u128::from(step) / u128::from(steps.max(1))) as u64).collect()
}

/// The program's memory at one moment, copied as experiments come to need it.
pub(in crate::checks) struct Sandbox<'a> {
    pub lab: &'a mut dyn Laboratory,
    pub buffers: &'a Buffers,
    /// `None` if the memory cannot be had, and is taken to be zeros.
    moment: Option<Moment>,
    memory: MemoryCopy,
    /// The work that may still be done, in instructions of a warp. No run starts once it is 0.
    pub budget: u64,
}

impl<'a> Sandbox<'a> {
    pub fn new(lab: &'a mut dyn Laboratory, buffers: &'a Buffers, moment: impl Into<Option<Moment>>) -> Self {
        Self { lab, buffers, moment: moment.into(), memory: MemoryCopy::new(), budget: u64::MAX }
    }

    /// Runs experiments whose work is taken from `budget`.
    pub fn spend<T>(mut self, budget: &mut u64, experiments: impl FnOnce(&mut Self) -> T) -> T {
        self.budget = *budget;
        let result = experiments(&mut self);
        *budget = self.budget;
        result
    }

    /// Runs an experiment, after `change` has edited each page, which it is given with its buffer and offset.
    /// `None` if it cannot be run.
    pub fn run(&mut self, experiment: &Experiment, change: impl Fn(&Buffer, u64, &mut [u8])) -> Option<Replay> {
        let kernel = &experiment.launch.kernel;
        // What it reads unseen could not be fetched.
        kernel.unseen.is_none().then_some(())?;
        for _ in 0..MOST_RUNS {
            (self.budget > 0).then_some(())?;
            let mut memory = self.memory.clone();
            for (&address, page) in &mut memory {
                let buffer = self.buffers.at(Address(address))?;
                change(buffer, address - buffer.base.0, page);
            }
            let replay = self.lab.replay(experiment, memory, self.buffers)?;
            self.budget = self.budget.saturating_sub(RUN_COST + PAGE_COST * self.memory.len() as u64 + replay.work);
            let missing = self.missing_pages(&replay, kernel);
            let Some(moment) = self.moment.filter(|_| !missing.is_empty()) else { return Some(replay) };
            (self.memory.len() + missing.len() <= MOST_PAGES).then_some(())?;
            for (start, end) in missing {
                let mut page = vec![0; (end - start) as usize];
                self.lab.read(Address(start), &mut page, moment).then_some(())?;
                self.memory.insert(start, page);
            }
        }
        None
    }

    /// What an address held before the experiments, if one of them has touched its page.
    pub fn byte(&self, address: u64) -> Option<u8> {
        byte_in(&self.memory, address)
    }

    /// The start and end of each page that a replay touched and was not given.
    fn missing_pages(&self, replay: &Replay, kernel: &Kernel) -> BTreeSet<(u64, u64)> {
        let (mut missing, mut latest) = (BTreeSet::new(), 0..0);
        for access in accesses(replay, kernel).filter(|access| access.space == Space::Global) {
            let address = access.addresses.start;
            if !latest.contains(&address)
                && let Some(buffer) = self.buffers.live_at(Address(address))
            {
                let start = address - (address - buffer.base.0) % PAGE;
                latest = start..buffer.range().end.min(start + PAGE);
                missing.extend((!self.memory.contains_key(&start)).then_some((start, latest.end)));
            }
        }
        missing
    }
}
