//! The accesses to one object that a later access could still race with.
//!
//! Memory is cut into lines of 128 bytes. A line lists marks, each for a whole piece of a warp's
//! access with a bit for each byte, so that the usual test for a conflict is one `and`.

use std::ops::Range;

use rustc_hash::FxHashMap;

use super::order::{Clocks, Time};
use crate::checks::kernel::access::{Access, LaneRun};
use crate::checks::words::Thread;
use crate::evidence::{Action, Lanes, Order, Scope, SiteId, each_lane};

const LINE: u64 = 128;
const PAGE: usize = 16;
/// Enough for a writer and a reader of each byte of a line.
const MOST_MARKS: usize = 2 * LINE as usize + 64;

/// A set of the bytes of one line.
type Bytes = u128;

fn bytes(range: Range<i64>) -> Bytes {
    let (start, end) = (range.start.max(0), range.end.min(LINE as i64));
    if start < end { (Bytes::MAX >> (LINE as i64 - (end - start))) << start } else { 0 }
}

#[derive(Clone, Copy, PartialEq, Eq)]
enum Kind {
    Read,
    /// A read of what the thread itself stored, which a store of the same value cannot disturb.
    Echo,
    /// A store of the value that the bytes now hold.
    Write,
    /// A store whose value has since been replaced.
    Stale,
    AtomicRead,
    AtomicWrite,
}

/// How many threads, unordered among themselves, a mark and those before it stand for. A later
/// access cannot be ordered after them all, so more marks of the kind would add nothing.
#[derive(Clone, Copy, PartialEq, Eq)]
enum Crowd {
    Alone,
    Warps,
    Blocks,
}

#[derive(Clone, Copy)]
struct Mark {
    bytes: Bytes,
    block: u64,
    time: Time,
    site: SiteId,
    lanes: u32,
    /// Where in the line lane 0 has, or would have, its element.
    origin: i16,
    /// The distance between lanes' elements; 0 if they share one.
    stride: u8,
    warp: u8,
    kind: Kind,
    crowd: Crowd,
    volatile: bool,
    scope: Scope,
}

impl Mark {
    /// The lanes that touch any of these bytes.
    fn lanes_at(&self, bytes: Bytes) -> u32 {
        if self.stride == 0 {
            return self.lanes;
        }
        let lane = |byte: u32| (byte as i16 - self.origin) as u32 / u32::from(self.stride);
        (u32::MAX << lane(bytes.trailing_zeros())) & (u32::MAX >> (31 - lane(bytes.ilog2())))
    }

    fn bytes_of(&self, lane: usize) -> Bytes {
        let start = i64::from(self.origin) + lane as i64 * i64::from(self.stride);
        if self.stride == 0 { self.bytes } else { self.bytes & bytes(start..start + i64::from(self.stride)) }
    }

    fn thread(&self, lane: usize) -> Thread {
        Thread::new(self.block, self.warp, lane)
    }

    /// Whether each byte of both marks is one thread's.
    fn is_same_threads(&self, other: &Self) -> bool {
        (self.block, self.warp) == (other.block, other.warp)
            && match self.stride {
                0 => other.stride == 0 && self.lanes == other.lanes && self.lanes.is_power_of_two(),
                stride => (stride, self.origin) == (other.stride, other.origin),
            }
    }

    /// Whether the mark plainly comes before `new`, without asking about each thread.
    fn precedes(&self, new: &Self, clocks: &Clocks) -> bool {
        self.block == new.block
            && (self.time < clocks.barrier()
                || (self.warp == new.warp && self.time < clocks.warp_met(new.warp))
                || self.is_same_threads(new))
    }

