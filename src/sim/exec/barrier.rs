//! A block's barriers.
//!
//! A warp arrives once all its live lanes have come to the same barrier, by whichever instructions.
//! Threads that have exited are not waited for.

use super::state::{BlockState, Grid};
use super::warp::{Group, State, Warp};
use crate::evidence::{Step, WARP, each_lane};
use crate::sim::code::{Barrier, Op};

const BARRIERS: usize = 16;

/// The arrivals at one barrier since it last opened.
#[derive(Clone, Copy, Debug, Default)]
struct Arrivals {
    /// The warps that wait here.
    waiting: u32,
    /// How many warps have arrived, including those that went on.
    arrived: u32,
    /// How many open it, unless that is all of them.
    needed: Option<u32>,
    true_votes: u32,
    voters: u32,
}

#[derive(Debug, Default)]
pub struct Barriers {
    arrivals: [Arrivals; BARRIERS],
    /// The barriers at which some warp has arrived.
    used: u32,
}

impl Warp {
    /// Makes a group wait at a barrier.
    #[inline(always)]
    pub fn reach(&mut self, barrier: &Barrier, group: Group, grid: &Grid, block: &mut BlockState) {
        let site = grid.program.code[group.pc as usize].site;
        if barrier.threads.is_some() {
            block.record(site, self.index, group.lanes, Step::Arrive { id: self.barrier_id(barrier, group) });
        } else if block.first_barrier != site || grid.ordered {
            // Those who join the first lanes at the same barrier tell the checks nothing new.
            block.first_barrier = block.first_barrier.or(site);
            block.record(site, self.index, group.lanes, Step::Barrier);
        }
        self.push(Group { state: State::AtBarrier, ..group });
    }

    fn barrier_id(&self, barrier: &Barrier, group: Group) -> u8 {
        (self.registers.row(barrier.id)[group.lanes.trailing_zeros() as usize] as usize % BARRIERS) as u8
    }

    /// Lets all lanes past the barrier that they are at.
    fn pass(&mut self, arrivals: &Arrivals, id: u8, grid: &Grid, block: &mut BlockState) {
        block.queued.show_to(self.index);
        for group in &mut self.groups {
            if let Some(barrier) = barrier_at(grid, *group) {
                if let Some((vote, _, target)) = barrier.tally {
                    self.registers.fill(target, vote.result(arrivals.true_votes, arrivals.voters).into(), group.lanes);
                }
                if barrier.waits && barrier.threads.is_some() {
                    let site = grid.program.code[group.pc as usize].site;
                    block.record(site, self.index, group.lanes, Step::Depart { id });
                }
            }
            *group = group.advanced();
        }
    }
}

fn barrier_at<'a>(grid: &Grid<'a>, group: Group) -> Option<&'a Barrier> {
    match &grid.program.code[group.pc as usize].op {
        Op::Barrier(barrier) if group.state == State::AtBarrier => Some(barrier),
        _ => None,
    }
}

impl Barriers {
    /// Counts a waiting warp in, if all its lanes are at one barrier. Says whether it has gone on already.
    pub fn arrive(&mut self, warp: &mut Warp, grid: &Grid, block: &mut BlockState) -> bool {
        let mut barriers = warp.groups.iter().map(|&group| Some((group, barrier_at(grid, group)?)));
        let Some((group, first)) = barriers.clone().next().flatten() else { return false };
        let id = warp.barrier_id(first, group);
        if !barriers.clone().all(|at| at.is_some_and(|(group, barrier)| warp.barrier_id(barrier, group) == id)) {
            return false;
        }
        let arrivals = &mut self.arrivals[usize::from(id)];
        let lane = group.lanes.trailing_zeros() as usize;
        arrivals.needed = first.threads.map(|threads| warp.registers.row(threads)[lane].div_ceil(WARP as u32));
        arrivals.arrived += 1;
        arrivals.voters += warp.live.count_ones();
        for (group, barrier) in barriers.clone().flatten() {
            let true_votes = barrier.tally.map_or(0, |(_, condition, _)| condition.lanes(&warp.registers));
            arrivals.true_votes += (true_votes & group.lanes).count_ones();
        }
        self.used |= 1 << id;
        let waits = barriers.any(|at| at.is_some_and(|(_, barrier)| barrier.waits));
        if waits {
            arrivals.waiting |= 1 << warp.index;
        } else {
            warp.pass(arrivals, id, grid, block);
        }
        !waits
    }

    /// Opens the barriers that can open, given the warps that are `live`, and returns the warps let through.
    #[inline]
    pub fn open(&mut self, warps: &mut [Warp], live: u32, grid: &Grid, block: &mut BlockState) -> u32 {
        let mut released = 0;
        for id in each_lane(self.used) {
            let arrivals = &self.arrivals[id];
            if arrivals.waiting == live || arrivals.needed.is_some_and(|needed| arrivals.arrived >= needed) {
                each_lane(arrivals.waiting).for_each(|index| warps[index].pass(arrivals, id as u8, grid, block));
                if arrivals.needed.is_none() {
                    (block.phase, block.first_barrier) = (block.phase.wrapping_add(1), None);
                }
                released |= arrivals.waiting;
                self.arrivals[id] = Arrivals::default();
                self.used &= !(1 << id);
            }
        }
        released
    }
}
