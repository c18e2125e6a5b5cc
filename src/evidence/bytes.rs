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

impl ByteSet {
    fn chunk(&self, index: usize) -> &Chunk {
        self.chunks.get(index).unwrap_or(&Chunk::Empty)
    }

    fn assign(&mut self, range: Range<u64>, present: bool) {
        for (index, part) in pieces(range, CHUNK) {
            if self.chunk(index).uniform() == Some(present) {
                continue;
            }
            if index >= self.chunks.len() {
                self.chunks.resize(index + 1, Chunk::Empty);
            }
            if part == (0..CHUNK) {
                self.chunks[index] = Chunk::filled(present);
                continue;
            }
            let words = self.chunks[index].words_mut();
            for (word, part) in pieces(part, 64) {
                words[word] = if present { words[word] | bits(part) } else { words[word] & !bits(part) };
            }
        }
    }

    pub fn insert(&mut self, range: Range<u64>) {
        self.assign(range, true);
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

    pub fn covers(&self, range: Range<u64>) -> bool {
        self.find(range, false).is_none()
    }

    pub fn touches(&self, range: Range<u64>) -> bool {
        self.find(range, true).is_some()
    }

    fn everything(&self) -> Range<u64> {
        0..self.chunks.len() as u64 * CHUNK
    }

    pub fn first(&self) -> Option<u64> {
        self.find(self.everything(), true)
    }

    /// The range from the first offset to just past the last.
    pub fn extent(&self) -> Option<Range<u64>> {
        let last = |(index, chunk): (usize, &Chunk)| {
            let word = chunk.words().iter().rposition(|&word| word != 0)?;
            Some(index as u64 * CHUNK + word as u64 * 64 + u64::from(chunk.words()[word].ilog2()))
        };
        let mut held = self.chunks.iter().enumerate().rev().filter(|(_, chunk)| chunk.uniform() != Some(false));
        Some(self.first()?..held.find_map(last)? + 1)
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
        self.count(self.everything())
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

    /// Applies a bitwise `rule` that maps two absent bytes to an absent one.
    fn combine(&mut self, other: &Self, rule: impl Fn(u64, u64) -> u64) {
        if self.chunks.len() < other.chunks.len() {
            self.chunks.resize(other.chunks.len(), Chunk::Empty);
        }
        for (index, mine) in self.chunks.iter_mut().enumerate() {
            let theirs = other.chunk(index);
            let word = theirs.words()[0];
            match (mine.uniform(), theirs.uniform()) {
                (Some(_), Some(_)) => *mine = Chunk::filled(rule(mine.words()[0], word) != 0),
                (None, Some(_)) if rule(0, word) == 0 && rule(!0, word) == !0 => {}
                _ => {
                    let words = mine.words_mut();
                    words.iter_mut().zip(theirs.words()).for_each(|(a, &b)| *a = rule(*a, b));
                    if let first @ (0 | u64::MAX) = words[0]
                        && words.iter().all(|&word| word == first)
                    {
                        *mine = Chunk::filled(first != 0);
                    }
                }
            }
        }
    }

    pub fn add(&mut self, other: &Self) {
        self.combine(other, |a, b| a | b);
    }

    pub fn subtract(&mut self, other: &Self) {
        self.combine(other, |a, b| a & !b);
    }

    pub fn without(&self, other: &Self) -> Self {
        let mut rest = self.clone();
        rest.subtract(other);
        rest
    }

    pub fn intersection(&self, other: &Self) -> Self {
        let mut both = self.clone();
        both.combine(other, |a, b| a & b);
        both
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
                set.assign(range, present);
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
            prop_assert_eq!(members(&a.intersection(&b)), chosen(|a, b| a && b));
            prop_assert_eq!(members(&a.without(&b)), chosen(|a, b| a && !b));
            let mut either = a;
            either.add(&b);
            prop_assert_eq!(members(&either), chosen(|a, b| a || b));
        }
    }
}
