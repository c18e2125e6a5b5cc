//! Keeps the first accesses of a launch's first blocks, for pictures.

use std::collections::BTreeMap;

use super::access::kind;
use super::context::LaunchContext;
use super::incident::{Incident, MemoryObject};
use crate::checks::words::Thread;
use crate::evidence::{Address, SAMPLED_BLOCKS, Site, SiteId, Space, Step, Trace, each_lane};
use crate::findings::{Touch, TouchKind};

/// The lowest blocks and as many of the first to be seen are sampled, with this many accesses of each.
const ACCESSES: usize = 4096;
/// Sampling ends after this many records of any block, since it slows a device down.
const RECORDS: usize = 8192;

#[derive(Clone, Copy)]
struct Sampled {
    thread: Thread,
    site: SiteId,
    phase: u32,
    space: Space,
    address: u64,
    value: Option<u64>,
}

#[derive(Default)]
pub(super) struct AccessSample {
    accesses: Vec<Sampled>,
    /// How many accesses have been taken from each block.
    taken: BTreeMap<u64, usize>,
    records_left: usize,
}

impl AccessSample {
    pub fn open() -> Self {
        Self { records_left: RECORDS, ..Self::default() }
    }

    pub fn is_open(&self) -> bool {
        self.records_left > 0
    }

    pub fn take(&mut self, batch: &[Trace]) {
        if !self.is_open() {
            return;
        }
        for trace in batch {
            self.records_left = self.records_left.saturating_sub(trace.records.len());
            if trace.block >= SAMPLED_BLOCKS as u64
                && self.taken.len() >= SAMPLED_BLOCKS
                && !self.taken.contains_key(&trace.block)
            {
                continue;
            }
            let taken = self.taken.entry(trace.block).or_default();
            for record in &trace.records {
                if let Step::Access { space, addresses, values } = record.step
                    && *taken < ACCESSES
                {
                    *taken += record.mask.count_ones() as usize;
                    self.accesses.extend(each_lane(record.mask).map(|lane| Sampled {
                        thread: Thread::new(trace.block, record.warp, lane),
                        site: record.site,
                        phase: record.phase,
                        space,
                        address: trace.lane(addresses, lane),
                        value: values.map(|values| trace.value(values, lane, 0)),
                    }));
                }
            }
        }
        let has_lowest = (0..SAMPLED_BLOCKS as u64).all(|block| self.taken.contains_key(&block));
        if has_lowest && self.taken.values().all(|&taken| taken >= ACCESSES) {
            self.records_left = 0;
        }
    }

    /// The first accesses of a few threads: the lowest, and some that stray.
    pub fn touches(&self, context: LaunchContext) -> Vec<Touch> {
        const THREADS: usize = 16;
        const STRAYS: usize = 4;
        const EACH: usize = 8;
        let mut threads: Vec<_> = self.accesses.iter().map(|access| access.thread).collect();
        threads.sort_unstable();
        threads.dedup();
        threads.truncate(THREADS);
        let strays = |access: &&Sampled| {
            locate(access, context).is_some_and(|(object, offset)| offset >= context.size(object, access.site))
        };
        for access in self.accesses.iter().filter(strays) {
            if threads.len() < THREADS + STRAYS && !threads.contains(&access.thread) {
                threads.push(access.thread);
            }
        }
        let of = |thread| {
            self.accesses
                .iter()
                .filter(move |access| access.thread == thread)
                .filter_map(|access| touch(access, context))
                .take(EACH)
        };
        threads.into_iter().flat_map(of).collect()
    }

