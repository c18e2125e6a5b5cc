//! The part of a set that lies in [`CHUNK`] offsets, which it counts from its own start.

use std::ops::Range;

const WORDS: usize = 256;
pub const CHUNK: u64 = WORDS as u64 * 64;
/// With more runs than this, bits are quicker.
const FEW: usize = 32;

#[derive(Clone, Debug)]
pub enum Chunk {
    /// Its only run, or `0..0`.
    Run(Range<u16>),
    /// Two to [`FEW`] runs, which were put in in rising order, as those of a table's column are.
    Few(Vec<Range<u16>>),
    Mixed(Box<[u64; WORDS]>),
}

#[inline(always)]
fn wide(run: &Range<u16>) -> Range<u64> {
    run.start.into()..run.end.into()
}

fn narrow(part: Range<u64>) -> Range<u16> {
    part.start as u16..part.end as u16
}

impl Chunk {
    pub const EMPTY: Self = Self::Run(0..0);

    fn run(range: Range<u64>) -> Self {
        if range.is_empty() { Self::EMPTY } else { Self::Run(narrow(range)) }
    }

    /// Its runs if it lists them, and otherwise its bits.
    #[inline(always)]
    fn listed(&self) -> Result<&[Range<u16>], &[u64; WORDS]> {
        match self {
            Self::Run(run) if run.is_empty() => Ok(&[]),
            Self::Run(run) => Ok(std::slice::from_ref(run)),
            Self::Few(runs) => Ok(runs),
            Self::Mixed(words) => Err(words),
        }
    }

    fn words_mut(&mut self) -> &mut [u64; WORDS] {
        if let Ok(runs) = self.listed() {
            let mut words = Box::new([0; WORDS]);
            runs.iter().for_each(|run| assign_bits(&mut words, wide(run), true));
            *self = Self::Mixed(words);
        }
        match self {
            Self::Mixed(words) => words,
            _ => unreachable!("made mixed above"),
        }
    }

    /// Whether it is plainly all `present`.
    #[inline]
    pub fn is_all(&self, present: bool) -> bool {
        matches!(self, Self::Run(run) if wide(run) == (0..if present { CHUNK } else { 0 }))
    }

    /// `part` is not empty.
    pub fn assign(&mut self, part: Range<u64>, present: bool) {
        if part == (0..CHUNK) {
            *self = if present { Self::run(part) } else { Self::EMPTY };
            return;
        }
        match self {
            Self::Run(only) => {
                let Range { start, end } = wide(only);
                *self = match present {
                    true if start == end => Self::run(part),
                    true if end < part.start => Self::Few(vec![only.clone(), narrow(part)]),
                    true if start <= part.end => Self::run(start.min(part.start)..end.max(part.end)),
                    false if part.start <= start => Self::run(start.max(part.end)..end),
                    false if end <= part.end => Self::run(start..end.min(part.start)),
                    _ => return assign_bits(self.words_mut(), part, present),
                };
            }
            Self::Few(runs) if present && runs.len() < FEW && wide(&runs[runs.len() - 1]).start <= part.start => {
                match runs.last_mut().filter(|last| part.start <= last.end.into()) {
                    Some(last) => last.end = last.end.max(part.end as u16),
                    None => runs.push(narrow(part)),
                }
            }
            _ => assign_bits(self.words_mut(), part, present),
        }
    }

    /// Puts in, or takes out, all the offsets of `other`.
    pub fn assign_all(&mut self, other: &Self, present: bool) {
        match (self.listed(), other.listed()) {
            (Ok(mut mine), Ok(mut theirs)) if present => {
                let mut both = Self::EMPTY;
                while let Some(first) = match (mine.first(), theirs.first()) {
                    (Some(my), Some(their)) if their.start < my.start => theirs.split_off_first(),
                    _ => mine.split_off_first().or_else(|| theirs.split_off_first()),
                } {
                    both.assign(wide(first), true);
                }
                *self = both;
            }
            (Ok(mine), Ok(_)) => {
                let mut rest = Self::EMPTY;
                let find = |part, present| other.find(part, present);
                mine.iter().flat_map(|run| runs(find, wide(run), false)).for_each(|gap| rest.assign(gap, true));
                *self = rest;
            }
            (Err(_), Ok(theirs)) => theirs.iter().for_each(|run| self.assign(wide(run), present)),
            (_, Err(theirs)) => {
                let words = self.words_mut().iter_mut().zip(theirs);
                words.for_each(|(word, &bits)| *word = assigned(*word, bits, present));
            }
        }
        self.compact();
    }

