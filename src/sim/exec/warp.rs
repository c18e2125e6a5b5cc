//! Runs the lanes of a warp.
//!
//! Lanes at the same instruction form a group. The group that is deepest in calls and earliest in the
//! code runs first, so lanes that have parted come together again. A group that waits, or that polls
//! memory in vain, lets the others go on.

use std::cmp::Reverse;

use multiversion::multiversion;

use super::access::{Outcome, Reach};
use super::address::Issue;
use super::call::Stacks;
use super::{Common, Failure, Grid, Machine, access, builtin, call, collective};
use crate::evidence::{CudaError, Step, WARP, each_lane};
use crate::sim::alu::extend;
use crate::sim::code::{Instruction, Op, Special};
use crate::sim::facts;
use crate::sim::memory::{self, Global};
use crate::sim::registers::{Reg, Registers, lanes_where};

/// The most rounds for which a warp that polls in vain is left out.
const LONGEST_NAP: u32 = 256;
/// The polls after which a group gives way even though what it reads keeps changing.
const POLLS_IN_A_ROW: u32 = 256;
/// What reading the clock adds to it, so that a loop that waits for some time to pass ends soon.
const CLOCK_READ: u64 = 1000;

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

/// Why a warp has stopped running.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Pause {
    /// The block's turn is over.
    Preempted,
    /// It needs [`Warp::commit`].
    Parked,
    /// It polls in vain, and should be left out for so many rounds.
    Napping(u32),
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
    /// The length of its last nap; 0 if its last poll found something new.
    pub nap: u32,
    /// What its latest polls found.
    recent: [u64; 4],
    /// How many it has made.
    pub polls: u32,
}

impl Warp {
    pub fn start(&mut self, grid: &Grid, index: u8, live: u32) {
        self.registers.prepare(grid.program.rows, &grid.program.constants);
        self.stacks.prepare(grid.program);
        self.groups.clear();
        self.groups.push(Group { pc: 0, lanes: live, depth: 0, state: State::Ready });
        (self.index, self.live) = (index, live);
        (self.ticks, self.nap, self.recent, self.polls) = (0, 0, [0; 4], 0);
    }

    pub fn run(&mut self, grid: &Grid, common: &mut Common, global: &Global) -> Result<Pause, Failure> {
        let budget = common.budget;
        let pause = run(self, grid, common, global);
        self.ticks += budget.abs_diff(common.budget) as u64;
        pause
    }

    /// The instruction at which the warp is parked.
    pub fn parked_at<'a>(&self, grid: &Grid<'a>) -> &'a Instruction {
        &grid.program.code[self.groups[self.groups.len() - 1].pc as usize]
    }

    /// Carries out the instruction at which the warp is parked.
    pub fn commit(&mut self, grid: &Grid, common: &mut Common, machine: &mut Machine) -> Result<(), Failure> {
        let Instruction { site, op, .. } = self.parked_at(grid);
        let Some(group) = self.groups.pop() else { return Ok(()) };
        let issue = &mut Issue { warp: self, grid, common, site: *site, lanes: group.lanes };
        let outcome = match op {
            Op::Store(store) => access::store(issue, store, Reach::Write(&mut machine.global))?,
            Op::Atomic(atomic) => access::atomic(issue, atomic, Reach::Write(&mut machine.global))?,
            Op::Builtin(builtin, call) => builtin::run(issue, *builtin, call, machine).and(Ok(Outcome::Done))?,
            _ => unreachable!("only these instructions park"),
        };
        self.follow(group, outcome);
        Ok(())
    }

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
    fn pick(&mut self) -> Option<(Group, u32)> {
        let ready = self.groups.iter().filter(|group| group.state == State::Ready);
        let mut first = *ready.min_by_key(|group| (Reverse(group.depth), group.pc))?;
        let mut meeting = u32::MAX;
        self.groups.retain(|group| {
            let level = group.state == State::Ready && group.depth == first.depth;
            if level && group.pc == first.pc {
                first.lanes |= group.lanes;
                return false;
            }
            if level {
                meeting = meeting.min(group.pc);
            }
            true
        });
        Some((first, meeting))
    }

    /// Why no group is ready.
    fn rest(&mut self) -> Pause {
        let mut spinning = false;
        for group in self.groups.iter_mut().filter(|group| group.state == State::Spinning) {
            (group.state, spinning) = (State::Ready, true);
        }
        if spinning {
            self.nap = (self.nap * 2).clamp(1, LONGEST_NAP);
            Pause::Napping(self.nap)
        } else if self.live == 0 {
            Pause::Finished
        } else {
            Pause::Waiting
        }
    }

    /// Moves a group on from an access, as its outcome requires.
    fn follow(&mut self, group: Group, outcome: Outcome) {
        let next = match outcome {
            Outcome::Done => group.advanced(),
            Outcome::Deferred => Group { state: State::Parked, ..group },
            Outcome::Polled(found) => {
                let found = found ^ u64::from(group.pc);
                let fruitless = self.recent.contains(&found);
                self.polls = self.polls.wrapping_add(1);
                if !fruitless {
                    self.recent[self.polls as usize % self.recent.len()] = found;
                    self.nap = 0;
                }
                let gives_way = fruitless || self.polls.is_multiple_of(POLLS_IN_A_ROW);
                Group { state: if gives_way { State::Spinning } else { State::Ready }, ..group.advanced() }
            }
        };
        self.push(next);
    }

    #[inline(always)]
    fn read(&mut self, target: Reg, special: Special, lanes: u32, grid: &Grid, common: &mut Common) {
        let shape = &grid.launch.shape;
        let value = match special {
            Special::Thread(axis) => {
                if target.wide {
                    self.registers.fill(target, 0, lanes);
                }
                return self.registers.set_row(target, &grid.threads[usize::from(self.index)][axis], lanes);
            }
            Special::Block(axis) => common.position[axis].into(),
            Special::BlockSize(axis) => shape.block.0[axis].into(),
            Special::GridSize(axis) => shape.grid.0[axis].into(),
            Special::Warp => self.index.into(),
            Special::Multiprocessor => common.trace.block % u64::from(facts::MULTIPROCESSORS),
            Special::DynamicShared => shape.shared,
            Special::TotalShared => common.shared.len() as u64 - facts::SHARED_RESERVED,
            Special::Clock(shift) => {
                self.ticks += CLOCK_READ;
                common.eventful = true;
                (grid.clock + self.ticks) >> shift
            }
            Special::Workspace(shift) => grid.workspace >> shift,
            Special::Argument(offset, ty) => {
                let bytes = grid.launch.arguments.get(offset as usize..).unwrap_or_default();
                extend(bytes.first_chunk().map_or_else(|| memory::number(bytes), |&word| u64::from_le_bytes(word)), ty)
                    as u64
            }
        };
        self.registers.fill(target, value, lanes);
    }

    /// Carries out an instruction that moves a group elsewhere, or makes it wait.
    fn steer(&mut self, group: Group, grid: &Grid, common: &mut Common) -> Result<(), Failure> {
        let Instruction { site, op, .. } = &grid.program.code[group.pc as usize];
        match op {
            Op::Branch(target) => self.push(Group { pc: *target, ..group }),
            Op::Switch(index, targets) => {
                let mut pcs = [0; WARP];
                for lane in each_lane(group.lanes) {
                    pcs[lane] = *targets.get(self.registers.row(*index)[lane] as usize).ok_or(CudaError::INVALID_PC)?;
                }
                self.part(group, &pcs);
            }
            Op::Call(callee, call) => call::enter(self, group, *callee, call, grid.program)?,
            Op::Return => call::leave(self, group, grid.program),
            Op::Exit => {
                common.record(*site, self.index, group.lanes, Step::Exit);
                self.live &= !group.lanes;
                collective::meet(self, grid, common);
            }
            Op::Barrier(barrier) => self.reach(barrier, group, *site, common),
            Op::Collective(_) => {
                self.push(Group { state: State::AtCollective, ..group });
                collective::meet(self, grid, common);
            }
            Op::Sleep(time) => {
                self.ticks +=
                    u64::from(self.registers.row(*time)[group.lanes.trailing_zeros() as usize].min(1_000_000));
                self.push(group.advanced());
            }
            Op::Fence => {
                common.record(*site, self.index, group.lanes, Step::Fence);
                self.push(group.advanced());
            }
            Op::Trap => {
                common.record(*site, self.index, group.lanes, Step::Abort);
                return Err(CudaError::LAUNCH_FAILURE.into());
            }
            Op::Unsupported(stop) => return Err(Failure::Stop(stop.clone())),
            _ => unreachable!("the others run in line"),
        }
        Ok(())
    }
}

