//! The memory that kernels get from `malloc` and `new`: `out-of-bounds`, `use-after-free` and `invalid-free` in it,
//! and reads of what nothing wrote there.

use std::collections::BTreeMap;
use std::ops::Range;

use super::access::{Access, kind, verb};
use super::context::LaunchContext;
use super::uninitialized::uses_value;
use crate::checks::words::Thread;
use crate::evidence::{ByteSet, HEAP_RED_ZONE, Lanes, SiteId, Stack, each_lane};
use crate::findings::{Finding, Mode, TouchKind, amount};

/// What one call of `malloc` gave one thread.
#[derive(Clone)]
struct Allocation {
    size: u64,
    allocated: Stack,
    freed: Option<Stack>,
    /// How many launches came before the one that made it.
    launch: u64,
    written: ByteSet,
}

/// A launch's first read of bytes in the heap that nothing had written.
#[derive(Clone, Copy)]
pub(in crate::checks) struct UnsetHeapRead {
    pub site: SiteId,
    /// The block of threads that made it.
    pub block: u64,
    /// Whether an earlier launch allocated those bytes, and nothing had written any of that allocation.
    pub is_older_and_blank: bool,
    /// Whether the launch touches any allocation of an earlier one.
    pub uses_older_blocks: bool,
}

#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
enum Mistake {
    Outside,
    UseAfterFree,
    SecondFree,
    FreeInside,
}

/// The lowest thread to make a mistake.
struct Example {
    thread: Thread,
    site: SiteId,
    offset: i64,
    allocation: Allocation,
}

#[derive(Default)]
pub(in crate::checks) struct Heap {
    /// The latest owner of each address; they never overlap.
    by_base: BTreeMap<u64, Allocation>,
    /// Those of the running launch, with their counts, by the line that allocated.
    mistakes: BTreeMap<(Mistake, Stack), (Example, u64)>,
    unset_read: Option<UnsetHeapRead>,
    uses_older_blocks: bool,
    launches: u64,
}

impl Heap {
    /// Whether no kernel has ever allocated.
    pub fn is_empty(&self) -> bool {
        self.by_base.is_empty()
    }

    pub(super) fn allocate(&mut self, call: Access, sizes: Lanes) {
        for lane in each_lane(call.mask).filter(|&lane| call.address(lane) != 0) {
            let (start, size) = (call.address(lane), call.trace.lane(sizes, lane));
            while let Some((&base, old)) = self.by_base.range(..start.saturating_add(size.max(1))).next_back()
                && base.saturating_add(old.size) > start
            {
                self.by_base.remove(&base);
            }
            let (allocated, launch, written) = (call.site.stack.clone(), self.launches, ByteSet::default());
            self.by_base.insert(start, Allocation { size, allocated, freed: None, launch, written });
        }
    }

    pub(super) fn free(&mut self, call: Access) {
        for lane in each_lane(call.mask) {
            let Some((base, _)) = self.near(call.address(lane)) else { continue };
            match self.by_base.get_mut(&call.address(lane)) {
                Some(Allocation { freed: freed @ None, .. }) => *freed = Some(call.site.stack.clone()),
                Some(_) => self.note(Mistake::SecondFree, base, &call, lane),
                None => self.note(Mistake::FreeInside, base, &call, lane),
            }
        }
    }

    /// Judges one lane's access, and says whether it was meant for the heap.
    pub(super) fn access(&mut self, access: &Access, lane: usize) -> bool {
        let address = access.address(lane);
        let Some((base, allocation)) = self.near(address) else { return false };
        let size = if access.site.widened { 1 } else { u64::from(access.site.size) };
        if address < base || address - base + size > allocation.size {
            self.note(Mistake::Outside, base, access, lane);
        } else if allocation.freed.is_some() {
            self.note(Mistake::UseAfterFree, base, access, lane);
        } else {
            self.touch(base, address - base..address - base + size, access);
        }
        true
    }

    fn touch(&mut self, base: u64, bytes: Range<u64>, access: &Access) {
        let Some(Allocation { launch, written, .. }) = self.by_base.get_mut(&base) else { return };
        let is_older = *launch < self.launches;
        self.uses_older_blocks |= is_older;
        if uses_value(access.site) && !written.covers(bytes.clone()) {
            self.unset_read.get_or_insert(UnsetHeapRead {
                site: access.record.site,
                block: access.trace.block,
                is_older_and_blank: is_older && written.is_empty(),
                uses_older_blocks: false,
            });
        }
        if kind(access.site) != TouchKind::Read {
            written.insert(bytes);
        }
    }