    /// Two threads that race as `race` says, and their accesses to its element in the order they
    /// happened. The first thread's is the access at `earlier`.
    pub fn story(&self, race: &Incident, earlier: SiteId, context: LaunchContext) -> ([Thread; 2], Vec<Touch>) {
        const EACH: usize = 4;
        let (object, example) = (race.key.object, race.example);
        let here = |access: &&Sampled| {
            let covers = |(at, offset): (MemoryObject, u64)| {
                at == object && example.offset.wrapping_sub(offset) < context.site(access.site).size.into()
            };
            let in_time = if access.thread.block == example.thread.block {
                access.phase == example.phase
            } else {
                access.space == Space::Global
            };
            in_time && locate(access, context).is_some_and(covers)
        };
        let accesses: Vec<_> = self.accesses.iter().filter(here).collect();
        let at = |site| accesses.iter().filter(move |access| access.site == site);
        let pair = [(earlier, example.other), (race.key.site, example.thread)];
        let seen = pair.iter().all(|&(site, thread)| at(site).any(|access| access.thread == thread));
        // Without fences nothing orders two blocks, so any two that were sampled race as well.
        let stand_ins = || {
            let first = at(earlier).next().filter(|_| !context.launch().kernel.publishes())?;
            let differs = |second: &&&Sampled| {
                kind(context.site(earlier)) != kind(context.site(second.site)) || second.value != first.value
            };
            Some([
                first.thread,
                at(race.key.site).filter(differs).find(|second| second.thread.block != first.thread.block)?.thread,
            ])
        };
        let Some(leads) = seen.then_some([example.other, example.thread]).or_else(stand_ins) else {
            let story = pair.map(|(site, thread)| describe(site, thread, object, example.offset, None, context));
            return (pair.map(|(_, thread)| thread), story.into());
        };
        let mut told = [0; 2];
        let mut is_told = |access: &&Sampled| {
            leads.iter().zip(&mut told).find(|(lead, _)| **lead == access.thread).is_some_and(|(_, told)| {
                *told += 1;
                *told <= EACH
            })
        };
        (
            leads,
            accesses.into_iter().filter(|access| is_told(access)).filter_map(|access| touch(access, context)).collect(),
        )
    }
}

/// The object that an access was meant for, and the offset into it.
fn locate(access: &Sampled, context: LaunchContext) -> Option<(MemoryObject, u64)> {
    let (object, base) = match (access.space, context.targets.target(access.site)) {
        (Space::Local, _) => return None,
        _ if context.site(access.site).texture_miss(access.address).is_some() => return None,
        (Space::Shared, _) => context
            .targets
            .shared_array(access.site, access.address)
            .map(|index| (MemoryObject::Shared(index), context.targets.shared[index].start))?,
        (Space::Global, Some(MemoryObject::Buffer(id))) => (MemoryObject::Buffer(id), context.buffers[id].base.0),
        (Space::Global, _) => context
            .buffers
            .at(Address(access.address))
            .map(|buffer| (MemoryObject::Buffer(buffer.id), buffer.base.0))?,
    };
    Some((object, access.address.wrapping_sub(base)))
}

fn touch(access: &Sampled, context: LaunchContext) -> Option<Touch> {
    let (object, offset) = locate(access, context)?;
    Some(describe(access.site, access.thread, object, offset, access.value, context))
}

fn describe(
    id: SiteId,
    thread: Thread,
    object: MemoryObject,
    offset: u64,
    value: Option<u64>,
    context: LaunchContext,
) -> Touch {
    let (site, stray) = (context.site(id), offset >= context.size(object, id));
    let float =
        site.float || context.targets.aimed_at(object).any(|other| other.float && other.element == site.element);
    Touch {
        block: thread.block,
        thread: thread.index,
        kind: kind(site),
        buffer: context.bare_name(object),
        element: context.index(id, offset),
        row_and_column: context.row_and_column((object, offset), id, thread),
        stray,
        value: value.filter(|_| !(stray && kind(site) == TouchKind::Read)).map(|bits| number(bits, site, float)),
        line: context.line(id).map(|location| location.line),
    }
}

fn number(bits: u64, site: &Site, float: bool) -> String {
    let real = |value: f64, plain: String| if plain.len() > 10 { format!("{value:.3e}") } else { plain };
    match (site.element, float) {
        (4, true) => real(f32::from_bits(bits as u32).into(), f32::from_bits(bits as u32).to_string()),
        (8, true) => real(f64::from_bits(bits), f64::from_bits(bits).to_string()),
        (1, _) => (bits as u8).to_string(),
        (2, _) => (bits as i16).to_string(),
        (4, _) => (bits as i32).to_string(),
        _ => (bits as i64).to_string(),
    }
}
