//! Runs part of an earlier launch again, to see how it computed a value.
//!
//! The launch's inputs come from what was kept of them, or from live memory where nothing has changed
//! it since. A replay is trusted only if it gives the value that was really there.

use std::ops::Range;

use super::history::{History, Inputs, PastLaunch};
use crate::checks::experiments::sandbox::{Sandbox, accesses};
use crate::evidence::{
    Action, Address, Buffer, Buffers, Dataflow, Experiment, Followed, Laboratory, MemoryCopy, Moment, NonFinite,
    Number, NumberType, Replay, ReplayEnd, SharedArray, Space, ValueId,
};

/// The most instructions, counted by warp, in one replay, and in all those for one element.
const MOST_WORK: u64 = 2 << 20;
const TOTAL_WORK: u64 = 16 << 20;
/// With more work than this, only the values of one thread are recorded.
const MOST_WORK_IN_FULL: u64 = 96 << 10;
/// Recording adds so many steps for each one, at most.
const RECORDING: u64 = 3;

/// How some blocks of a launch computed a value.
pub(super) struct Rerun {
    pub flow: Dataflow,
    pub shared: Vec<SharedArray>,
    /// The number in the grid of each block that ran.
    pub blocks: Vec<u64>,
    /// The store or atomic that wrote the value, and what it wrote.
    pub store: ValueId,
    pub value: Number,
}

/// The run so far, and the means to look into it.
pub(super) struct Past<'a> {
    pub history: &'a History,
    pub buffers: &'a Buffers,
    lab: &'a mut dyn Laboratory,
    work_left: u64,
}

/// Memory as an earlier launch found it.
struct EarlierMemory<'a> {
    history: &'a History,
    buffers: &'a Buffers,
    lab: &'a mut dyn Laboratory,
    past: &'a PastLaunch,
    /// What has been read from the device.
    fetched: Inputs,
}

impl Laboratory for EarlierMemory<'_> {
    fn read(&mut self, address: Address, bytes: &mut [u8], _: Moment) -> bool {
        let mut inputs = self.past.inputs.iter().map(|&id| &self.buffers[id]);
        // What a launch only wrote may start as anything.
        let Some(buffer) = inputs.find(|buffer| buffer.range().contains(&address.0)) else { return true };
        let mut kept = self.history.inputs(self.past.time).into_iter().flatten();
        let size = bytes.len();
        if let Some(kept) =
            kept.find_map(|(start, kept)| kept.get(address.0.checked_sub(*start)? as usize..)?.get(..size))
        {
            bytes.copy_from_slice(kept);
            return true;
        }
        let (history, time) = (self.history.of(buffer.id), self.past.time);
        let moment = match history.last_change() {
            _ if buffer.freed.is_some() || history.is_registered && time < self.history.now => return false,
            changed if changed < time => Moment::Now,
            changed if changed == time && time == self.history.latest_launch => Moment::BeforeLaunch,
            _ => return false,
        };
        let has_read = self.lab.read(address, bytes, moment);
        self.fetched.extend(has_read.then(|| (address.0, (&*bytes).into())));
        has_read
    }

    fn replay(&mut self, experiment: &Experiment, memory: MemoryCopy, buffers: &Buffers) -> Option<Replay> {
        self.lab.replay(experiment, memory, buffers)
    }
}

/// Runs chosen blocks of one launch.
struct Runner<'a, 's> {
    sandbox: &'a mut Sandbox<'s>,
    past: &'a PastLaunch,
}

/// What a replay left at an address, and who wrote it last.
struct Written {
    value: Number,
    block: u64,
    thread: u32,
    is_atomic: bool,
    work: u64,
}

impl Runner<'_, '_> {
    fn run(&mut self, blocks: Range<u64>, followed: Option<Followed>) -> Option<Replay> {
        let launch = &self.past.launch;
        let positions: Vec<_> = blocks.map(|block| launch.shape.grid.position(block)).collect();
        let most_work = if followed.is_some() { RECORDING * MOST_WORK } else { MOST_WORK };
        let experiment = Experiment { followed, ..Experiment::of(launch, &positions, most_work) };
        let replay = self.sandbox.run(&experiment, |_, _, _| {})?;
        (replay.end == ReplayEnd::Finished).then_some(replay)
    }

    /// `None` if the blocks cannot be run, and `Some(None)` if they leave the address alone.
    fn written(&mut self, blocks: Range<u64>, address: u64, like: Number) -> Option<Option<Written>> {
        let (replay, kernel) = (self.run(blocks.clone(), None)?, &self.past.launch.kernel);
        let action = |site| &kernel.site(site).action;
        let writes = accesses(&replay, kernel).filter(|access| {
            let is_write = !matches!(action(access.record.site), Action::Load { .. });
            is_write && access.space == Space::Global && access.addresses.contains(&address)
        });
        let last = writes.last().zip(replay.memory.range(..=address).next_back());
        Some(last.and_then(|(access, (start, page))| {
            Some(Written {
                value: like.ty.read(page.get((address - start) as usize..)?),
                block: blocks.start + access.trace.block,
                thread: access.thread().index,
                is_atomic: matches!(action(access.record.site), Action::Atomic { .. }),
                work: replay.work,
            })
        }))
    }

