//! The operations at which lanes of a warp meet: `__syncwarp`, shuffles, votes and reductions.

use multiversion::multiversion;

use super::state::{BlockState, Grid};
use super::warp::{Group, State, Warp};
use crate::evidence::{Step, WARP, each_lane};
use crate::sim::alu::reduce;
use crate::sim::code::{Collective, Exchange, Op, Shuffle};
use crate::sim::registers::{ALL, Reg, Registers, Row, lanes_where};

/// The operands of the waiting lanes, each from the instruction that it is at.
#[derive(Default)]
struct Inputs {
    named: Row,
    /// The lower and upper words of the value, then a shuffle's lane and clamp.
    sources: [Row; 4],
}

impl Inputs {
    #[inline(always)]
    fn take(&mut self, registers: &Registers, collective: &Collective, lanes: u32) {
        let [value, lane, clamp] = collective.sources;
        self.named.blend(registers.row(collective.members), lanes);
        let sources = [value, if value.wide { value.high() } else { value }, lane, clamp];
        for (row, reg) in self.sources.iter_mut().zip(sources) {
            row.blend(registers.row(reg), lanes);
        }
    }
}

/// Carries out an operation that the whole warp has come to together, so that no lane need wait.
#[multiversion(targets("x86_64+avx2+fma+bmi1+bmi2+lzcnt+popcnt"), dispatcher = "direct")]
#[inline(never)]
pub fn meet_at_once(warp: &mut Warp, group: Group, collective: &Collective, grid: &Grid, block: &mut BlockState) {
    let mut inputs = Inputs::default();
    inputs.take(&warp.registers, collective, ALL);
    exchange(warp, Group { lanes: ALL, ..group }, collective, &inputs, ALL, grid, block);
}

/// Carries out every operation for which all the live lanes that it names have come.
pub fn meet(warp: &mut Warp, grid: &Grid, block: &mut BlockState) {
    if warp.groups.iter().any(|group| group.state == State::AtCollective) {
        meet_waiting(warp, grid, block);
    }
}

fn collective_at<'a>(grid: &Grid<'a>, group: &Group) -> Option<&'a Collective> {
    match &grid.program.code[group.pc as usize].op {
        Op::Collective(collective) if group.state == State::AtCollective => Some(collective),
        _ => None,
    }
}

#[multiversion(targets("x86_64+avx2+fma+bmi1+bmi2+lzcnt+popcnt"), dispatcher = "direct")]
fn meet_waiting(warp: &mut Warp, grid: &Grid, block: &mut BlockState) {
    let waiting = || warp.groups.iter().filter_map(|group| Some((group.lanes, collective_at(grid, group)?)));
    let mut inputs = Inputs::default();
    for (lanes, collective) in waiting() {
        inputs.take(&warp.registers, collective, lanes);
    }

    // Lanes meet if they name the same mask. One that names another counts as there if it is at the
    // same instruction as one of them.
    let (mut decided, mut going, mut present) = (0, 0, 0);
    for (lanes, collective) in waiting() {
        while let Some(first) = each_lane(lanes & !decided).next() {
            let mask = inputs.named[first];
            let same_mask = lanes_where(|lane| inputs.named[lane] == mask);
            let joined = waiting().filter(|(lanes, other)| other.kind == collective.kind && lanes & same_mask != 0);
            let there = joined.fold(0, |there, (lanes, _)| there | lanes);
            decided |= there & same_mask;
            if mask & warp.live & !there == 0 {
                going |= there & same_mask;
                present |= there;
            }
        }
    }

    for index in 0..warp.groups.len() {
        let group = Group { lanes: warp.groups[index].lanes & going, ..warp.groups[index] };
        if let Some(collective) = collective_at(grid, &group).filter(|_| group.lanes != 0) {
            exchange(warp, group, collective, &inputs, present, grid, block);
            warp.groups[index].lanes &= !going;
            warp.push(group.advanced());
        }
    }
    warp.groups.retain(|group| group.lanes != 0);
}

