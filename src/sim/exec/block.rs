//! Takes the warps of a block in turn.

use fastrand::Rng;

use super::barrier::Barriers;
use super::batch;
use super::state::{BlockState, DeviceState, Failure, Grid};
use super::warp::{Pause, State, Warp};
use crate::evidence::{Fill, Step, Trace, WARP, each_lane};
use crate::sim::code::Op;
use crate::sim::registers::ALL;

/// The instructions in a block's turn, for each of its warps, and as if it had at least four.
const QUANTUM: i32 = 64;
/// What the size of a block's shared memory is rounded up to. Accesses in the excess do not fault.
const SHARED_GRAIN: u64 = 128;

/// A resident block. Its storage, and what that holds, passes to the next block, as on a GPU.
///
/// The serial half of a round touches as little of it as it can, so that it stays in the cache of the core that runs it.
#[derive(Debug)]
#[repr(align(64))]
pub struct Block {
    pub state: BlockState,
    pub failure: Option<Failure>,
    /// The instructions of its last turn.
    pub work: u32,
    /// The cycles that the slowest of its finished warps has spent.
    pub ticks: u64,
    /// The number and the seed of the block that it is to become at its next turn.
    pub next: Option<(u64, u64)>,
    warps: Vec<Warp>,
    barriers: Barriers,
    rng: Rng,
    /// The records and the rows that its last turn added to the trace.
    recorded: [usize; 2],
    // Sets of warps, one bit each.
    live: u32,
    ready: u32,
    parked: u32,
    /// The warps that are left out, each with the round in which it runs again.
    backing_off: Vec<(usize, u64)>,
}

impl Default for Block {
    fn default() -> Self {
        let (state, failure, next, warps, barriers, backing_off) = Default::default();
        let rng = Rng::with_seed(0);
        Self {
            state,
            failure,
            work: 0,
            ticks: 0,
            next,
            warps,
            barriers,
            rng,
            recorded: [0; 2],
            live: 0,
            ready: 0,
            parked: 0,
            backing_off,
        }
    }
}

impl Block {
    /// Becomes block `number` of the grid.
    fn start(&mut self, grid: &Grid, number: u64, seed: u64) {
        let shape = &grid.launch.shape;
        let state = &mut self.state;
        (state.position, state.trace.block) = (grid.position(number), number);
        (state.phase, state.first_barrier, self.ticks) = (0, None, 0);
        state.shared.resize((grid.program.dynamic_shared + shape.shared).next_multiple_of(SHARED_GRAIN) as usize, 0);
        state.unwritten.reset(&grid.screened_arrays);
        self.warps.resize_with(grid.threads.len(), Warp::default);
        let first = |count: usize| ALL >> WARP.saturating_sub(count);
        for (index, warp) in self.warps.iter_mut().enumerate() {
            warp.start(grid, index as u8, first(shape.block.count() as usize - index * WARP));
        }
        if let Some(experiment) = grid.experiment {
            state.shared.fill(0);
            let (mut local, mut registers) = (0, 0);
            match experiment.fill {
                Fill::Shared { start, size, byte } => state.shared[start as usize..][..size as usize].fill(byte),
                Fill::Local(byte) => local = byte,
                Fill::Registers(byte) => registers = byte,
                Fill::Nothing | Fill::Heap(_) => {}
            }
            for warp in &mut self.warps {
                warp.stacks.bytes_mut().fill(local);
                warp.registers.fill_all(registers);
            }
        }
        self.live = first(self.warps.len());
        (self.ready, self.parked, self.failure, self.barriers) = (self.live, 0, None, Barriers::default());
        self.backing_off.clear();
        self.state.observation = None;
        self.rng.seed(seed);
    }

    pub fn is_finished(&self) -> bool {
        self.live == 0
    }

    /// How many of its warps wait for the serial half of the round.
    pub fn parked_warps(&self) -> u32 {
        self.parked.count_ones()
    }

    /// The round from which it has something to do; `None` if it never will.
    pub fn due(&self) -> Option<u64> {
        if self.ready | self.parked != 0 { Some(0) } else { self.backing_off.iter().map(|&(_, round)| round).min() }
    }

    /// Whether all that it does is to poll in vain.
    pub fn is_stalled(&self) -> bool {
        each_lane(self.ready | self.parked).all(|index| self.warps[index].backoff > 0)
    }

