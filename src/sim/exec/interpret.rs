//! Carries out a warp's instructions.

use multiversion::multiversion;

use super::access;
use super::access::GlobalAccess;
use super::access::address::WarpInstruction;
use super::access::non_finite;
use super::access::texture;
use super::builtin;
use super::call;
use super::collective;
use super::dataflow::Executed;
use super::hang::observation::Pending;
use super::state::{BlockState, DeviceState, Failure, Grid};
use super::warp::{Group, Outcome, Pause, State, Warp};
use crate::evidence::{CudaError, Step, WARP, each_lane};
use crate::sim::alu::extend;
use crate::sim::code::{Exchange, Instruction, LaunchValue, Op};
use crate::sim::facts;
use crate::sim::memory::{self, Global};
use crate::sim::registers::{ALL, Reg};

/// What reading the clock adds to it, so that a loop that waits for some time to pass ends soon.
const CLOCK_READ: u64 = 1000;

impl Warp {
    /// Runs until the warp must pause.
    #[inline(always)]
    pub fn run(&mut self, grid: &Grid, block: &mut BlockState, global: &Global) -> Result<Pause, Failure> {
        let budget = block.budget;
        let pause = match block.observation {
            None => run::<false>(self, grid, block, global)?,
            Some(_) => run::<true>(self, grid, block, global)?,
        };
        if let Some(observation) = &mut block.observation {
            let position = (&self.groups, &self.stacks.calls);
            observation.pause((self.index, &self.registers), position, |steps| self.lanes_at(steps), grid.program);
        }
        self.ticks += budget.abs_diff(block.budget) as u64;
        Ok(pause)
    }

    /// Carries out the instruction at which the warp is parked.
    pub fn commit(&mut self, grid: &Grid, block: &mut BlockState, device: &mut DeviceState) -> Result<(), Failure> {
        let Instruction { site, op, .. } = self.parked_at(grid);
        let Some(group) = self.groups.pop() else { return Ok(()) };
        let current = &mut WarpInstruction { warp: self, grid, block, site: *site, lanes: group.lanes };
        let found = match op {
            Op::Store(store) => non_finite::among(current, store.data.iter().copied()),
            Op::Atomic(atomic) => non_finite::among(current, atomic.operands.iter().map(|&[operand, _]| operand)),
            _ => Default::default(),
        };
        non_finite::enter(found, current.block.trace.block, &mut device.non_finite);
        let outcome = match op {
            Op::Store(store) => access::store(current, store, GlobalAccess::Write(&mut device.global))?,
            Op::Atomic(atomic) => access::atomic(current, atomic, GlobalAccess::Write(&mut device.global))?,
            Op::Builtin(builtin, call) => builtin::run(current, *builtin, call, device).and(Ok(Outcome::Done))?,
            _ => unreachable!("only these instructions park"),
        };
        // Another warp may read what this one wrote before it runs again, so that is recorded at once.
        let is_recorded = matches!(grid.program.code[group.pc as usize + 1].op, Op::Follow(_));
        let group = Group { pc: group.pc + u32::from(is_recorded), ..group };
        if is_recorded {
            self.record_dataflow(group, grid, block);
        }
        self.follow(group, outcome);
        Ok(())
    }

    /// Carries out the [`Op::Follow`] that a group is at.
    #[cold]
    fn record_dataflow(&self, Group { pc, lanes, depth, .. }: Group, grid: &Grid, block: &BlockState) {
        let [previous, step] = [pc.saturating_sub(1), pc].map(|pc| &grid.program.code[pc as usize].op);
        if let (Op::Follow(follow), Some(Ok(mut recorder))) = (step, grid.dataflow.as_ref().map(|each| each.lock())) {
            let (registers, block) = (&self.registers, block.trace.block as u32);
            recorder.record(follow, previous, Executed { registers, block, warp: self.index, lanes, depth });
        }
    }

    #[inline(always)]
    fn read(&mut self, target: Reg, special: LaunchValue, lanes: u32, grid: &Grid, block: &mut BlockState) {
        let shape = &grid.launch.shape;
        let value = match special {
            LaunchValue::Thread(axis) => {
                if target.wide {
                    self.registers.fill(target, 0, lanes);
                }
                return self.registers.set_row(target, &grid.threads[usize::from(self.index)][axis], lanes);
            }
            LaunchValue::Block(axis) => block.position[axis].into(),
            LaunchValue::BlockSize(axis) => shape.block.0[axis].into(),
            LaunchValue::GridSize(axis) => shape.grid.0[axis].into(),
            LaunchValue::Warp => self.index.into(),
            LaunchValue::Multiprocessor => block.trace.block % u64::from(grid.model.multiprocessors),
            LaunchValue::Multiprocessors => grid.model.multiprocessors.into(),
            LaunchValue::WarpsPerMultiprocessor => (grid.model.resident_threads / 32).into(),
            LaunchValue::DynamicShared => shape.shared,
            LaunchValue::TotalShared => block.shared.len() as u64 - facts::SHARED_RESERVED,
            LaunchValue::Clock(shift) => {
                self.ticks += CLOCK_READ;
                (grid.clock + self.ticks) >> shift
            }
            LaunchValue::Workspace(shift) => grid.workspace >> shift,
            LaunchValue::Argument(offset, ty) => {
                let bytes = grid.launch.arguments.get(offset as usize..).unwrap_or_default();
                extend(bytes.first_chunk().map_or_else(|| memory::number(bytes), |&word| u64::from_le_bytes(word)), ty)
                    as u64
            }
        };
        self.registers.fill(target, value, lanes);
    }