#[inline(always)]
fn exchange(
    warp: &mut Warp,
    Group { pc, lanes, .. }: Group,
    collective: &Collective,
    inputs: &Inputs,
    present: u32,
    grid: &Grid,
    block: &mut BlockState,
) {
    let site = grid.program.code[pc as usize].site;
    if collective.kind == Exchange::WholeWarp {
        if lanes != ALL {
            let [named, sources] = [ALL, 0].map(|each| block.trace.list(&[each.into(); WARP]));
            block.record(site, warp.index, lanes, Step::Mismatch { present: lanes, named, sources });
        }
        return;
    }
    let [low, high, ..] = &inputs.sources;
    let (mut values, mut predicates, mut sources) = (Row::default(), Row::default(), Row::from_fn(|lane| lane as u32));
    if let Exchange::Shuffle(shuffle) = collective.kind {
        (sources, predicates) = shuffle_sources(shuffle, inputs);
        for (value, &source) in values.iter_mut().zip(sources.iter()) {
            *value = low[source as usize % WARP];
        }
        if present != ALL {
            values.blend(&Row::default(), lanes_where(|lane| present >> sources[lane] & 1 == 0));
        }
    }
    let mismatches = |lane: usize| inputs.named[lane] >> lane & present >> sources[lane] & 1 == 0;
    if (present != ALL || inputs.named.differing(ALL) != 0) && lanes_where(mismatches) & lanes != 0 {
        let [named, sources] = [&inputs.named, &sources].map(|row| block.trace.list(&row.map(u64::from)));
        block.record(site, warp.index, lanes, Step::Mismatch { present, named, sources });
    }

    let mut left = if matches!(collective.kind, Exchange::Shuffle(_)) { 0 } else { lanes };
    while let Some(first) = each_lane(left).next() {
        let team = left & lanes_where(|lane| inputs.named[lane] == inputs.named[first]);
        let members = inputs.named[first] & present;
        let ballot = members & lanes_where(|lane| low[lane] & 1 != 0);
        let equal = |to: usize| members & lanes_where(|lane| (low[lane] == low[to]) & (high[lane] == high[to]));
        let (value, holds) = match collective.kind {
            Exchange::Sync | Exchange::Shuffle(_) => {
                block.record(site, warp.index, team, Step::SyncWarp { with: members });
                (Row::default(), 0)
            }
            Exchange::Ballot => (Row::splat(ballot), 0),
            Exchange::Vote(vote) => (Row::splat(vote.result(ballot.count_ones(), members.count_ones())), 0),
            Exchange::MatchAny => (Row::from_fn(equal), 0),
            Exchange::MatchAll if equal(first) == members => (Row::splat(members), members),
            Exchange::MatchAll | Exchange::WholeWarp => (Row::default(), 0),
            Exchange::Reduce(reduction, ty) => {
                let total = each_lane(members).map(|lane| low[lane].into()).reduce(|a, b| reduce(reduction, ty, a, b));
                (Row::splat(total.unwrap_or(0) as u32), 0)
            }
            Exchange::Elect => (Row::splat(members.trailing_zeros()), members & members.wrapping_neg()),
        };
        values.blend(&value, team);
        predicates.blend(&Row::from_fn(|lane| holds >> lane), team);
        left &= !team;
    }
    for (target, row) in collective.results.into_iter().zip([&values, &predicates]) {
        if target != Reg::SINK {
            warp.registers.set_row(target, row, lanes);
        }
    }
}

/// The lane that each lane reads, and whether that is the one it asked for rather than itself.
#[inline(always)]
fn shuffle_sources(shuffle: Shuffle, inputs: &Inputs) -> (Row, Row) {
    let [_, _, offsets, clamps] = &inputs.sources;
    let (offset, segment) = (|lane: usize| offsets[lane] & 31, |lane: usize| clamps[lane] >> 8 & 31);
    let wanted = match shuffle {
        Shuffle::Up => Row::from_fn(|lane| (lane as u32).wrapping_sub(offset(lane))),
        Shuffle::Down => Row::from_fn(|lane| lane as u32 + offset(lane)),
        Shuffle::Bfly => Row::from_fn(|lane| lane as u32 ^ offset(lane)),
        Shuffle::Idx => Row::from_fn(|lane| lane as u32 & segment(lane) | offset(lane) & !segment(lane)),
    };
    let limit = |lane: usize| (lane as u32 & segment(lane) | clamps[lane] & 31 & !segment(lane)) as i32;
    let valid = match shuffle {
        Shuffle::Up => Row::from_fn(|lane| (wanted[lane] as i32 >= limit(lane)).into()),
        _ => Row::from_fn(|lane| (wanted[lane] as i32 <= limit(lane)).into()),
    };
    (Row::from_fn(|lane| if valid[lane] == 0 { lane as u32 } else { wanted[lane] }), valid)
}