    /// As few blocks as can be that give `value` at `address`, looked for around block `guess`.
    fn find(&mut self, guess: u64, address: u64, value: Number) -> Option<(Range<u64>, Written)> {
        let count = self.past.launch.shape.grid.count();
        let gives = |written: &Written| written.value.is_close_to(value);
        let (mut reach, mut share) = (0, None);
        let (mut blocks, mut found) = loop {
            let blocks = guess.saturating_sub(reach)..(guess + reach + 1).min(count);
            match self.written(blocks.clone(), address, value) {
                Some(Some(written)) if gives(&written) => break (blocks, written),
                Some(written) if blocks != (0..count) => share = share.or(written.map(|written| (blocks, written))),
                // No more than a share of a large sum can be shown. Zero, infinity and NaN must be seen whole.
                _ => return share.filter(|(_, written)| written.is_atomic && is_ordinary(value)),
            }
            reach = (reach * 8).max(4);
        };
        while blocks.end - blocks.start > 1 {
            let middle = blocks.start.midpoint(blocks.end);
            let parts = [found.block..found.block + 1, blocks.start..middle, middle..blocks.end];
            let giving = |part: Range<u64>| Some((part.clone(), self.written(part, address, value)?.filter(gives)?));
            let Some(fewer) = parts.into_iter().find_map(giving) else { break };
            (blocks, found) = fewer;
        }
        let is_too_long = found.work > MOST_WORK_IN_FULL && found.is_atomic;
        Some(if is_too_long { (found.block..found.block + 1, found) } else { (blocks, found) })
    }

    fn record(&mut self, blocks: Range<u64>, work: u64, thread: u32) -> Option<(Dataflow, Vec<SharedArray>)> {
        let followed = if work <= MOST_WORK_IN_FULL { Followed::All } else { Followed::Thread(thread) };
        let replay = self.run(blocks, Some(followed))?;
        Some((replay.dataflow?, replay.shared))
    }
}

fn is_ordinary(value: Number) -> bool {
    !value.is_zero() && value.non_finite().is_none()
}

impl<'a> Past<'a> {
    pub fn new(history: &'a History, buffers: &'a Buffers, lab: &'a mut dyn Laboratory) -> Self {
        Self { history, buffers, lab, work_left: TOTAL_WORK }
    }

    /// Also returns what was read from the device.
    fn with_runner<T>(&mut self, past: &PastLaunch, work: impl FnOnce(&mut Runner) -> T) -> (T, Inputs) {
        // The buffers as they were: some may have been freed since, and their addresses used again.
        let touched = past.touched.iter().map(|&id| &self.buffers[id]).filter(|buffer| buffer.symbol.is_none());
        let mut then = Buffers::default();
        for buffer in self.buffers.variables().chain(touched) {
            then.insert(Buffer { id: then.next_id(), freed: None, ..buffer.clone() });
        }
        let Self { history, buffers, lab, work_left } = self;
        let mut memory = EarlierMemory { history, buffers, lab: &mut **lab, past, fetched: Vec::new() };
        let result = Sandbox::new(&mut memory, &then, Moment::BeforeLaunch)
            .spend(work_left, |sandbox| work(&mut Runner { sandbox, past }));
        (result, memory.fetched)
    }

    /// The parts of memory that some blocks of the launch that has just ended need.
    pub fn inputs_of(&mut self, past: &PastLaunch, blocks: &[u64]) -> Inputs {
        self.with_runner(past, |runner| blocks.iter().for_each(|&block| drop(runner.run(block..block + 1, None)))).1
    }

    /// How a launch that wrote the addresses in `span` came to leave `value` at `address`.
    pub fn rerun(&mut self, past: &PastLaunch, span: Range<u64>, address: u64, value: Number) -> Option<Rerun> {
        // Blocks usually write in the order of their numbers. Where all write one place, the device may know which.
        let (count, size) = (past.launch.shape.grid.count(), span.end - span.start);
        let in_order = (u128::from(address - span.start) * u128::from(count) / u128::from(size)) as u64;
        let suspect = value.non_finite().and_then(|kind| past.stored[kind]).filter(|_| size < count * value.ty.size());
        let rerun = |runner: &mut Runner| {
            let (blocks, written) = runner.find(suspect.unwrap_or(in_order), address, value)?;
            let (flow, shared) = runner.record(blocks.clone(), written.work, written.thread)?;
            let store = [0, 1, 3, 7].into_iter().find_map(|low| flow.stored.get(&(address & !low)).copied())?;
            Some(Rerun { flow, shared, blocks: blocks.collect(), store, value })
        };
        self.with_runner(past, rerun).0
    }

    /// How a launch came to store infinity or NaN anywhere.
    pub fn rerun_first_store(&mut self, past: &PastLaunch, kind: NonFinite, like: Number) -> Option<Rerun> {
        let block = past.stored[kind]?;
        let rerun = |runner: &mut Runner| {
            let replay = runner.run(block..block + 1, None)?;
            let kernel = &past.launch.kernel;
            let holds_one = |address: u64, size: u8| {
                let Some((start, page)) = replay.memory.range(..=address).next_back() else { return false };
                let bytes = page.get((address - start) as usize..).unwrap_or_default();
                NumberType::guess(size, true).read(bytes).non_finite() == Some(kind)
            };
            let access = accesses(&replay, kernel).find(|access| {
                let site = kernel.site(access.record.site);
                let mut elements = access.addresses.clone().step_by(site.element.into());
                let is_write = site.float && !matches!(site.action, Action::Load { .. });
                is_write && access.space == Space::Global && elements.any(|address| holds_one(address, site.element))
            })?;
            let thread = access.thread().index;
            let (flow, shared) = runner.record(block..block + 1, replay.work, thread)?;
            let stored = |address| {
                let store = *flow.stored.get(&address)?;
                let ty = Some(flow.operation(store).result).filter(|ty| ty.is_float()).unwrap_or(like.ty);
                Some((store, ty.number(flow[store].bits))).filter(|(_, value)| value.non_finite() == Some(kind))
            };
            let (store, value) = access.addresses.clone().find_map(stored)?;
            Some(Rerun { flow, shared, blocks: vec![block], store, value })
        };
        self.with_runner(past, rerun).0
    }
}
