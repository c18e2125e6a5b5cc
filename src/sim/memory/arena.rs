//! Hands out addresses, first fit.

use std::collections::BTreeMap;
use std::ops::Range;

use rustc_hash::FxHashMap;

/// A range of addresses, and which of them are in use.
#[derive(Debug)]
pub struct Arena {
    /// The start and end of each free run. Runs never touch.
    gaps: BTreeMap<u64, u64>,
    taken: FxHashMap<u64, u64>,
    grain: u64,
}

impl Arena {
    /// Sizes are rounded up to `grain`, of which the range's start must be a multiple.
    pub fn new(range: Range<u64>, grain: u64) -> Self {
        Self { gaps: BTreeMap::from([(range.start, range.end)]), taken: FxHashMap::default(), grain }
    }

    pub fn take(&mut self, size: u64) -> Option<Range<u64>> {
        let size = size.max(1).checked_next_multiple_of(self.grain)?;
        let (&start, &end) = self.gaps.iter().find(|&(start, end)| end - start >= size)?;
        self.gaps.remove(&start);
        if start + size < end {
            self.gaps.insert(start + size, end);
        }
        self.taken.insert(start, start + size);
        Some(start..start + size)
    }

    /// Frees what was taken at `start`, and says whether there was anything.
    pub fn give_back(&mut self, start: u64) -> bool {
        let Some(end) = self.taken.remove(&start) else { return false };
        let end = self.gaps.remove(&end).unwrap_or(end);
        let before = self.gaps.range(..start).next_back().filter(|&(_, &end)| end == start);
        self.gaps.insert(before.map_or(start, |(&start, _)| start), end);
        true
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn freed_neighbours_join_and_are_reused_first() {
        let mut arena = Arena::new(0..64, 16);
        let starts = [1, 16, 17].map(|size| arena.take(size).unwrap().start);
        assert_eq!(starts, [0, 16, 32]);
        assert_eq!(arena.take(1), None);
        assert!(arena.give_back(0) && arena.give_back(16) && !arena.give_back(16));
        assert_eq!(arena.take(32), Some(0..32));
    }
}