    /// Whether each warp has been observed to come back to a state, or else has waited all along.
    pub fn only_repeats(&self) -> bool {
        let Some(observation) = &self.state.observation else { return false };
        let runnable = self.backing_off.iter().fold(self.ready | self.parked, |warps, &(index, _)| warps | 1 << index);
        self.warps.iter().all(|warp| {
            observation.warps.get(&warp.index).map_or(runnable >> warp.index & 1 == 0, |history| history.has_repeated)
        })
    }

    /// The block's part of the parallel half of a round.
    pub fn run(&mut self, grid: &Grid, device: &DeviceState) {
        if let Some((number, seed)) = self.next.take() {
            self.start(grid, number, seed);
        }
        self.backing_off.retain(|&(index, round)| {
            self.ready |= u32::from(round <= grid.round) << index;
            round > grid.round
        });
        let budget = QUANTUM * self.warps.len().max(4) as i32;
        self.state.budget = budget;
        let lengths = |trace: &Trace| [trace.records.len(), trace.rows.len()];
        let before = lengths(&self.state.trace);
        batch::claim(&mut self.state.trace.records, self.recorded[0]);
        batch::claim(&mut self.state.trace.rows, self.recorded[1]);
        let mut early = 0;
        while self.ready != 0 && self.state.budget > 0 {
            let index = self.take(self.ready);
            self.ready &= !(1 << index);
            match self.warps[index].run(grid, &mut self.state, &device.global) {
                Ok(Pause::Early) => early |= 1 << index,
                Ok(pause) => self.paused(index, pause, grid),
                Err(failure) => {
                    self.failure = Some(failure);
                    break;
                }
            }
        }
        self.ready |= early;
        self.work = budget.abs_diff(self.state.budget);
        self.recorded = [0, 1].map(|kind| lengths(&self.state.trace)[kind] - before[kind]);
    }

    /// The block's part of the serial half. One write in four is put off, so that warps and blocks
    /// that nothing keeps in step drift apart.
    pub fn commit(&mut self, grid: &Grid, device: &mut DeviceState) {
        let mut left = self.parked;
        let late = self.rng.u32(..) & self.rng.u32(..);
        while left != 0 {
            let index = self.take(left);
            left &= !(1 << index);
            let warp = &mut self.warps[index];
            if late >> index & 1 != 0 && !matches!(warp.parked_at(grid).op, Op::Builtin(..)) {
                continue;
            }
            self.parked &= !(1 << index);
            self.ready |= 1 << index;
            if let Err(failure) = warp.commit(grid, &mut self.state, device) {
                self.failure.get_or_insert(failure);
            }
        }
    }

    /// Records where each of its threads waits for good.
    pub fn record_stuck(&mut self, grid: &Grid) {
        for warp in &self.warps {
            let waiting =
                warp.groups.iter().filter(|group| matches!(group.state, State::AtBarrier | State::AtCollective));
            let poll = self.state.observation.as_ref().and_then(|each| each.warps.get(&warp.index)?.latest_poll);
            for (pc, lanes) in waiting.map(|group| (group.pc, group.lanes)).chain(poll) {
                self.state.record(grid.program.code[pc as usize].site, warp.index, lanes, Step::Stuck);
            }
        }
    }

    fn paused(&mut self, index: usize, pause: Pause, grid: &Grid) {
        match pause {
            Pause::Preempted | Pause::Early => self.ready |= 1 << index,
            Pause::Parked => self.parked |= 1 << index,
            Pause::BackingOff => self.backing_off.push((index, grid.round + u64::from(self.warps[index].backoff))),
            Pause::Waiting => {
                let gone_on = self.barriers.arrive(&mut self.warps[index], grid, &mut self.state);
                self.ready |= u32::from(gone_on) << index;
            }
            Pause::Finished => {
                (self.live, self.ticks) = (self.live & !(1 << index), self.ticks.max(self.warps[index].ticks))
            }
        }
        self.ready |= self.barriers.open(&mut self.warps, self.live, grid, &mut self.state);
    }

    /// One of a set of warps, at random.
    fn take(&mut self, warps: u32) -> usize {
        let start = self.rng.u32(..self.warps.len() as u32);
        (start + warps.rotate_right(start).trailing_zeros()) as usize % WARP
    }
}
