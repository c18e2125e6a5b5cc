//! Takes the blocks of a launch through its rounds.

use std::sync::Arc;
use std::sync::atomic::Ordering;

use fastrand::Rng;
use rayon::prelude::*;

use super::batch::{self, Batch};
use super::block::Block;
use super::hang::HangDetector;
use super::state::{DeviceState, Failure, Grid};
use crate::evidence::{Buffers, CudaError, Dim3, Experiment, Launch, LaunchObserver, Site, Unobserved, WARP};
use crate::runtime::{Control, Output, Stop};
use crate::sim::code::Program;
use crate::sim::memory::Zone;
use crate::sim::registers::Row;

/// The warps that are resident at first: enough to share among cores, and few enough for their caches.
const RESIDENT_WARPS: usize = 128;
/// The most bytes of registers and stacks for those first warps.
const RESIDENT_BYTES: usize = 256 << 20;
/// The rounds without a block finishing after which twice as many become resident.
const ROUNDS_BEFORE_GROWING: u64 = 1 << 18;
/// What a round counts for when all that happens in it is polling in vain.
const STALLED_ROUND: u64 = 256;
/// The instructions in a round from which it pays to use other cores.
const PARALLEL_WORK: u32 = 1500;
/// What is added to that for each warp that waits for the serial half, which takes it out of its core's cache.
const PARKING_WORK: u32 = 100;
/// The threads from which a launch is worth other cores at all.
const PARALLEL_THREADS: u64 = 4096;
/// The instructions that count as one tick of the device's clock.
const WORK_PER_TICK: u64 = 256;
/// The ticks that it takes to start a kernel.
const LAUNCH_TICKS: u64 = 2000;

/// Runs launches, and keeps its storage from one to the next.
#[derive(Debug)]
pub struct Scheduler {
    rng: Rng,
    /// The words with which cooperative grids synchronise. Each leaves them fit for the next.
    workspace: Option<u64>,
    /// The resident blocks, followed by spare ones.
    blocks: Vec<Block>,
    /// The batch that is being filled, and the one before it, which the observer takes meanwhile.
    batch: Batch,
    full_batch: Batch,
    /// The latest launch's [`thread_indices`], and the block and the offset that they are for.
    threads: Arc<[[Row; 3]]>,
    threads_for: Option<(Dim3, [u32; 3])>,
    /// The instructions that the latest launch ran, counted by warp.
    pub work: u64,
}

/// How a run of a launch ends, if it does not fail.
enum Conclusion {
    Finished,
    /// See [`LaunchObserver::starts_over`].
    StartsOver,
}

/// One launch under way.
struct Run<'a> {
    scheduler: &'a mut Scheduler,
    device: &'a mut DeviceState,
    control: &'a Control,
    grid: Grid<'a>,
    resident: usize,
    /// How many blocks may be resident for now, and on a GPU.
    room: usize,
    capacity: usize,
    started: u64,
    /// The rounds since a block finished or the room grew.
    waited: u64,
    hangs: HangDetector,
    /// The instructions run so far, and the cycles of the slowest warp that has finished.
    work: u64,
    longest: u64,
    /// About the instructions in each of the latest rounds, less what their parked warps cost.
    recent_work: u32,
}

impl Scheduler {
    pub fn new(seed: u64) -> Self {
        let (workspace, blocks, batch, full_batch, threads, threads_for) = Default::default();
        Self { rng: Rng::with_seed(seed), workspace, blocks, batch, full_batch, threads, threads_for, work: 0 }
    }

