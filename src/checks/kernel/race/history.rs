//! The accesses to one object that a later access could still race with.
//!
//! Memory is cut into lines of 128 bytes. A line lists accesses, each by a run of a warp's
//! lanes and with a bit for each byte, so that the usual test for a conflict is one `and`.

use rustc_hash::{FxHashMap, FxHashSet};

use super::conflict::{Bytes, Clash, Conflict, Excuse, Kind, LINE, LineAccess, Spread, Width, bytes, compare};
use super::held::HeldAccesses;
use super::order::Clocks;
use crate::checks::kernel::access::{Access, LaneRun};
use crate::checks::words::Thread;
use crate::evidence::{Action, Kernel, Lanes, Look, Order, Scope, SiteId, each_lane};

const PAGE: usize = 16;
/// Enough for a writer and a reader of each byte of a line.
const MOST_ACCESSES: usize = 2 * LINE as usize + 64;

/// The history of one line.
struct Line {
    past: Vec<LineAccess>,
    /// The bytes that the `Write` accesses stored.
    values: [u8; LINE as usize],
}

/// The past accesses to a buffer, or to a block's shared memory.
pub(in crate::checks) struct History {
    base: u64,
    /// How far into its line the object starts. An aligned access never straddles two lines.
    skew: u64,
    held: HeldAccesses,
    /// Whether any line has an access.
    is_used: bool,
    pages: FxHashMap<usize, Box<[Line]>>,
    /// What the pages take, with their lines.
    pub bytes: usize,
    /// How many past accesses it has looked at.
    pub steps: u64,
    /// The pairs of sites whose excused race has been told.
    told: FxHashSet<[SiteId; 2]>,
}

impl History {
    /// For an object at `base`, from which offsets are counted.
    pub fn new(base: u64) -> Self {
        let (pages, told) = Default::default();
        Self { base, skew: base % LINE, held: HeldAccesses::new(base), is_used: false, pages, bytes: 0, steps: 0, told }
    }

    /// Forgets everything, keeping the storage.
    pub fn clear(&mut self) {
        self.held.clear();
        if std::mem::take(&mut self.is_used) {
            self.pages.values_mut().flatten().for_each(|line| line.past.clear());
        }
    }

    /// Whether all that it has been given is held, and is reads.
    pub fn holds_only_reads(&self) -> bool {
        !self.is_used && !self.held.has_writes
    }

    /// Keeps an access that races with none so far, without the work of adding it. Usually that is never needed.
    /// Says whether it could, given that the held accesses may take so many bytes.
    pub(in crate::checks::kernel) fn hold(&mut self, access: &Access, clocks: &Clocks, most_bytes: usize) -> bool {
        let is_simple = clocks.only_barriers() || clocks.now() == clocks.barrier() && access.site.is_plain();
        let can_wait = !self.is_used && is_simple && self.held.bytes < most_bytes;
        if can_wait {
            self.held.push(access, clocks.now());
        }
        can_wait
    }

    /// Adds the held accesses, which must be done before any other is added.
    #[inline]
    pub fn catch_up(&mut self, kernel: &Kernel, clocks: &Clocks) {
        if !std::mem::replace(&mut self.is_used, true) && self.held.bytes > 0 {
            std::mem::replace(&mut self.held, HeldAccesses::new(self.base)).replay(kernel, |access, time| {
                let clocks = clocks.at(access.trace.block, time);
                access.runs(self.base).for_each(|run| self.add(access, run, &clocks, &mut |_| {}));
            });
        }
    }

    /// Forgets the held accesses and the lines that do not stay, and gives up their storage.
    pub(super) fn retain(&mut self, stays: impl Fn(usize) -> bool) {
        self.held = HeldAccesses::new(self.base);
        self.pages.retain(|page, lines| {
            let leaving = (page * PAGE..).zip(&mut *lines).filter(|&(number, _)| !stays(number));
            leaving.for_each(|(_, line)| line.past = Vec::new());
            lines.iter().any(|line| !line.past.is_empty())
        });
        self.bytes = self.pages.values().flatten().map(|line| size_of::<Line>() + line.past_bytes()).sum();
    }

