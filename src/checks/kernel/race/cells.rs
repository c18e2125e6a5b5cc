//! What the [screen](super::Owners) remembers of one piece of memory.
//!
//! Nothing here branches, so that a row of cells takes a few vector instructions.

use super::block_clock::Time;
use super::kinds::{Doubt, Joiner, Kinds};
use super::order::Clocks;
use crate::checks::kernel::access::Access;
use crate::checks::kernel::incident::Distance;
use crate::evidence::WARP;

// The flags of a group of accesses are its kinds, and whether they had more than one owner.
const BY_SEVERAL: u32 = Kinds::MASK + 1;
const FLAG_BITS: u32 = 4;
const FLAGS: u32 = (1 << FLAG_BITS) - 1;
pub const MOST_THREADS: u64 = 1 << (32 - FLAG_BITS);
/// All later times are kept as this one, and so count as unordered.
const LAST_TIME: u32 = u32::MAX >> (2 * FLAG_BITS);

/// A warp's access, in the terms of the cells. The numbers of threads and the times stand above the bits for flags.
#[derive(Clone, Copy)]
pub(in crate::checks::kernel) struct WarpAccess {
    kinds: Joiner,
    /// The first thread of all, of the block and of the warp. A cell with a lower one than all is empty.
    first: u32,
    block_start: u32,
    warp_start: u32,
    block_size: u32,
    now: u32,
    barrier: u32,
    warp_met: u32,
}

impl WarpAccess {
    /// For one of some blocks whose threads are numbered from `first`. `None` if a cell cannot name its threads.
    #[inline(always)]
    pub fn new(
        access: &Access,
        kinds: Kinds,
        clocks: &Clocks,
        first: u32,
        block: u64,
        block_size: u32,
    ) -> Option<Self> {
        let block_start = block.min(MOST_THREADS) * u64::from(block_size) + u64::from(first);
        let warp_start = block_start + u64::from(access.record.warp) * WARP as u64;
        if warp_start > MOST_THREADS - WARP as u64 {
            return None;
        }
        let time = |time: Time| time.min(LAST_TIME) << (2 * FLAG_BITS);
        Some(Self {
            kinds: kinds.joiner(),
            first: first << FLAG_BITS,
            block_start: (block_start as u32) << FLAG_BITS,
            warp_start: (warp_start as u32) << FLAG_BITS,
            block_size: block_size << FLAG_BITS,
            now: time(clocks.now()),
            barrier: time(clocks.barrier()),
            warp_met: time(clocks.warp_met(access.record.warp % WARP as u8)),
        })
    }

    #[inline(always)]
    fn is_in_block(&self, thread: u32) -> bool {
        thread.wrapping_sub(self.block_start) < self.block_size
    }

    /// For a thread of the block.
    #[inline(always)]
    fn is_in_warp(&self, thread: u32) -> bool {
        thread.wrapping_sub(self.warp_start) < (WARP as u32) << FLAG_BITS
    }

    /// A lane's thread, with no flags.
    #[inline(always)]
    pub fn lane(&self, lane: usize) -> u32 {
        self.warp_start + ((lane as u32) << FLAG_BITS)
    }
}

pub(in crate::checks::kernel) trait Cell: Copy + Default {
    /// Adds the access of one [lane](WarpAccess::lane).
    fn enter(&mut self, access: &WarpAccess, lane: u32);

    /// Whether the latest access may race with an earlier one.
    fn doubt(self) -> Doubt;

    /// For that access, if it is in doubt: how far apart the threads are, as far as the cell shows.
    fn distance(self, access: &WarpAccess) -> Distance;
}

/// Proves accesses harmless while they are by one thread alone, or only reads, or only atomics. It holds the first
/// thread's number, above the flags.
#[derive(Clone, Copy, Default)]
pub(in crate::checks::kernel) struct ThreadCell(u32);

impl Cell for ThreadCell {
    #[inline(always)]
    fn enter(&mut self, access: &WarpAccess, lane: u32) {
        let old = if self.0 < access.first { lane } else { self.0 };
        self.0 = old & !Kinds::MASK | access.kinds.join(old) | if (old ^ lane) & !FLAGS == 0 { 0 } else { BY_SEVERAL };
    }

    #[inline(always)]
    fn doubt(self) -> Doubt {
        Doubt::of(self.0)
    }

    fn distance(self, access: &WarpAccess) -> Distance {
        Distance::of(access.is_in_block(self.0), access.is_in_warp(self.0))
    }
}

/// Also proves them harmless when a barrier, or a `__syncwarp` of a whole warp, stands between them.
///
/// It has flags for three groups of accesses. Those of the whole launch are owned by blocks, those since the last
/// barrier by warps, and those since the latest warp last met by its lanes.
#[derive(Clone, Copy, Default)]
pub(in crate::checks::kernel) struct TimedCell {
    /// The latest thread's number, above the flags of the launch.
    thread: u32,
    /// The time of its access, above the other two sets of flags.
    time: u32,
}

impl Cell for TimedCell {
    #[inline(always)]
    fn enter(&mut self, access: &WarpAccess, lane: u32) {
        let Self { thread, time } = *self;
        let (same_block, same_warp) = (access.is_in_block(thread), access.is_in_warp(thread));
        let same_phase = same_block & (time >= access.barrier);
        let same_step = same_phase & same_warp & (time >= access.warp_met);
        let join = |goes_on: bool, flags: u32, same_owner: bool| {
            let flags = flags | if same_owner { 0 } else { BY_SEVERAL };
            let flags = if goes_on { flags } else { 0 };
            flags & BY_SEVERAL | access.kinds.join(flags)
        };
        self.thread = lane | join(thread >= access.first, thread, same_block);
        self.time = access.now
            | join(same_phase, time >> FLAG_BITS, same_warp) << FLAG_BITS
            | join(same_step, time, (thread ^ lane) & !FLAGS == 0);
    }

    #[inline(always)]
    fn doubt(self) -> Doubt {
        Doubt::of(self.thread) | Doubt::of(self.time >> FLAG_BITS) | Doubt::of(self.time)
    }

    fn distance(self, _: &WarpAccess) -> Distance {
        Distance::of(!Doubt::of(self.thread).is_raised(), !Doubt::of(self.time >> FLAG_BITS).is_raised())
    }
}