#[multiversion(targets("x86_64+avx2+fma+bmi1+bmi2+lzcnt+popcnt"), dispatcher = "direct")]
fn run(warp: &mut Warp, grid: &Grid, common: &mut Common, global: &Global) -> Result<Pause, Failure> {
    let code = &grid.program.code[..];
    'groups: while let Some((mut group, meeting)) = warp.pick() {
        while group.pc < meeting {
            let Instruction { guard, site, op } = &code[group.pc as usize];
            let lanes = guard.map_or(group.lanes, |guard| group.lanes & guard.lanes(&warp.registers));
            common.budget -= 1;
            let issue = &mut Issue { warp, grid, common, site: *site, lanes };
            let outcome = match op {
                _ if lanes == 0 => Some(Outcome::Done),
                Op::Compute(compute) => {
                    compute(&mut warp.registers, lanes);
                    Some(Outcome::Done)
                }
                Op::Read(target, special) => {
                    warp.read(*target, *special, lanes, grid, common);
                    Some(Outcome::Done)
                }
                Op::Load(load) => Some(access::load(issue, load, global)?),
                Op::Store(store) => Some(access::store(issue, store, Reach::Read(global))?),
                Op::Atomic(atomic) => Some(access::atomic(issue, atomic, Reach::Read(global))?),
                Op::Copy(copy) => Some(access::copy(issue, copy, global)?),
                Op::Builtin(..) => Some(Outcome::Deferred),
                Op::Branch(target) if lanes == group.lanes && (common.budget > 0 || *target > group.pc) => {
                    group.pc = *target;
                    continue;
                }
                _ => None,
            };
            if outcome == Some(Outcome::Done) {
                group.pc += 1;
                continue;
            }
            // The lanes that the guard left out come first, so that a parked group is the last.
            warp.push(Group { lanes: group.lanes & !lanes, ..group.advanced() });
            match outcome {
                Some(outcome) => warp.follow(Group { lanes, ..group }, outcome),
                None => warp.steer(Group { lanes, ..group }, grid, common)?,
            }
            match op {
                _ if outcome == Some(Outcome::Deferred) => return Ok(Pause::Parked),
                // Code that runs for long must pass one of these again and again.
                Op::Branch(_) | Op::Switch(..) | Op::Return if common.budget <= 0 => return Ok(Pause::Preempted),
                _ => continue 'groups,
            }
        }
        warp.push(group);
    }
    Ok(warp.rest())
}
