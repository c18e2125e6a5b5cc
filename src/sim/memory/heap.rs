//! Hands out addresses for a kernel's `malloc`, with a red zone after each block and a quarantine for freed ones.

use std::collections::VecDeque;
use std::ops::Range;

use rustc_hash::FxHashMap;

use super::arena::Arena;
use crate::evidence::HEAP_RED_ZONE;

const MOST_QUARANTINED: u64 = 1 << 20;

#[derive(Debug)]
pub struct Heap {
    addresses: Arena,
    /// The bytes that each live block takes.
    live: FxHashMap<u64, u64>,
    /// Oldest first.
    quarantine: VecDeque<(u64, u64)>,
    quarantined_bytes: u64,
}

impl Heap {
    pub fn new(addresses: Range<u64>) -> Self {
        let (live, quarantine, quarantined_bytes) = Default::default();
        Self { addresses: Arena::new(addresses, 16), live, quarantine, quarantined_bytes }
    }

    pub fn allocate(&mut self, size: u64) -> Option<u64> {
        let Range { start, end } = self.addresses.take(size.checked_add(HEAP_RED_ZONE)?)?;
        self.live.insert(start, end - start);
        Some(start)
    }

    /// Says whether a live block starts at `address`.
    pub fn free(&mut self, address: u64) -> bool {
        let Some(size) = self.live.remove(&address) else { return false };
        self.quarantine.push_back((address, size));
        self.quarantined_bytes += size;
        while self.quarantined_bytes > MOST_QUARANTINED
            && let Some((oldest, size)) = self.quarantine.pop_front()
        {
            self.quarantined_bytes -= size;
            self.addresses.give_back(oldest);
        }
        true
    }
}