    /// Carries out an instruction that moves a group elsewhere, or makes it wait.
    #[inline(always)]
    fn control_flow(&mut self, group: Group, grid: &Grid, block: &mut BlockState) -> Result<(), Failure> {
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
            Op::Call(callee, call) => call::enter(self, group, *callee, call, grid)?,
            Op::Return => call::leave(self, group, grid.program),
            Op::Exit => {
                block.record(*site, self.index, group.lanes, Step::Exit);
                self.live &= !group.lanes;
                collective::meet(self, grid, block);
            }
            Op::Barrier(barrier) => self.reach(barrier, group, grid, block),
            Op::Collective(_) => {
                self.push(Group { state: State::AtCollective, ..group });
                collective::meet(self, grid, block);
            }
            Op::Sleep(time) => {
                self.ticks +=
                    u64::from(self.registers.row(*time)[group.lanes.trailing_zeros() as usize].min(1_000_000));
                self.push(group.advanced());
            }
            Op::Fence => {
                block.record(*site, self.index, group.lanes, Step::Fence);
                self.push(group.advanced());
            }
            Op::Trap => {
                block.record(*site, self.index, group.lanes, Step::Abort);
                return Err(CudaError::LAUNCH_FAILURE.into());
            }
            Op::Unsupported(stop) => return Err(Failure::Stop(stop.clone())),
            _ => unreachable!("the others run in line"),
        }
        Ok(())
    }
}

#[multiversion(targets("x86_64+avx2+fma+bmi1+bmi2+lzcnt+popcnt"), dispatcher = "direct")]
fn run<const OBSERVED: bool>(
    warp: &mut Warp,
    grid: &Grid,
    block: &mut BlockState,
    global: &Global,
) -> Result<Pause, Failure> {
    let code = &grid.program.code[..];
    'groups: while let Some((mut group, meeting)) = warp.pick() {
        while group.pc < meeting {
            let Instruction { guard, site, op } = &code[group.pc as usize];
            let lanes = group.lanes & if let Some(guard) = guard { guard.lanes(&warp.registers) } else { ALL };
            block.budget -= 1;
            if OBSERVED && let Some(observation) = &mut block.observation {
                let pending = Pending { warp: warp.index, pc: group.pc, lanes, registers: &warp.registers };
                observation.instruction(op, pending, &block.shared, global);
            }
            if let (Op::Compute(compute), 1..) = (op, lanes) {
                compute(&mut warp.registers, lanes);
                group.pc += 1;
                continue;
            }
            let current = &mut WarpInstruction { warp, grid, block, site: *site, lanes };
            let outcome = match op {
                _ if lanes == 0 => Some(Outcome::Done),
                Op::Read(target, special) => {
                    warp.read(*target, *special, lanes, grid, block);
                    Some(Outcome::Done)
                }
                Op::Load(load) => Some(access::load(current, load, global)?),
                Op::Store(store) => Some(access::store(current, store, GlobalAccess::Read(global))?),
                Op::Atomic(atomic) => Some(access::atomic(current, atomic, GlobalAccess::Read(global))?),
                Op::Collective(meeting) if lanes == ALL && meeting.kind == Exchange::WholeWarp => Some(Outcome::Done),
                Op::Collective(meeting) if lanes == ALL => {
                    collective::meet_at_once(warp, group, meeting, grid, block);
                    Some(Outcome::Done)
                }
                Op::Fetch(fetch) => Some(texture::fetch(current, fetch, global)?),
                Op::Locate(locate) => Some(texture::locate(current, locate)),
                Op::Builtin(..) => Some(Outcome::Deferred),
                Op::Follow(_) => {
                    warp.record_dataflow(Group { lanes, ..group }, grid, block);
                    Some(Outcome::Done)
                }
                Op::Branch(target) if lanes == group.lanes && (block.budget > 0 || *target > group.pc) => {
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
                None => warp.control_flow(Group { lanes, ..group }, grid, block)?,
            }
            match op {
                _ if outcome == Some(Outcome::Deferred) => return Ok(Pause::Parked),
                _ if outcome == Some(Outcome::Early) => return Ok(Pause::Early),
                // Code that runs for long must pass one of these again and again.
                Op::Branch(_) | Op::Switch(..) | Op::Return if block.budget <= 0 => return Ok(Pause::Preempted),
                _ => continue 'groups,
            }
        }
        warp.push(group);
    }
    Ok(warp.rest())
}