    /// Whether the two kinds of access need ordering at all.
    fn clashes(&self, other: &Self) -> bool {
        use Kind::{AtomicRead, AtomicWrite, Echo, Read, Stale, Write};
        let one_way = |a: &Self, b: &Self| match (a.kind, b.kind) {
            (Write | Stale, AtomicRead) | (Read | Echo, AtomicWrite) => !a.volatile,
            (AtomicWrite, AtomicRead | AtomicWrite) => a.block != b.block && a.scope.min(b.scope) == Scope::Block,
            (Write | Stale, _) => true,
            _ => false,
        };
        one_way(self, other) || one_way(other, self)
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
    /// Whether both store the same value, which is no race.
    pub harmless: bool,
}

struct Line {
    marks: Vec<Mark>,
    /// The bytes that the `Write` marks stored.
    values: [u8; LINE as usize],
}

/// The past accesses to a buffer, or to a block's shared memory.
pub(in crate::checks) struct History {
    /// How far into its line the object starts. An aligned access never straddles two lines.
    skew: u64,
    pages: FxHashMap<usize, Box<[Line]>>,
}

impl History {
    /// For an object at `base`, from which offsets are counted.
    pub fn new(base: u64) -> Self {
        Self { skew: base % LINE, pages: FxHashMap::default() }
    }

    /// Forgets everything, keeping the storage.
    pub fn clear(&mut self) {
        self.pages.values_mut().flatten().for_each(|line| line.marks.clear());
    }

    fn line(&mut self, index: usize) -> &mut Line {
        let blank = || (0..PAGE).map(|_| Line { marks: Vec::new(), values: [0; LINE as usize] }).collect();
        &mut self.pages.entry(index / PAGE).or_insert_with(blank)[index % PAGE]
    }

    /// Checks a piece of an access against the past, and adds it.
    pub(in crate::checks::kernel) fn add(
        &mut self,
        access: &Access,
        run: LaneRun,
        clocks: &Clocks,
        found: &mut impl FnMut(Conflict),
    ) {
        let (kind, order, scope) = match access.site.action {
            Action::Load { order, scope, fate } => {
                let plain = order == Order::Plain || (order == Order::Volatile && !fate.polls);
                (if plain && !fate.peeks { Kind::Read } else { Kind::AtomicRead }, order, scope)
            }
            // A volatile store after a fence is a flag being raised.
            Action::Store { order, scope, .. } => {
                let plain = order == Order::Plain
                    || (order == Order::Volatile && !clocks.fenced(access.record.warp, run.mask()));
                (if plain { Kind::Write } else { Kind::AtomicWrite }, order, scope)
            }
            Action::Atomic { order, scope, .. } => (Kind::AtomicWrite, order, scope),
            _ => return,
        };
        let (skew, run) = (self.skew, LaneRun { start: run.start + self.skew, ..run });
        let (range, stride) = (run.bytes(), if run.spread { run.size } else { 0 });
        for index in range.start / LINE..range.end.div_ceil(LINE) {
            let start = run.start as i64 - (index * LINE) as i64;
            let mark = Mark {
                bytes: bytes(start..start + (range.end - range.start) as i64),
                block: access.trace.block,
                time: clocks.now(),
                site: access.record.site,
                lanes: run.mask(),
                origin: (start - i64::from(run.first) * i64::from(stride)) as i16,
                stride,
                warp: access.record.warp,
                kind,
                crowd: Crowd::Alone,
                volatile: order == Order::Volatile,
                scope: if matches!(order, Order::Plain | Order::Volatile) { Scope::Device } else { scope },
            };
            let mut found =
                |conflict: Conflict| found(Conflict { offset: conflict.offset + index * LINE - skew, ..conflict });
            let line = self.line(index as usize);
            let changed = match access.values {
                Some(values) if kind == Kind::Write => line.store(&mark, access, values),
                _ => mark.bytes,
            };
            line.add(mark, changed, clocks, &mut found);
        }
    }

