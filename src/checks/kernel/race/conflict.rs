//! One warp's access to one line of memory, and whether two such accesses conflict.

use std::ops::Range;

use super::block_clock::Time;
use super::order::{Clocks, Ordering};
use crate::checks::words::Thread;
use crate::evidence::{Scope, SiteId, each_lane};

pub const LINE: u64 = 128;

/// A set of the bytes of one line.
pub type Bytes = u128;

pub fn bytes(range: Range<i64>) -> Bytes {
    let (start, end) = (range.start.max(0), range.end.min(LINE as i64));
    if start < end { (Bytes::MAX >> (LINE as i64 - (end - start))) << start } else { 0 }
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Kind {
    Read,
    /// A read of what the thread itself stored, which a store of the same value cannot disturb.
    ReadBack,
    /// A store of the value that the bytes now hold.
    Write,
    /// A store whose value has since been replaced.
    Overwritten,
    /// A plain read whose value an atomic then checks.
    Look,
    AtomicRead,
    AtomicWrite,
}

/// The widest group in which unordered threads have made accesses of this kind to these bytes. A later
/// access cannot be ordered after them all, so further accesses from that group need not be kept.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Spread {
    OneWarp,
    Warps,
    Blocks,
}

/// How an access relates to the word of four bytes that it lies in.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Width {
    Part,
    /// It takes the whole word in order to reach a part.
    Widened,
    Whole,
}

/// Why a race does no harm.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(in crate::checks) enum Excuse {
    /// Both threads store the same value.
    SameValue,
    /// An atomic checks again what the plain read found.
    Rechecked,
    /// The earlier access was published, and the later thread lacks only the fence after its wait.
    NoAcquireFence,
    /// An atomic on a small element takes its neighbours in the word with it, and leaves them as they are.
    SameWord,
}

/// What it means if nothing orders two accesses.
#[derive(Clone, Copy)]
pub enum Clash {
    Race,
    Excused(Excuse),
}

/// What neighbouring lanes of a warp did to one line.
#[derive(Clone, Copy)]
pub struct LineAccess {
    pub bytes: Bytes,
    pub block: u64,
    pub time: Time,
    pub site: SiteId,
    pub lanes: u32,
    /// Where in the line lane 0 has, or would have, its element.
    pub origin: i16,
    /// The distance between lanes' elements; 0 if they share one.
    pub stride: u8,
    pub warp: u8,
    pub kind: Kind,
    pub spread: Spread,
    pub volatile: bool,
    /// Whether it is a volatile store by threads that have fenced, and so may give up a lock.
    pub fenced: bool,
    /// See [`Site::by_warp`](crate::evidence::Site::by_warp).
    pub by_warp: bool,
    pub width: Width,
    pub scope: Scope,
}

impl LineAccess {
    /// The lanes that touch any of these bytes.
    pub fn lanes_at(&self, bytes: Bytes) -> u32 {
        if self.stride == 0 {
            return self.lanes;
        }
        let lane = |byte: u32| (byte as i16 - self.origin) as u32 / u32::from(self.stride);
        (u32::MAX << lane(bytes.trailing_zeros())) & (u32::MAX >> (31 - lane(bytes.ilog2())))
    }

    pub fn bytes_of(&self, lane: usize) -> Bytes {
        let start = i64::from(self.origin) + lane as i64 * i64::from(self.stride);
        if self.stride == 0 { self.bytes } else { self.bytes & bytes(start..start + i64::from(self.stride)) }
    }

    pub fn thread(&self, lane: usize) -> Thread {
        Thread::new(self.block, self.warp, lane)
    }

    /// Whether each byte of both accesses is one thread's.
    pub fn is_same_threads(&self, other: &Self) -> bool {
        (self.block, self.warp) == (other.block, other.warp)
            && match self.stride {
                0 => other.stride == 0 && self.lanes == other.lanes && self.lanes.is_power_of_two(),
                stride => (stride, self.origin) == (other.stride, other.origin),
            }
    }

