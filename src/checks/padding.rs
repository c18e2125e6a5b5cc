//! Tells a struct's padding from bytes that somebody forgot to write.

use std::ops::Range;

use crate::evidence::ByteSet;

/// The sizes of the scalars that kernels use in an object. Each is a power of two, and so a bit.
#[derive(Clone, Copy, Debug, Default)]
pub(super) struct ScalarSizes(u8);

impl ScalarSizes {
    pub fn add(&mut self, other: Self) {
        self.0 |= other.0;
    }

    /// The size of an element, or 1 where there is no single answer.
    pub fn element(self) -> u64 {
        if self.0.is_power_of_two() { self.0.into() } else { 1 }
    }

    fn widest(self) -> u64 {
        self.0.checked_ilog2().map_or(0, |bit| 1 << bit)
    }

    /// Whether `gap`, a whole run of bytes missing from `written`, lies where a compiler pads: it
    /// follows a field, and ends at an alignment larger than itself.
    fn is_padding(self, gap: &Range<u64>, written: &ByteSet) -> bool {
        let size = gap.end - gap.start;
        if gap.start == 0 || size >= LONGEST || !gap.end.is_multiple_of((size + 1).next_power_of_two()) {
            return false;
        }
        // Fields of one size leave a gap only under `alignas`, as in three floats aligned to 16.
        let three_of_four = |start: u64| written.covers(start..start + 12) && !written.touches(start + 12..start + 16);
        let aligned_triple = size == 4
            && gap.end.is_multiple_of(16)
            && three_of_four(gap.end - 16)
            && (three_of_four(gap.end) || gap.end.checked_sub(32).is_some_and(three_of_four));
        size < self.widest() || self.0.count_ones() > 1 || aligned_triple
    }

    /// The same question for the gap around one unwritten byte of an object that ends at `end`.
    pub fn is_padding_at(self, offset: u64, written: &ByteSet, end: u64) -> bool {
        let near = offset.saturating_sub(LONGEST)..end.min(offset + LONGEST);
        let gap = written.runs_in(near, false).find(|gap| gap.contains(&offset));
        gap.is_some_and(|gap| self.is_padding(&gap, written))
    }
}

/// Padding is shorter than the largest ordinary alignment.
const LONGEST: u64 = 16;

impl FromIterator<u8> for ScalarSizes {
    fn from_iter<I: IntoIterator<Item = u8>>(sizes: I) -> Self {
        Self(sizes.into_iter().fold(0, |all, size| all | size))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    /// Whether all the gaps are padding, in four structs of `size` with these fields.
    fn padded(size: u64, fields: &[(u64, u8)]) -> bool {
        let field = |start: u64| fields.iter().map(move |&(at, width)| start + at..start + at + u64::from(width));
        let written: ByteSet = (0..4).flat_map(|index| field(index * size)).collect();
        let widths: ScalarSizes = fields.iter().map(|field| field.1).collect();
        written.runs_in(0..4 * size, false).all(|gap| widths.is_padding(&gap, &written))
    }

    #[test]
    fn gaps_that_alignment_explains_are_padding() {
        assert!(padded(16, &[(0, 1), (8, 8)]));
        assert!(padded(32, &[(0, 1), (8, 8), (16, 2), (20, 4)]));
        assert!(padded(16, &[(0, 4), (4, 4), (8, 4)]));
    }

    #[test]
    fn skipped_elements_and_fields_are_not() {
        assert!(!padded(8, &[(0, 4)]));
        assert!(!padded(16, &[(0, 4)]));
        assert!(!padded(12, &[(0, 4), (4, 4)]));
        assert!(!padded(32, &[(0, 4), (4, 4), (8, 4), (12, 4), (16, 4), (20, 4), (24, 4)]));
    }
}