    /// Notes that a thread has the result of an atomic, and so comes after those made before it.
    pub fn settle(&mut self, offset: u64, size: u8, thread: Thread) {
        let (index, start) = ((offset + self.skew) / LINE, ((offset + self.skew) % LINE) as i64);
        let settled = bytes(start..start + i64::from(size));
        self.line(index as usize).marks.retain_mut(|mark| {
            if mark.kind == Kind::AtomicWrite
                && mark.scope == Scope::Device
                && (mark.block, mark.warp) != (thread.block, thread.warp())
            {
                mark.bytes &= !settled;
            }
            mark.bytes != 0
        });
    }
}

impl Line {
    /// Keeps a store's values, and returns the bytes of the elements that it changes.
    fn store(&mut self, mark: &Mark, access: &Access, values: Lanes) -> Bytes {
        let lanes = if mark.stride == 0 { 1 << mark.lanes.trailing_zeros() } else { mark.lanes_at(mark.bytes) };
        let (first, size) = (lanes.trailing_zeros() as usize, usize::from(access.site.size));
        let stored = &mut self.values[mark.bytes.trailing_zeros() as usize..][..lanes.count_ones() as usize * size];
        let mut same = 0;
        if let (4, Lanes::Listed(row)) = (size, values) {
            let row = &access.trace.rows[row as usize][first..];
            for (index, (element, &value)) in stored.as_chunks_mut().0.iter_mut().zip(row).enumerate() {
                let value = (value as u32).to_le_bytes();
                same |= u32::from(std::mem::replace(element, value) == value) << (first + index);
            }
        } else {
            for (lane, element) in (first..).zip(stored.chunks_exact_mut(size)) {
                let mut equal = true;
                for (at, part) in (0..).step_by(8).zip(element.chunks_mut(8)) {
                    let value = &access.trace.value(values, lane, at).to_le_bytes()[..part.len()];
                    equal &= part == value;
                    part.copy_from_slice(value);
                }
                same |= u32::from(equal) << lane;
            }
        }
        if self.marks.is_empty() {
            return mark.bytes;
        }
        each_lane(same).fold(mark.bytes, |changed, lane| changed & !mark.bytes_of(lane))
    }

    fn add(&mut self, mut new: Mark, changed: Bytes, clocks: &Clocks, found: &mut impl FnMut(Conflict)) {
        if new.kind == Kind::Write && new.stride == 0 {
            let [first, second] =
                [new.lanes.trailing_zeros(), new.lanes.ilog2()].map(|lane| (new.site, new.thread(lane as usize)));
            found(Conflict {
                earlier: first,
                later: second,
                offset: new.bytes.trailing_zeros().into(),
                lanes: 1,
                harmless: true,
            });
        }
        if self.marks.iter().all(|old| old.bytes & new.bytes == 0) {
            return self.push(new);
        }
        if new.kind == Kind::Read && self.is_echo(&new) {
            new.kind = Kind::Echo;
        }

        let (mut other_warps, mut other_blocks, mut needless, mut inherited) = (0, 0, 0, 0);
        for index in 0..self.marks.len() {
            let old = self.marks[index];
            let common = old.bytes & new.bytes;
            if common == 0 {
                continue;
            }
            let precedes = old.precedes(&new, clocks);
            if !precedes && old.clashes(&new) {
                let harmless = match (old.kind, new.kind) {
                    (Kind::Write | Kind::Echo, Kind::Write) => common & !changed,
                    (Kind::Write, Kind::Echo) => common,
                    _ => 0,
                };
                let same_value = if old.kind == new.kind { compare(&old, &new, harmless, clocks) } else { None };
                let same_value = same_value.map(|conflict| Conflict { harmless: true, ..conflict });
                compare(&old, &new, common & !harmless, clocks).into_iter().chain(same_value).for_each(&mut *found);
            }

            let alike = (old.kind, old.volatile, old.scope) == (new.kind, new.volatile, new.scope);
            // Under a lock, every holder's read would otherwise stay, though this store stands for them.
            let outdates =
                matches!(old.kind, Kind::Write | Kind::Stale) || (old.kind == Kind::Read && clocks.publishes());
            let replaced = if new.kind == Kind::Write && outdates { common & changed } else { 0 };
            let superseded = if alike && precedes { common } else { 0 };
            inherited |= superseded;
            self.marks[index].bytes &= !(replaced | superseded);
            if old.kind == Kind::Write && replaced != 0 {
                self.marks.push(Mark { bytes: replaced, kind: Kind::Stale, ..old });
            }
            if alike && !precedes {
                let standing = common & !replaced;
                if old.block != new.block {
                    other_blocks |= standing;
                } else if old.warp != new.warp {
                    other_warps |= standing;
                }
                // Within a block every store is kept, so that its thread can be seen to read it back.
                if old.crowd == Crowd::Blocks
                    || (old.crowd == Crowd::Warps && old.block == new.block && new.kind != Kind::Write)
                {
                    needless |= standing;
                }
            }
        }
        self.marks.retain(|mark| mark.bytes != 0);

        if !clocks.publishes() {
            new.bytes &= !needless | inherited;
            new.crowd = match (new.bytes & !other_blocks, new.bytes & !other_warps) {
                (0, _) => Crowd::Blocks,
                (_, 0) => Crowd::Warps,
                _ => Crowd::Alone,
            };
        }
        if new.bytes != 0 {
            self.push(new);
        }
    }

