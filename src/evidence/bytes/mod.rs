mod chunk;
mod piece;

use std::ops::Range;

pub use piece::{Piece, Word};

use self::chunk::{CHUNK, Chunk, assign_bits, words_of};

/// A set of byte offsets. Runs cost almost nothing, and the worst case is a bit a byte.
#[derive(Clone, Debug, Default)]
pub struct ByteSet {
    chunks: Vec<Chunk>,
}

/// Cuts `range` at multiples of `unit`, giving each piece's unit and its range inside that unit.
fn pieces(range: Range<u64>, unit: u64) -> impl Iterator<Item = (usize, Range<u64>)> {
    let units = if range.is_empty() { 0..0 } else { range.start / unit..range.end.div_ceil(unit) };
    units.map(move |index| {
        let start = index * unit;
        (index as usize, range.start.saturating_sub(start)..(range.end - start).min(unit))
    })
}

/// The chunk and the part of it, for a range that lies in one chunk, as nearly every access does.
#[inline(always)]
fn in_one_chunk(range: &Range<u64>) -> Option<(usize, Range<u64>)> {
    let (first, size) = (range.start % CHUNK, range.end.checked_sub(range.start)?);
    (size > 0 && size <= CHUNK - first).then(|| ((range.start / CHUNK) as usize, first..first + size))
}

impl ByteSet {
    #[inline]
    fn chunk(&self, index: usize) -> &Chunk {
        self.chunks.get(index).unwrap_or(const { &Chunk::EMPTY })
    }

    /// A chunk, unless it already is all `present`.
    #[inline]
    fn chunk_to_change(&mut self, index: usize, present: bool) -> Option<&mut Chunk> {
        if self.chunk(index).is_all(present) {
            return None;
        }
        if self.chunks.is_empty() {
            self.chunks.reserve_exact(index + 1);
        }
        if index >= self.chunks.len() {
            self.chunks.resize(index + 1, Chunk::EMPTY);
        }
        Some(&mut self.chunks[index])
    }

    #[inline(always)]
    fn assign(&mut self, range: Range<u64>, present: bool) {
        match in_one_chunk(&range).and_then(|(index, part)| Some((self.chunks.get_mut(index)?, part))) {
            Some((Chunk::Mixed(words), part)) if part != (0..CHUNK) => assign_bits(words, part, present),
            Some((chunk, part)) => chunk.assign(part, present),
            None => self.assign_by_chunk(range, present),
        }
    }

    #[inline(never)]
    fn assign_by_chunk(&mut self, range: Range<u64>, present: bool) {
        for (index, part) in pieces(range, CHUNK) {
            if let Some(chunk) = self.chunk_to_change(index, present) {
                chunk.assign(part, present);
            }
        }
    }

    #[inline]
    pub fn insert(&mut self, range: Range<u64>) {
        self.assign(range, true);
    }

    #[inline]
    pub fn remove(&mut self, range: Range<u64>) {
        self.assign(range, false);
    }

    /// Gives up the memory that it needed only because its runs were put in piece by piece.
    pub fn compact(&mut self) {
        self.chunks.iter_mut().for_each(Chunk::compact);
    }

    /// The first offset in `range` that is in the set, or with `present` false, that is not.
    pub fn find(&self, range: Range<u64>, present: bool) -> Option<u64> {
        pieces(range, CHUNK)
            .find_map(|(index, part)| Some(index as u64 * CHUNK + self.chunk(index).find(part, present)?))
    }

    /// Whether [`find`](Self::find) finds anything.
    #[inline]
    fn has(&self, range: Range<u64>, present: bool) -> bool {
        match in_one_chunk(&range).map(|(index, part)| (self.chunk(index), part)) {
            Some((Chunk::Mixed(words), part)) => {
                words_of(part).any(|(word, bits)| words[word] & bits != if present { 0 } else { bits })
            }
            Some((chunk, part)) => chunk.find(part, present).is_some(),
            None => self.find(range, present).is_some(),
        }
    }