    /// Runs a launch that is within the device's limits, or an experiment on it, and returns what it died of, if anything.
    /// The observer has been told that it begins.
    pub fn run(
        &mut self,
        program: &Program,
        (launch, experiment): (&Launch, Option<&Experiment>),
        device: &mut DeviceState,
        buffers: &Buffers,
        observer: &mut dyn LaunchObserver,
        control: &Control,
    ) -> Result<Option<CudaError>, Stop> {
        if experiment.is_none() && can_be_undone(launch, buffers) {
            observer.offer_second_run();
        }
        let before = (self.rng.clone(), device.clock, device.non_finite);
        let shape = launch.shape;
        if shape.cooperative && self.workspace.is_none() {
            self.workspace = device.global.allocate(Zone::Internal, 8);
        }
        let offset = experiment.map_or([0; 3], |experiment| experiment.thread_offset);
        if self.threads_for.replace((shape.block, offset)) != Some((shape.block, offset)) {
            self.threads = thread_indices(launch, offset);
        }
        let is_screened = program.has_quiet_accesses && experiment.is_none();
        let screened = if is_screened { program.shared_arrays(shape.shared) } else { Vec::new() };
        let blocks = experiment.map_or(shape.grid.count(), |experiment| experiment.blocks.len() as u64);
        let is_large = blocks.saturating_mul(shape.block.count()) > PARALLEL_THREADS;
        let ordered = launch.kernel.needs_ordered_trace() || observer.wants_order();
        let queues_stores = is_large && experiment.is_none() && !ordered;
        let grid = Grid {
            program,
            launch,
            buffers,
            model: device.model,
            stack: device.budget.stack_for(program),
            experiment,
            dataflow: device.dataflow.clone(),
            threads: Arc::clone(&self.threads),
            workspace: self.workspace.filter(|_| shape.cooperative).unwrap_or(0),
            publishes: launch.kernel.publishes(),
            ordered,
            sampling: observer.sampling(),
            queues_stores,
            changes_its_input: queues_stores && launch.may_change_its_input(buffers),
            blocks,
            screened_arrays: screened
                .iter()
                .map(|array| array.start as u32..(array.start + array.size) as u32)
                .collect(),
            round: 0,
            clock: device.clock,
        };
        let warp_bytes = program.rows as usize * size_of::<Row>() + WARP * program.functions[0].frame_size as usize;
        let room = RESIDENT_WARPS.min(RESIDENT_BYTES / warp_bytes) / grid.threads.len();
        let capacity =
            device.model.capacity(shape.block.count() as u32, launch.kernel.static_shared + shape.shared, 0) as usize;
        let room = if shape.cooperative { capacity } else { room.max(2).min(capacity) };
        let mut run = Run {
            scheduler: self,
            device,
            control,
            grid,
            room,
            capacity,
            resident: 0,
            started: 0,
            waited: 0,
            hangs: HangDetector::default(),
            work: 0,
            longest: 0,
            recent_work: 0,
        };

        // From inside the pool, a round costs no waking of threads.
        let outcome = if is_large { rayon::scope(|_| run.batches(observer)) } else { run.batches(observer) };
        run.scheduler.work = run.work;
        run.device.clock += LAUNCH_TICKS + run.work / WORK_PER_TICK + run.longest;
        match outcome {
            Ok(Conclusion::Finished) => Ok(None),
            Ok(Conclusion::StartsOver) => {
                (self.rng, device.clock, device.non_finite) = before;
                device.global.roll_back();
                device.output = Output::default();
                self.run(program, (launch, experiment), device, buffers, observer, control)
            }
            Err(Failure::Fault(error)) => Ok(Some(error)),
            Err(Failure::Stop(stop)) => Err(*stop),
        }
    }
}

/// Whether all that a launch does is to print, and to change memory that no other thread of the host is watching.
fn can_be_undone(launch: &Launch, buffers: &Buffers) -> bool {
    let may_talk_to_host = launch.kernel.sites.iter().any(Site::signals)
        && launch.given(buffers).any(|buffer| buffer.memory.is_host_visible());
    !launch.kernel.uses_heap() && !may_talk_to_host
}