    /// Whether it plainly comes before `new`, without asking about each thread.
    pub fn precedes(&self, new: &Self, clocks: &Clocks) -> bool {
        self.block == new.block
            && (self.time < clocks.barrier()
                || (self.warp == new.warp && (self.by_warp || new.by_warp || self.time < clocks.warp_met(new.warp)))
                || self.is_same_threads(new))
    }

    /// Whether either could stand for the other, if they were made by the same thread at the same time.
    pub fn is_like(&self, other: &Self) -> bool {
        let traits = |each: &Self| (each.kind, each.volatile, each.fenced, each.scope, each.width == Width::Widened);
        traits(self) == traits(other) && self.by_warp == other.by_warp
    }

    /// `None` if the two kinds of access need no ordering.
    pub fn clash(&self, other: &Self) -> Option<Clash> {
        use Kind::{AtomicRead, AtomicWrite, Look, Overwritten, Read, ReadBack, Write};
        let one_way = |a: &Self, b: &Self| {
            let races = match (a.kind, b.kind) {
                (Write | Overwritten, Look) if a.volatile => return Some(Clash::Excused(Excuse::Rechecked)),
                (Write | Overwritten, AtomicRead) | (Read | ReadBack, AtomicWrite) => !a.volatile,
                (Write | Overwritten, AtomicWrite) => !a.fenced,
                (AtomicWrite, AtomicRead | AtomicWrite | Look) => {
                    a.block != b.block && a.scope.min(b.scope) == Scope::Block
                }
                (Write | Overwritten, _) => true,
                _ => false,
            };
            let is_rechecked = (a.kind, b.kind) == (AtomicWrite, Look);
            races.then_some(Clash::Race).or(is_rechecked.then_some(Clash::Excused(Excuse::Rechecked)))
        };
        let clash = one_way(self, other).or_else(|| one_way(other, self))?;
        Some(match (self.width, other.width) {
            (Width::Part, Width::Widened) | (Width::Widened, Width::Part) => Clash::Excused(Excuse::SameWord),
            _ => clash,
        })
    }
}

/// Accesses that nothing orders.
#[derive(Clone, Copy, Debug)]
pub(in crate::checks) struct Conflict {
    pub earlier: (SiteId, Thread),
    pub later: (SiteId, Thread),
    /// The first byte that both touch.
    pub offset: u64,
    /// How many lanes of the later access are in conflict.
    pub lanes: u32,
    pub excuse: Option<Excuse>,
}

/// Looks among the threads of two accesses for a pair on `common` bytes that nothing orders.
pub fn compare(
    old: &LineAccess,
    new: &LineAccess,
    common: Bytes,
    excuse: Option<Excuse>,
    clocks: &Clocks,
) -> Option<Conflict> {
    if common == 0 || !new.lanes.is_power_of_two() && clocks.orders_blocks(old.block, old.time) {
        return None;
    }
    let mut unfenced = None;
    let mut conflicts = each_lane(new.lanes_at(common)).filter_map(|lane| {
        let (shared, thread) = (new.bytes_of(lane) & common, new.thread(lane));
        let rivals = if shared == 0 { 0 } else { old.lanes_at(shared) };
        each_lane(rivals).filter(|&rival| old.bytes_of(rival) & shared != 0).find_map(|rival| {
            let conflict = |excuse| {
                let offset = (old.bytes_of(rival) & shared).trailing_zeros().into();
                Conflict { earlier: (old.site, old.thread(rival)), later: (new.site, thread), offset, lanes: 1, excuse }
            };
            match clocks.order(old.thread(rival), old.time, thread) {
                Ordering::Unordered => return Some(conflict(excuse)),
                Ordering::Assumed if !new.volatile => {
                    _ = unfenced.get_or_insert(conflict(Some(Excuse::NoAcquireFence)))
                }
                Ordering::Assumed | Ordering::Ordered => {}
            }
            None
        })
    });
    let Some(first) = conflicts.next() else { return unfenced };
    // Asking about each further lane would make a racing program slow to judge, for a count alone.
    let certain = !clocks.publishes() && (old.block, old.warp) != (new.block, new.warp);
    let lanes = if certain { new.lanes_at(common).count_ones() } else { 1 + conflicts.count() as u32 };
    Some(Conflict { lanes, ..first })
}