    #[inline]
    pub fn covers(&self, range: Range<u64>) -> bool {
        !self.has(range, false)
    }

    #[inline]
    pub fn touches(&self, range: Range<u64>) -> bool {
        self.has(range, true)
    }

    fn everything(&self) -> Range<u64> {
        0..self.chunks.len() as u64 * CHUNK
    }

    pub fn first(&self) -> Option<u64> {
        self.find(self.held().next()?.0 as u64 * CHUNK..self.everything().end, true)
    }

    /// The range from the first offset to just past the last.
    pub fn extent(&self) -> Option<Range<u64>> {
        let last = |(index, chunk): (usize, &Chunk)| Some(index as u64 * CHUNK + chunk.last()?);
        Some(self.first()?..self.held().rev().find_map(last)? + 1)
    }

    pub fn is_empty(&self) -> bool {
        self.first().is_none()
    }

    /// How many offsets of `range` are in the set.
    pub fn count(&self, range: Range<u64>) -> u64 {
        pieces(range, CHUNK).map(|(index, part)| self.chunk(index).count(part)).sum()
    }

    pub fn len(&self) -> u64 {
        self.count(self.everything())
    }

    /// The maximal runs inside `range` that are in the set, or with `present` false, that are not.
    pub fn runs_in(&self, range: Range<u64>, present: bool) -> impl Iterator<Item = Range<u64>> {
        chunk::runs(|range, present| self.find(range, present), range, present)
    }

    /// The maximal runs of the set, in rising order.
    pub fn runs(&self) -> impl Iterator<Item = Range<u64>> {
        self.runs_in(self.everything(), true)
    }

    /// The chunks that are not plainly empty, with their numbers.
    fn held(&self) -> impl DoubleEndedIterator<Item = (usize, &Chunk)> {
        self.chunks.iter().enumerate().filter(|(_, chunk)| !chunk.is_all(false))
    }

    /// Puts in, or takes out, all the offsets of `other`.
    fn assign_all(&mut self, other: &Self, present: bool) {
        for (index, theirs) in other.held() {
            if let Some(mine) = self.chunk_to_change(index, present) {
                mine.assign_all(theirs, present);
            }
        }
    }

    pub fn add(&mut self, other: &Self) {
        self.assign_all(other, true);
    }

    pub fn subtract(&mut self, other: &Self) {
        self.assign_all(other, false);
    }

    pub fn without(&self, other: &Self) -> Self {
        let mut rest = self.clone();
        rest.subtract(other);
        rest
    }

    pub fn intersection(&self, other: &Self) -> Self {
        self.without(&self.without(other))
    }

    /// Whether some offset of this set is in `other`, or with `present` false, is not.
    fn meets(&self, other: &Self, present: bool) -> bool {
        self.held().any(|(index, mine)| mine.meets(other.chunk(index), present))
    }

    pub fn overlaps(&self, other: &Self) -> bool {
        self.meets(other, true)
    }

    pub fn is_subset(&self, other: &Self) -> bool {
        !self.meets(other, false)
    }
}

impl FromIterator<Range<u64>> for ByteSet {
    fn from_iter<I: IntoIterator<Item = Range<u64>>>(ranges: I) -> Self {
        let mut set = Self::default();
        ranges.into_iter().for_each(|range| set.insert(range));
        set
    }
}

impl From<Range<u64>> for ByteSet {
    fn from(range: Range<u64>) -> Self {
        std::iter::once(range).collect()
    }
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;
    use proptest::test_runner::RngSeed;

    use super::*;

    const SIZE: u64 = 3 * CHUNK;

    /// Ranges whose ends cluster around the edges of words and chunks.
    fn range() -> impl Strategy<Value = Range<u64>> {
        let end =
            || (0..=3_u64, -70..70_i64).prop_map(|(chunk, near)| (chunk * CHUNK).saturating_add_signed(near).min(SIZE));
        (end(), end()).prop_map(|(a, b)| a.min(b)..a.max(b))
    }