impl Run<'_> {
    /// Runs the whole launch. The observer takes each batch while the next is being filled.
    fn batches(&mut self, observer: &mut dyn LaunchObserver) -> Result<Conclusion, Failure> {
        let (buffers, mut full) = (self.grid.buffers, std::mem::take(&mut self.scheduler.full_batch));
        let may_queue = self.grid.queues_stores;
        let outcome = loop {
            // Queues keep threads in step, and a race would then give the same values under every seed.
            let may_race = self.grid.changes_its_input && (self.grid.sampling || observer.has_seen_race());
            self.grid.queues_stores = may_queue && !may_race;
            let goes_on = match full.is_empty() {
                true => self.rounds(),
                false => rayon::join(|| self.rounds(), || full.deliver(observer, buffers)).0,
            };
            let Scheduler { blocks, batch, .. } = self.scheduler;
            blocks[..self.resident].iter_mut().for_each(|block| batch.take(&mut block.state.trace));
            let is_over = !matches!(goes_on, Ok(true));
            // While the observer samples, what the next batch is to hold depends on this one.
            if is_over || self.grid.sampling {
                batch.deliver(observer, buffers);
                self.grid.sampling = observer.sampling();
            }
            // With no time for a second run, what the first has found must do.
            if !self.control.is_cancelled() && observer.starts_over(is_over, buffers) {
                batch.deliver(&mut Unobserved, buffers);
                break Ok(Conclusion::StartsOver);
            } else if is_over {
                break goes_on.map(|_| Conclusion::Finished);
            }
            std::mem::swap(batch, &mut full);
        };
        self.scheduler.full_batch = full;
        outcome
    }

    /// Runs until the batch is full, and says whether the launch goes on.
    fn rounds(&mut self) -> Result<bool, Failure> {
        let mut order = Vec::new();
        while self.admit() {
            if self.control.is_cancelled() || self.grid.experiment.is_some_and(|each| self.work > each.most_work) {
                return Err(Stop::OutOfTime.into());
            }
            let work = self.run_blocks(self.recent_work >= PARALLEL_WORK);
            let parked = self.commit(&mut order)?;
            self.recent_work = work.saturating_sub(parked * PARKING_WORK).max(self.recent_work / 2);
            let rounds = self.retire()?.saturating_sub(self.grid.round).max(1);
            self.grid.round += rounds;
            self.watch_progress(rounds, work)?;
            let blocks = &self.scheduler.blocks[..self.resident];
            if self.scheduler.batch.is_full(blocks.iter().map(|block| batch::size(&block.state.trace)).sum()) {
                return Ok(true);
            }
        }
        Ok(false)
    }

    /// The resident blocks may be waiting for one that is not. This makes room for as many as a GPU
    /// holds, and ends the launch if it is shown that it cannot finish.
    fn watch_progress(&mut self, rounds: u64, work: u32) -> Result<(), Stop> {
        let blocks = &mut self.scheduler.blocks[..self.resident];
        let more_can_start = self.started < self.grid.blocks && self.resident < self.capacity;
        if more_can_start {
            self.waited += if blocks.iter().all(Block::is_stalled) { rounds * STALLED_ROUND } else { 1 };
            if self.waited >= ROUNDS_BEFORE_GROWING {
                (self.room, self.waited) = ((self.room * 2).min(self.capacity), 0);
            }
        }
        self.hangs.round(work, blocks, &self.grid, more_can_start)
    }

    /// Starts blocks while there is room, and says whether any is resident.
    fn admit(&mut self) -> bool {
        let Scheduler { rng, blocks, .. } = self.scheduler;
        while self.resident < self.room && self.started < self.grid.blocks {
            if self.resident == blocks.len() {
                blocks.push(Block::default());
            }
            blocks[self.resident].next = Some((self.started, rng.u64(..)));
            self.resident += 1;
            self.started += 1;
        }
        self.resident > 0
    }

    /// The parallel half of a round. Returns the instructions run.
    fn run_blocks(&mut self, parallel: bool) -> u32 {
        let (blocks, grid, device) = (&mut self.scheduler.blocks[..self.resident], &self.grid, &*self.device);
        if parallel && blocks.len() > 1 {
            blocks.par_iter_mut().for_each(|block| block.run(grid, device));
        } else {
            blocks.iter_mut().for_each(|block| block.run(grid, device));
        }
        let work = blocks.iter().map(|block| block.work).sum();
        self.work += u64::from(work);
        self.grid.clock = self.device.clock + self.work / WORK_PER_TICK;
        work
    }

    /// The serial half of a round. Returns how many warps were parked.
    fn commit(&mut self, order: &mut Vec<usize>) -> Result<u32, Failure> {
        let Scheduler { rng, blocks, batch, .. } = self.scheduler;
        let blocks = &mut blocks[..self.resident];
        let ordered = self.grid.ordered && blocks.len() > 1;
        for Block { state, .. } in blocks.iter_mut() {
            state.queued.empty_into(self.device, state.trace.block);
        }
        let parked = blocks.iter().map(Block::parked_warps).sum();
        order.clear();
        for (index, block) in blocks.iter_mut().enumerate() {
            block.failure.take().map_or(Ok(()), Err)?;
            if ordered {
                batch.take(&mut block.state.trace);
            }
            if block.parked_warps() > 0 {
                order.push(index);
            }
        }
        // `Rng::shuffle` draws a `usize`, so a seed would mean another order in a browser.
        (1..order.len()).for_each(|index| order.swap(index, rng.u64(..=index as u64) as usize));
        for &index in order.iter() {
            blocks[index].commit(&self.grid, self.device);
            if ordered {
                batch.take(&mut blocks[index].state.trace);
            }
        }
        order.iter().find_map(|&index| blocks[index].failure.take()).map_or(Ok(parked), Err)
    }

    /// Lets finished blocks go, and returns the next round in which a block is due.
    fn retire(&mut self) -> Result<u64, Stop> {
        let Scheduler { blocks, batch, .. } = self.scheduler;
        let mut next = u64::MAX;
        for index in (0..self.resident).rev() {
            let block = &mut blocks[index];
            if block.is_finished() {
                batch.take(&mut block.state.trace);
                self.longest = self.longest.max(block.ticks);
                self.resident -= 1;
                if index != self.resident {
                    blocks.swap(index, self.resident);
                }
                (next, self.waited) = (0, 0);
                self.hangs.reset(blocks);
            } else if let Some(due) = block.due() {
                next = next.min(due);
            } else {
                block.record_stuck(&self.grid);
                return Err(Stop::Hang);
            }
        }
        self.control.blocks_done.store(self.started - self.resident as u64, Ordering::Relaxed);
        Ok(next)
    }
}

/// Each warp's `threadIdx`, plus `offset`.
fn thread_indices(launch: &Launch, offset: [u32; 3]) -> Arc<[[Row; 3]]> {
    let [width, height, _] = launch.shape.block.0;
    let warps = (0..launch.shape.block.count() as u32).step_by(WARP);
    let axes = |first: u32| {
        let rows = Row::from_fn(|lane| (first + lane as u32) / width);
        let z = Row::from_fn(|lane| rows[lane] / height);
        let x = Row::from_fn(|lane| first + lane as u32 - rows[lane] * width);
        let axes = [x, Row::from_fn(|lane| rows[lane] - z[lane] * height), z];
        std::array::from_fn(|axis| Row::from_fn(|lane| axes[axis][lane].wrapping_add(offset[axis])))
    };
    warps.map(axes).collect()
}