    fn push(&mut self, mark: Mark) {
        if self.marks.len() >= MOST_MARKS {
            // Forget the oldest of the marks that overlap this one: they are the crowd.
            let oldest = self.marks.iter().position(|old| old.kind == mark.kind && old.bytes & mark.bytes != 0);
            oldest.map(|index| self.marks.remove(index));
        } else if self.marks.is_empty() {
            self.marks.reserve_exact(1);
        }
        self.marks.push(mark);
    }

    /// Whether every lane of a read has itself stored the value that it reads.
    fn is_echo(&self, read: &Mark) -> bool {
        let stores = || self.marks.iter().filter(|old| old.kind == Kind::Write && old.bytes & read.bytes != 0);
        // So many blocks stored this value that the reader's own store may have gone unrecorded.
        let crowded = stores().filter(|old| old.crowd == Crowd::Blocks).fold(0, |all, old| all | old.bytes);
        let own = || stores().filter(|old| (old.block, old.warp) == (read.block, read.warp));
        let plainly = own().filter(|old| old.is_same_threads(read)).fold(crowded, |all, old| all | old.bytes);
        read.bytes & !plainly == 0
            || each_lane(read.lanes_at(read.bytes)).all(|lane| {
                let stored =
                    own().filter(|old| old.lanes >> lane & 1 == 1).fold(crowded, |all, old| all | old.bytes_of(lane));
                read.bytes_of(lane) & !stored == 0
            })
    }
}

/// Looks among the threads of two marks for a pair on `common` bytes that nothing orders.
fn compare(old: &Mark, new: &Mark, common: Bytes, clocks: &Clocks) -> Option<Conflict> {
    if common == 0 {
        return None;
    }
    let mut conflicts = each_lane(new.lanes_at(common)).filter_map(|lane| {
        let (shared, thread) = (new.bytes_of(lane) & common, new.thread(lane));
        let rivals = if shared == 0 { 0 } else { old.lanes_at(shared) };
        let rival = each_lane(rivals)
            .find(|&rival| old.bytes_of(rival) & shared != 0 && !clocks.ordered(old.thread(rival), old.time, thread))?;
        let offset = (old.bytes_of(rival) & shared).trailing_zeros().into();
        Some(Conflict {
            earlier: (old.site, old.thread(rival)),
            later: (new.site, thread),
            offset,
            lanes: 1,
            harmless: false,
        })
    });
    let first = conflicts.next()?;
    // Asking about each further lane would make a racing program slow to judge, for a count alone.
    let certain = !clocks.publishes() && (old.block, old.warp) != (new.block, new.warp);
    let lanes = if certain { new.lanes_at(common).count_ones() } else { 1 + conflicts.count() as u32 };
    Some(Conflict { lanes, ..first })
}