    fn set() -> impl Strategy<Value = (ByteSet, Vec<bool>)> {
        let column = (0..90_u64, 1..200_u64, 1..2000_u64, 0..70_u64).prop_map(|(first, width, stride, rows)| {
            let starts = (0..rows).map(|row| first + row * stride).filter(|start| start + width <= SIZE);
            starts.map(|start| (start..start + width, true)).collect::<Vec<_>>()
        });
        let edits = |most| prop::collection::vec((range(), any::<bool>()), 0..most);
        let after_a_column = (column, edits(2)).prop_map(|(column, edits)| [column, edits].concat());
        prop_oneof![edits(6), after_a_column].prop_map(|edits| {
            let (mut set, mut flags) = (ByteSet::default(), vec![false; SIZE as usize]);
            for (range, present) in edits {
                flags[range.start as usize..range.end as usize].fill(present);
                if present { set.insert(range) } else { set.remove(range) }
            }
            (set, flags)
        })
    }

    fn members(set: &ByteSet) -> Vec<u64> {
        set.runs().flatten().collect()
    }

    proptest! {
        #![proptest_config(ProptestConfig { cases: 256, rng_seed: RngSeed::Fixed(1), ..ProptestConfig::default() })]

        #[test]
        fn agrees_with_a_flag_for_each_byte((a, in_a) in set(), (b, in_b) in set(), range in range()) {
            let chosen = |rule: fn(bool, bool) -> bool| (0..SIZE).filter(|&at| rule(in_a[at as usize], in_b[at as usize])).collect::<Vec<_>>();
            let mine = chosen(|a, _| a);
            prop_assert_eq!(&members(&a), &mine);
            prop_assert_eq!(a.extent(), mine.first().zip(mine.last()).map(|(&first, &last)| first..last + 1));
            prop_assert_eq!(a.count(range.clone()), mine.iter().filter(|at| range.contains(at)).count() as u64);
            prop_assert_eq!(a.covers(range.clone()), range.clone().all(|at| in_a[at as usize]));
            prop_assert_eq!(a.len(), mine.len() as u64);
            prop_assert_eq!(a.overlaps(&b), !chosen(|a, b| a && b).is_empty());
            prop_assert_eq!(a.is_subset(&b), chosen(|a, b| a && !b).is_empty());
            prop_assert_eq!(members(&a.without(&b)), chosen(|a, b| a && !b));
            prop_assert_eq!(members(&a.intersection(&b)), chosen(|a, b| a && b));
            prop_assert_eq!(a.touches(range.clone()), range.clone().any(|at| in_a[at as usize]));
            let mut either = a;
            either.compact();
            either.add(&b);
            prop_assert_eq!(members(&either), chosen(|a, b| a || b));
        }

        #[test]
        fn words_do_what_their_runs_do(
            (a, _) in set(),
            (b, _) in set(),
            words in prop::collection::vec((range(), prop_oneof![any::<u64>(), Just(u64::MAX), 0..256_u64]), 0..8),
        ) {
            let words: Vec<_> = words.into_iter().map(|(near, bits)| Word { index: near.start / 64, bits }).collect();
            let offsets = |word: Word| (0..64).filter(move |bit| word.bits >> bit & 1 != 0).map(move |bit| word.index * 64 + bit);
            let same: ByteSet = words.iter().copied().flat_map(offsets).map(|at| at..at + 1).collect();
            let [mut added, mut removed, mut others, mut all, mut rest] = [(); 5].map(|()| a.clone());
            words.add_to(&mut added);
            words.remove_from(&mut removed);
            words.add_unless_in(&b, &mut others);
            all.add(&same);
            rest.add(&same.without(&b));
            prop_assert_eq!([&added, &removed, &others].map(members), [&all, &a.without(&same), &rest].map(members));
            prop_assert_eq!(a.covers_words(&words), same.is_subset(&a));
        }
    }
}