    /// Checks a run of lanes against the past, and adds it.
    pub(in crate::checks::kernel) fn add(
        &mut self,
        access: &Access,
        run: LaneRun,
        clocks: &Clocks,
        found: &mut impl FnMut(Conflict),
    ) {
        let Some((order, scope)) = access.site.ordering() else { return };
        let (mut volatile, mut fenced) = (order == Order::Volatile, false);
        let kind = match (&access.site.action, order) {
            (&Action::Load { look: Some(Look::Rechecked), .. }, Order::Plain) => Kind::Look,
            (Action::Load { .. }, Order::Plain) => Kind::Read,
            (&Action::Load { polls, look, .. }, Order::Volatile) if !polls && look != Some(Look::Rechecked) => {
                // Outside a protocol with fences, being volatile makes a stale value no safer to act on.
                volatile = look.is_none() || clocks.publishes();
                Kind::Read
            }
            (Action::Load { .. }, _) => Kind::AtomicRead,
            (Action::Store { .. }, Order::Plain) => Kind::Write,
            // After a fence that publishes data, a volatile store raises a flag. Otherwise it is data itself.
            (Action::Store { .. }, Order::Volatile) => {
                let publishes = clocks.last_fence_publishes(access.record.warp, run.mask());
                fenced = publishes.is_some();
                if publishes == Some(true) { Kind::AtomicWrite } else { Kind::Write }
            }
            _ => Kind::AtomicWrite,
        };
        let width = match access.site.size {
            _ if access.site.widened => Width::Widened,
            1 | 2 => Width::Part,
            _ => Width::Whole,
        };
        let (skew, run) = (self.skew, LaneRun { start: run.start + self.skew, ..run });
        let (range, stride) = (run.bytes(), if run.spread { run.size } else { 0 });
        for index in range.start / LINE..range.end.div_ceil(LINE) {
            let start = run.start as i64 - (index * LINE) as i64;
            let entry = LineAccess {
                bytes: bytes(start..start + (range.end - range.start) as i64),
                block: access.trace.block,
                time: clocks.now(),
                site: access.record.site,
                lanes: run.mask(),
                origin: (start - i64::from(run.first) * i64::from(stride)) as i16,
                stride,
                warp: access.record.warp,
                kind,
                spread: Spread::OneWarp,
                volatile,
                fenced,
                by_warp: access.site.by_warp,
                width,
                scope: if matches!(order, Order::Plain | Order::Volatile) {
                    Scope::Device
                } else {
                    scope.min(Scope::Device)
                },
            };
            let mut found =
                |conflict: Conflict| found(Conflict { offset: conflict.offset + index * LINE - skew, ..conflict });
            let page = self.pages.entry(index as usize / PAGE).or_insert_with(|| {
                self.bytes += PAGE * size_of::<Line>();
                (0..PAGE).map(|_| Line { past: Vec::new(), values: [0; LINE as usize] }).collect()
            });
            let line = &mut page[index as usize % PAGE];
            let before = line.past_bytes();
            self.steps += line.past.len() as u64;
            let changed = match access.values {
                Some(values) if kind == Kind::Write => line.store(&entry, access, values),
                _ => entry.bytes,
            };
            line.add(entry, changed, clocks, &mut self.told, &mut found);
            self.bytes += line.past_bytes() - before;
        }
    }

    /// Notes that a thread has the result of an atomic, and so comes after those made before it.
    pub fn settle(&mut self, offset: u64, size: u8, thread: Thread) {
        let (index, start) = ((offset + self.skew) / LINE, ((offset + self.skew) % LINE) as i64);
        let settled = bytes(start..start + i64::from(size));
        let Some(page) = self.pages.get_mut(&(index as usize / PAGE)) else { return };
        page[index as usize % PAGE].past.retain_mut(|entry| {
            if entry.kind == Kind::AtomicWrite
                && entry.scope == Scope::Device
                && (entry.block, entry.warp) != (thread.block, thread.warp())
            {
                entry.bytes &= !settled;
            }
            entry.bytes != 0
        });
    }
}

impl Line {
    fn past_bytes(&self) -> usize {
        self.past.capacity() * size_of::<LineAccess>()
    }

    /// Keeps a store's values, and returns the bytes of the elements that it changes.
    fn store(&mut self, entry: &LineAccess, access: &Access, values: Lanes) -> Bytes {
        let lanes = if entry.stride == 0 { 1 << entry.lanes.trailing_zeros() } else { entry.lanes_at(entry.bytes) };
        let (first, size) = (lanes.trailing_zeros() as usize, usize::from(access.site.size));
        let stored = &mut self.values[entry.bytes.trailing_zeros() as usize..][..lanes.count_ones() as usize * size];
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
        if self.past.is_empty() {
            return entry.bytes;
        }
        each_lane(same).fold(entry.bytes, |changed, lane| changed & !entry.bytes_of(lane))
    }