    #[inline]
    pub fn find(&self, part: Range<u64>, present: bool) -> Option<u64> {
        let by_run = |run: Range<u64>| match present {
            true => Some(part.start.max(run.start)).filter(|&at| at < run.end),
            false => Some(if run.contains(&part.start) { run.end } else { part.start }),
        };
        let found = match *self {
            _ if part.is_empty() => return None,
            Self::Run(ref run) => by_run(wide(run))?,
            Self::Few(ref runs) => {
                by_run(runs.get(runs.partition_point(|run| wide(run).end <= part.start)).map_or(0..0, wide))?
            }
            Self::Mixed(ref words) => {
                let (flip, mut word) = (if present { 0 } else { !0 }, part.start / 64);
                let mut hits = (words[word as usize] ^ flip) & !0 << (part.start % 64);
                while hits == 0 && (word + 1) * 64 < part.end {
                    word += 1;
                    hits = words[word as usize] ^ flip;
                }
                word * 64 + u64::from(hits.trailing_zeros())
            }
        };
        (found < part.end).then_some(found)
    }

    /// A bit for each of the 64 offsets from `64 * word` on.
    #[inline(always)]
    pub fn bits(&self, word: usize) -> u64 {
        let below = |offset: u16| !u64::MAX.unbounded_shl(u32::from(offset).saturating_sub(word as u32 * 64));
        match self.listed() {
            Ok(runs) => runs.iter().fold(0, |bits, run| bits | below(run.end) & !below(run.start)),
            Err(words) => words[word],
        }
    }

    pub fn last(&self) -> Option<u64> {
        match self.listed() {
            Ok(runs) => Some(wide(runs.last()?).end - 1),
            Err(words) => {
                let word = words.iter().rposition(|&word| word != 0)?;
                Some(word as u64 * 64 + u64::from(words[word].ilog2()))
            }
        }
    }

    pub fn count(&self, part: Range<u64>) -> u64 {
        let within = |run: Range<u64>| part.end.min(run.end).saturating_sub(part.start.max(run.start));
        match self.listed() {
            Ok(runs) => runs.iter().map(wide).map(within).sum(),
            Err(words) if part == (0..CHUNK) => words.iter().map(|word| u64::from(word.count_ones())).sum(),
            Err(words) => words_of(part).map(|(word, bits)| u64::from((words[word] & bits).count_ones())).sum(),
        }
    }

    /// Whether some offset of this chunk is in `other`, or with `present` false, is not.
    pub fn meets(&self, other: &Self, present: bool) -> bool {
        match (self.listed(), other.listed()) {
            (Ok(mine), _) => mine.iter().any(|run| other.find(wide(run), present).is_some()),
            (_, Ok(_)) => runs(|part, present| other.find(part, present), 0..CHUNK, present)
                .any(|part| self.find(part, true).is_some()),
            (Err(mine), Err(theirs)) => {
                let flip = if present { 0 } else { !0 };
                mine.iter().zip(theirs).any(|(a, b)| a & (b ^ flip) != 0)
            }
        }
    }

    /// Gives up its bits if they are one run.
    pub fn compact(&mut self) {
        if let Self::Mixed(_) = self {
            let start = self.find(0..CHUNK, true).unwrap_or(CHUNK);
            let end = self.find(start..CHUNK, false).unwrap_or(CHUNK);
            if self.find(end..CHUNK, true).is_none() {
                *self = Self::run(start..end);
            }
        }
    }
}

/// The maximal runs inside `range` that are `present`, or are not, by a function that finds the first such offset.
pub fn runs(
    find: impl Fn(Range<u64>, bool) -> Option<u64>,
    mut range: Range<u64>,
    present: bool,
) -> impl Iterator<Item = Range<u64>> {
    std::iter::from_fn(move || {
        let start = find(range.clone(), present)?;
        range.start = find(start..range.end, !present).unwrap_or(range.end);
        Some(start..range.start)
    })
}

/// The words that stand for a part of a chunk, each with the part's bits in it.
#[inline(always)]
pub fn words_of(mut part: Range<u64>) -> impl Iterator<Item = (usize, u64)> {
    std::iter::from_fn(move || {
        let start = (!part.is_empty()).then_some(part.start)?;
        part.start = part.end.min(start / 64 * 64 + 64);
        Some(((start / 64) as usize % WORDS, !0 >> (64 - (part.start - start)) << (start % 64)))
    })
}

#[inline(always)]
pub fn assign_bits(words: &mut [u64; WORDS], part: Range<u64>, present: bool) {
    words_of(part).for_each(|(word, bits)| words[word] = assigned(words[word], bits, present));
}

#[inline(always)]
pub fn assigned(word: u64, bits: u64, present: bool) -> u64 {
    if present { word | bits } else { word & !bits }
}
