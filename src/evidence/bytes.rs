use std::ops::Range;

const WORDS: usize = 256;
const CHUNK: u64 = WORDS as u64 * 64;

/// A set of byte offsets. Long runs cost almost nothing, and the worst case is a bit a byte.
#[derive(Clone, Debug, Default)]
pub struct ByteSet {
    chunks: Vec<Chunk>,
}

#[derive(Clone, Debug)]
enum Chunk {
    Empty,
    Full,
    Mixed(Box<[u64; WORDS]>),
}

impl Chunk {
    fn words(&self) -> &[u64; WORDS] {
        match self {
            Self::Empty => &[0; WORDS],
            Self::Full => &[!0; WORDS],
            Self::Mixed(words) => words,
        }
    }

    fn words_mut(&mut self) -> &mut [u64; WORDS] {
        if !matches!(self, Self::Mixed(_)) {
            *self = Self::Mixed(Box::new(*self.words()));
        }
        match self {
            Self::Mixed(words) => words,
            _ => unreachable!("made mixed above"),
        }
    }

    fn uniform(&self) -> Option<bool> {
        match self {
            Self::Empty => Some(false),
            Self::Full => Some(true),
            Self::Mixed(_) => None,
        }
    }

    fn filled(present: bool) -> Self {
        if present { Self::Full } else { Self::Empty }
    }
}

/// Cuts `range` at multiples of `unit`, giving each piece's unit and its range inside that unit.
fn pieces(range: Range<u64>, unit: u64) -> impl Iterator<Item = (usize, Range<u64>)> {
    let units = if range.is_empty() { 0..0 } else { range.start / unit..range.end.div_ceil(unit) };
    units.map(move |index| {
        let start = index * unit;
        (index as usize, range.start.saturating_sub(start)..(range.end - start).min(unit))
    })
}

fn bits(range: Range<u64>) -> u64 {
    (!0 >> (64 - (range.end - range.start))) << range.start
}

/// The chunk, word and bits of a range that lies in one word, as a single thread's access does.
#[inline]
fn in_one_word(range: &Range<u64>) -> Option<(usize, usize, u64)> {
    let (first, size) = (range.start % 64, range.end.checked_sub(range.start)?);
    (size > 0 && first + size <= 64)
        .then(|| ((range.start / CHUNK) as usize, (range.start % CHUNK / 64) as usize, bits(first..first + size)))
}

fn assigned(word: u64, bits: u64, present: bool) -> u64 {
    if present { word | bits } else { word & !bits }
}

impl ByteSet {
    fn chunk(&self, index: usize) -> &Chunk {
        self.chunks.get(index).unwrap_or(&Chunk::Empty)
    }

    /// A chunk, unless it already is all `present`.
    #[inline]
    fn chunk_to_change(&mut self, index: usize, present: bool) -> Option<&mut Chunk> {
        if self.chunk(index).uniform() == Some(present) {
            return None;
        }
        if index >= self.chunks.len() {
            self.chunks.resize(index + 1, Chunk::Empty);
        }
        Some(&mut self.chunks[index])
    }

    fn assign(&mut self, range: Range<u64>, present: bool) {
        for (index, part) in pieces(range, CHUNK) {
            match self.chunk_to_change(index, present) {
                None => {}
                Some(chunk) if part == (0..CHUNK) => *chunk = Chunk::filled(present),
                Some(chunk) => {
                    let words = chunk.words_mut();
                    for (word, part) in pieces(part, 64) {
                        words[word] = assigned(words[word], bits(part), present);
                    }
                }
            }
        }
    }

    #[inline]
    pub fn insert(&mut self, range: Range<u64>) {
        if let Some((chunk, word, bits)) = in_one_word(&range)
            && let Some(Chunk::Mixed(words)) = self.chunks.get_mut(chunk)
        {
            words[word] |= bits;
        } else {
            self.assign(range, true);
        }
    }

    pub fn remove(&mut self, range: Range<u64>) {
        self.assign(range, false);
    }

    /// The first offset in `range` that is in the set, or with `present` false, that is not.
    pub fn find(&self, range: Range<u64>, present: bool) -> Option<u64> {
        let flip = if present { 0 } else { !0 };
        pieces(range, CHUNK).find_map(|(index, part)| {
            let chunk = self.chunk(index);
            if chunk.uniform() == Some(!present) {
                return None;
            }
            pieces(part, 64).find_map(|(word, part)| {
                let hits = (chunk.words()[word] ^ flip) & bits(part);
                (hits != 0).then(|| index as u64 * CHUNK + word as u64 * 64 + u64::from(hits.trailing_zeros()))
            })
        })
    }