    fn add(
        &mut self,
        mut new: LineAccess,
        changed: Bytes,
        clocks: &Clocks,
        told: &mut FxHashSet<[SiteId; 2]>,
        found: &mut impl FnMut(Conflict),
    ) {
        if new.kind == Kind::Write && new.stride == 0 {
            let [first, second] =
                [new.lanes.trailing_zeros(), new.lanes.ilog2()].map(|lane| (new.site, new.thread(lane as usize)));
            found(Conflict {
                earlier: first,
                later: second,
                offset: new.bytes.trailing_zeros().into(),
                lanes: 1,
                excuse: Some(Excuse::SameValue),
            });
        }
        if self.past.iter().all(|old| old.bytes & new.bytes == 0) {
            return self.push(new);
        }
        if new.kind == Kind::Read && self.is_read_back(&new) {
            new.kind = Kind::ReadBack;
        }

        let (mut other_warps, mut other_blocks, mut needless, mut inherited) = (0, 0, 0, 0);
        // The bytes for which a store of the same value has been told.
        let mut contested = 0;
        for index in 0..self.past.len() {
            let old = self.past[index];
            let common = old.bytes & new.bytes;
            if common == 0 {
                continue;
            }
            let precedes = old.precedes(&new, clocks);
            match if precedes { None } else { old.clash(&new) } {
                Some(Clash::Race) => {
                    let harmless = match (old.kind, new.kind) {
                        (Kind::Write | Kind::ReadBack, Kind::Write) => common & !changed,
                        (Kind::Write, Kind::ReadBack) => common,
                        _ => 0,
                    };
                    compare(&old, &new, common & !harmless, None, clocks).into_iter().for_each(&mut *found);
                    let same_value = if old.kind == new.kind { harmless } else { 0 };
                    if (same_value & !contested != 0 || same_value != 0 && !told.contains(&[old.site, new.site]))
                        && let Some(conflict) = compare(&old, &new, same_value, Some(Excuse::SameValue), clocks)
                    {
                        told.insert([old.site, new.site]);
                        contested |= same_value;
                        found(conflict);
                    }
                }
                Some(Clash::Excused(excuse)) if !told.contains(&[old.site, new.site]) => {
                    if let Some(conflict) = compare(&old, &new, common, Some(excuse), clocks) {
                        told.insert([old.site, new.site]);
                        found(conflict);
                    }
                }
                _ => {}
            }

            let alike = old.is_like(&new);
            // Under a lock, every holder's read would otherwise stay, though this store stands for them.
            let outdates =
                matches!(old.kind, Kind::Write | Kind::Overwritten) || (old.kind == Kind::Read && clocks.publishes());
            let replaced = if new.kind == Kind::Write && outdates { common & changed } else { 0 };
            let superseded = if alike && precedes { common } else { 0 };
            inherited |= superseded;
            self.past[index].bytes &= !(replaced | superseded);
            if old.kind == Kind::Write && replaced != 0 {
                self.past.push(LineAccess { bytes: replaced, kind: Kind::Overwritten, ..old });
            }
            if alike && !precedes {
                let standing = common & !replaced;
                if old.block != new.block {
                    other_blocks |= standing;
                } else if old.warp != new.warp {
                    other_warps |= standing;
                }
                // Within a block every store is kept, so that its thread can be seen to read it back.
                if old.spread == Spread::Blocks
                    || (old.spread == Spread::Warps && old.block == new.block && new.kind != Kind::Write)
                {
                    needless |= standing;
                }
            }
        }
        self.past.retain(|entry| entry.bytes != 0);

        if !clocks.publishes() {
            new.bytes &= !needless | inherited;
            new.spread = match (new.bytes & !other_blocks, new.bytes & !other_warps) {
                (0, _) => Spread::Blocks,
                (_, 0) => Spread::Warps,
                _ => Spread::OneWarp,
            };
        }
        if new.bytes != 0 {
            if (new.kind, new.spread) == (Kind::Write, Spread::Blocks) {
                self.keep_one_rival(&new);
            }
            self.push(new);
        }
    }

    /// No access can be ordered after the stores of two blocks. So `new` and one from another block stand for all of their site.
    fn keep_one_rival(&mut self, new: &LineAccess) {
        let mut covered = 0;
        self.past.retain_mut(|old| {
            if old.site == new.site && old.is_like(new) {
                old.bytes &= !covered;
                covered |= if old.block == new.block { 0 } else { old.bytes & new.bytes };
            }
            old.bytes != 0
        });
    }

    fn push(&mut self, entry: LineAccess) {
        if self.past.len() >= MOST_ACCESSES {
            // Forget the oldest like access to these bytes: such accesses are what fills the line.
            let oldest = self.past.iter().position(|old| old.kind == entry.kind && old.bytes & entry.bytes != 0);
            oldest.map(|index| self.past.remove(index));
        } else if self.past.is_empty() {
            self.past.reserve_exact(1);
        }
        self.past.push(entry);
    }

    /// Whether every lane of a read has itself stored the value that it reads.
    fn is_read_back(&self, read: &LineAccess) -> bool {
        let stores = || self.past.iter().filter(|old| old.kind == Kind::Write && old.bytes & read.bytes != 0);
        if stores().all(|old| old.spread != Spread::Blocks && (old.block, old.warp) != (read.block, read.warp)) {
            return false;
        }
        // So many blocks stored this value that the reader's own store may have gone unrecorded.
        let by_many_blocks = stores().filter(|old| old.spread == Spread::Blocks).fold(0, |all, old| all | old.bytes);
        let own = || stores().filter(|old| (old.block, old.warp) == (read.block, read.warp));
        let plainly = own().filter(|old| old.is_same_threads(read)).fold(by_many_blocks, |all, old| all | old.bytes);
        read.bytes & !plainly == 0
            || each_lane(read.lanes_at(read.bytes)).all(|lane| {
                let stored = own()
                    .filter(|old| old.lanes >> lane & 1 == 1)
                    .fold(by_many_blocks, |all, old| all | old.bytes_of(lane));
                read.bytes_of(lane) & !stored == 0
            })
    }
}
