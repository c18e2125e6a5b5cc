//! A warp, and the order in which its lanes run.
//!
//! Lanes at the same instruction form a group. The group that is deepest in calls and earliest in the
//! code runs first, so lanes that have parted come together again. A group that waits, or that polls
//! memory in vain, lets the others go on.

use std::cmp::Reverse;
use std::ops::Range;

use super::stacks::{Calls, Stacks};
use super::state::Grid;
use crate::evidence::{WARP, each_lane};
use crate::sim::code::Instruction;
use crate::sim::registers::{Registers, lanes_where};

/// The most rounds for which a warp that polls in vain is left out.
const LONGEST_BACKOFF: u32 = 256;
/// The polls after which a group gives way even though what it reads keeps changing.
const POLLS_IN_A_ROW: u32 = 256;

/// Lanes that are at the same instruction.
#[derive(Clone, Copy, Debug, Hash)]
pub struct Group {
    pub pc: u32,
    pub lanes: u32,
    /// How many calls deep they are.
    pub depth: u32,
    pub state: State,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum State {
    Ready,
    /// Runs again once no group is ready.
    Spinning,
    /// At an instruction that changes global memory.
    Parked,
    AtBarrier,
    AtCollective,
}

impl Group {
    /// The group after the instruction that it is at.
    pub fn advanced(self) -> Self {
        Self { pc: self.pc + 1, state: State::Ready, ..self }
    }
}

/// What came of an access.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Outcome {
    Done,
    /// It is done, and the thread may be waiting for what it read to change. The number is a hash of what it read.
    Polled(u64),
    /// It would change global memory, and nothing has been done.
    Deferred,
    /// It may read what is still [queued](super::access::queue), and nothing has been done.
    Early,
}

/// Why a warp has stopped running.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Pause {
    /// The block's turn is over.
    Preempted,
    /// It needs [`Warp::commit`].
    Parked,
    /// It goes on in the next round.
    Early,
    /// It polls in vain, and should be left out for [some rounds](Warp::backoff).
    BackingOff,
    /// All its lanes wait for other threads.
    Waiting,
    Finished,
}

#[derive(Debug, Default)]
pub struct Warp {
    /// Its number in the block.
    pub index: u8,
    /// The lanes that have not exited.
    pub live: u32,
    pub groups: Vec<Group>,
    pub registers: Registers,
    pub stacks: Stacks,
    /// The cycles that it has spent.
    pub ticks: u64,
    /// The rounds for which it last backed off; 0 if its last poll found something new.
    pub backoff: u32,
    /// What its latest polls found.
    recent: [u64; 4],
    /// How many polls it has made.
    pub polls: u32,
}

impl Warp {
    pub fn start(&mut self, grid: &Grid, index: u8, live: u32) {
        self.registers.prepare(grid.program.rows, &grid.program.constants);
        self.stacks.prepare(grid.program);
        self.groups.clear();
        self.groups.push(Group { pc: 0, lanes: live, depth: 0, state: State::Ready });
        (self.index, self.live) = (index, live);
        (self.ticks, self.backoff, self.recent, self.polls) = (0, 0, [0; 4], 0);
    }

    /// The instruction at which the warp is parked.
    pub fn parked_at<'a>(&self, grid: &Grid<'a>) -> &'a Instruction {
        &grid.program.code[self.groups[self.groups.len() - 1].pc as usize]
    }

    /// The lanes that are at one of these steps, or are in a call that one of them made.
    pub fn lanes_at(&self, steps: &Range<u32>) -> u32 {
        let has_called = |calls: &Calls| calls.open.iter().any(|call| steps.contains(&call.pc));
        let calling = lanes_where(|lane| self.stacks.calls.get(lane).is_some_and(has_called));
        self.groups.iter().filter(|group| steps.contains(&group.pc)).fold(calling, |lanes, group| lanes | group.lanes)
    }

    #[inline(always)]
    pub fn push(&mut self, group: Group) {
        if group.lanes != 0 {
            self.groups.push(group);
        }
    }

    /// Sends each lane of a group to an instruction of its own.
    pub fn part(&mut self, mut group: Group, pcs: &[u32; WARP]) {
        while let Some(first) = each_lane(group.lanes).next() {
            let lanes = group.lanes & lanes_where(|lane| pcs[lane] == pcs[first]);
            self.push(Group { pc: pcs[first], lanes, ..group });
            group.lanes &= !lanes;
        }
    }

    /// Takes the group that runs next, and says at which instruction it will catch up with another.
    #[inline(always)]
    pub fn pick(&mut self) -> Option<(Group, u32)> {
        if self.groups.len() == 1 {
            return Some((self.groups.pop_if(|group| group.state == State::Ready)?, u32::MAX));
        }
        let ready = self.groups.iter().filter(|group| group.state == State::Ready);
        let mut first = *ready.min_by_key(|group| (Reverse(group.depth), group.pc))?;
        let (mut meeting, mut kept) = (u32::MAX, 0);
        for index in 0..self.groups.len() {
            let group = self.groups[index];
            let level = group.state == State::Ready && group.depth == first.depth;
            if level && group.pc == first.pc {
                first.lanes |= group.lanes;
                continue;
            } else if level {
                meeting = meeting.min(group.pc);
            }
            self.groups[kept] = group;
            kept += 1;
        }
        self.groups.truncate(kept);
        Some((first, meeting))
    }

    /// Why the warp pauses now that no group is ready.
    #[inline(always)]
    pub fn rest(&mut self) -> Pause {
        let mut spinning = false;
        for group in self.groups.iter_mut().filter(|group| group.state == State::Spinning) {
            (group.state, spinning) = (State::Ready, true);
        }
        if spinning {
            self.backoff = (self.backoff * 2).clamp(1, LONGEST_BACKOFF);
            Pause::BackingOff
        } else if self.live == 0 {
            Pause::Finished
        } else {
            Pause::Waiting
        }
    }

    /// Moves a group on from an access, as its outcome requires.
    #[inline(always)]
    pub fn follow(&mut self, group: Group, outcome: Outcome) {
        let next = match outcome {
            Outcome::Done => group.advanced(),
            Outcome::Deferred => Group { state: State::Parked, ..group },
            Outcome::Early => group,
            Outcome::Polled(found) => {
                let found = found ^ u64::from(group.pc);
                let fruitless = self.recent.contains(&found);
                self.polls = self.polls.wrapping_add(1);
                if !fruitless {
                    self.recent[self.polls as usize % self.recent.len()] = found;
                    self.backoff = 0;
                }
                let gives_way = fruitless || self.polls.is_multiple_of(POLLS_IN_A_ROW);
                Group { state: if gives_way { State::Spinning } else { State::Ready }, ..group.advanced() }
            }
        };
        self.push(next);
    }
}