    #[inline]
    pub fn covers(&self, range: Range<u64>) -> bool {
        match in_one_word(&range) {
            Some((chunk, word, bits)) => self.chunk(chunk).words()[word] & bits == bits,
            None => self.find(range, false).is_none(),
        }
    }

    #[inline]
    pub fn touches(&self, range: Range<u64>) -> bool {
        match in_one_word(&range) {
            Some((chunk, word, bits)) => self.chunk(chunk).words()[word] & bits != 0,
            None => self.find(range, true).is_some(),
        }
    }

    fn everything(&self) -> Range<u64> {
        0..self.chunks.len() as u64 * CHUNK
    }

    pub fn first(&self) -> Option<u64> {
        self.find(self.held().next()?.0 as u64 * CHUNK..self.everything().end, true)
    }

    /// The range from the first offset to just past the last.
    pub fn extent(&self) -> Option<Range<u64>> {
        let last = |(index, chunk): (usize, &Chunk)| {
            let word = chunk.words().iter().rposition(|&word| word != 0)?;
            Some(index as u64 * CHUNK + word as u64 * 64 + u64::from(chunk.words()[word].ilog2()))
        };
        Some(self.first()?..self.held().rev().find_map(last)? + 1)
    }

    pub fn is_empty(&self) -> bool {
        self.first().is_none()
    }

    /// How many offsets of `range` are in the set.
    pub fn count(&self, range: Range<u64>) -> u64 {
        let in_chunk = |(index, part): (usize, Range<u64>)| match self.chunk(index) {
            Chunk::Empty => 0,
            Chunk::Full => part.end - part.start,
            Chunk::Mixed(words) => {
                pieces(part, 64).map(|(word, part)| u64::from((words[word] & bits(part)).count_ones())).sum()
            }
        };
        pieces(range, CHUNK).map(in_chunk).sum()
    }

    pub fn len(&self) -> u64 {
        let ones = |words: &[u64; WORDS]| words.iter().map(|word| u64::from(word.count_ones())).sum();
        self.held().map(|(_, chunk)| if let Chunk::Mixed(words) = chunk { ones(words) } else { CHUNK }).sum()
    }

    /// The maximal runs inside `range` that are in the set, or with `present` false, that are not.
    pub fn runs_in(&self, mut range: Range<u64>, present: bool) -> impl Iterator<Item = Range<u64>> {
        std::iter::from_fn(move || {
            let start = self.find(range.clone(), present)?;
            range.start = self.find(start..range.end, !present).unwrap_or(range.end);
            Some(start..range.start)
        })
    }

    /// The maximal runs of the set, in rising order.
    pub fn runs(&self) -> impl Iterator<Item = Range<u64>> {
        self.runs_in(self.everything(), true)
    }

    /// The chunks that are not plainly empty, with their numbers.
    fn held(&self) -> impl DoubleEndedIterator<Item = (usize, &Chunk)> {
        self.chunks.iter().enumerate().filter(|(_, chunk)| !matches!(chunk, Chunk::Empty))
    }

    /// Puts in, or takes out, all the offsets of `other`.
    fn assign_all(&mut self, other: &Self, present: bool) {
        for (index, theirs) in other.held() {
            let Some(mine) = self.chunk_to_change(index, present) else { continue };
            if let Chunk::Mixed(theirs) = theirs {
                let words = mine.words_mut();
                words.iter_mut().zip(&**theirs).for_each(|(word, &bits)| *word = assigned(*word, bits, present));
                if words != Chunk::filled(present).words() {
                    continue;
                }
            }
            *mine = Chunk::filled(present);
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

    /// Whether some offset of this set is in `other`, or with `present` false, is not.
    fn meets(&self, other: &Self, present: bool) -> bool {
        let flip = if present { 0 } else { !0 };
        self.held().any(|(index, mine)| {
            let theirs = other.chunk(index);
            theirs.uniform() != Some(!present)
                && mine.words().iter().zip(theirs.words()).any(|(a, b)| a & (b ^ flip) != 0)
        })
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
        prop::collection::vec((range(), any::<bool>()), 0..6).prop_map(|edits| {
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
        #![proptest_config(ProptestConfig { cases: 64, rng_seed: RngSeed::Fixed(1), ..ProptestConfig::default() })]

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
            let mut either = a;
            either.add(&b);
            prop_assert_eq!(members(&either), chosen(|a, b| a || b));
        }
    }
}