    /// A stray access accounts for garbage, so there is none to tell of after a mistake.
    pub(super) fn unset_read(&self) -> Option<UnsetHeapRead> {
        let read = self.unset_read.filter(|_| self.mistakes.is_empty())?;
        Some(UnsetHeapRead { uses_older_blocks: self.uses_older_blocks, ..read })
    }

    /// Says whether a lane's access has left the live allocation that `pointer` points into, and if so notes that.
    pub(super) fn leaves_block(&mut self, access: &Access, lane: usize, pointer: u64) -> bool {
        let mut below = self.by_base.range(..=pointer).rev().map(|(&base, each)| (base..base + each.size, each));
        let Some((block, Allocation { freed: None, .. })) = below.next() else { return false };
        let is_end = below.next().is_some_and(|(before, _)| before.end == pointer);
        let leaves = block.contains(&pointer) && !is_end && !block.contains(&access.address(lane));
        if leaves {
            self.note(Mistake::Outside, block.start, access, lane);
        }
        leaves
    }

    /// The allocation that holds an address, or else the nearest, if that is within a red zone's length.
    fn near(&self, address: u64) -> Option<(u64, &Allocation)> {
        let below = self.by_base.range(..=address).next_back();
        let below =
            below.map(|(&base, allocation)| ((address - base + 1).saturating_sub(allocation.size), base, allocation));
        let nearest = match below {
            Some((0, ..)) => below,
            _ => {
                let above = self.by_base.range(address..).next().map(|(&base, each)| (base - address, base, each));
                below.into_iter().chain(above).min_by_key(|&(distance, ..)| distance)
            }
        };
        nearest.filter(|&(distance, ..)| distance <= HEAP_RED_ZONE).map(|(_, base, allocation)| (base, allocation))
    }

    fn note(&mut self, mistake: Mistake, base: u64, access: &Access, lane: usize) {
        let (allocation, thread) = (&self.by_base[&base], access.thread(lane));
        let offset = access.address(lane).wrapping_sub(base) as i64;
        let example = || Example { thread, site: access.record.site, offset, allocation: allocation.clone() };
        let (known, count) = self.mistakes.entry((mistake, allocation.allocated.clone())).or_insert((example(), 0));
        *count += 1;
        if thread < known.thread {
            *known = example();
        }
    }

    pub(super) fn for_next_launch(self) -> Self {
        Self { by_base: self.by_base, launches: self.launches + 1, ..Self::default() }
    }

    pub(super) fn describe(&self, context: LaunchContext) -> Vec<Finding> {
        self.mistakes
            .iter()
            .map(|((mistake, _), (example, count))| finding(*mistake, example, context).times(*count))
            .collect()
    }
}

fn finding(mistake: Mistake, example: &Example, context: LaunchContext) -> Finding {
    let Example { thread, site, offset, allocation } = example;
    let (site, size) = (context.site(*site), amount(allocation.size, "byte"));
    let what = format!("the {size} from a kernel's `malloc` or `new`");
    let side = if *offset < 0 { "before the start" } else { "past the end" };
    let (mode, deed, fix) = match mistake {
        Mistake::Outside => (
            Mode::OutOfBounds,
            format!("{} {side} of {what}", verb(site)),
            "keep the index inside the allocation, and give `malloc` its size in bytes: `count * sizeof(element)`",
        ),
        Mistake::UseAfterFree => {
            (Mode::UseAfterFree, format!("uses {what} after freeing"), "free it after its last use, by any thread")
        }
        Mistake::SecondFree => (Mode::InvalidFree, format!("frees {what} twice"), "let one thread free it, once"),
        Mistake::FreeInside => (
            Mode::InvalidFree,
            format!("frees a pointer that is not to the start of {what}"),
            "free the pointer that the allocation returned",
        ),
    };
    let act = if mode == Mode::InvalidFree { "frees" } else { verb(site) };
    Finding::error(mode, format!("{} {deed}", context.kernel()))
        .at(&site.stack, format!("{} {act} it at byte {offset}", context.thread(*thread)))
        .line(
            allocation.freed.as_ref().filter(|_| mistake != Mistake::Outside).and_then(|freed| freed.first()),
            "freed here",
        )
        .at(&allocation.allocated, "allocated here")
        .launched(context.launch())
        .fix(fix)
}
