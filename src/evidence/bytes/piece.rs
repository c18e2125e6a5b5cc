//! The bytes of one access, as a range or as words of bits, so that a rule about sets is written once for both.

use std::ops::Range;

use super::ByteSet;
use super::chunk::{CHUNK, Chunk, assigned, words_of};

/// Some of the 64 offsets from `64 * index` on, with a bit for each.
#[derive(Clone, Copy, Debug, Default)]
pub struct Word {
    pub index: u64,
    pub bits: u64,
}

impl Word {
    /// `None` unless the range lies within one word.
    pub fn of(range: &Range<u64>) -> Option<Self> {
        let mut words = words_of(range.clone());
        let (_, bits) = words.next()?;
        words.next().is_none().then_some(Self { index: range.start / 64, bits })
    }
}

/// A few offsets.
pub trait Piece {
    fn add_to(&self, set: &mut ByteSet);
    fn remove_from(&self, set: &mut ByteSet);
    /// Adds those that are not in `other`.
    fn add_unless_in(&self, other: &ByteSet, set: &mut ByteSet);
}

impl Piece for Range<u64> {
    #[inline(always)]
    fn add_to(&self, set: &mut ByteSet) {
        set.insert(self.clone());
    }

    #[inline(always)]
    fn remove_from(&self, set: &mut ByteSet) {
        set.remove(self.clone());
    }

    #[inline(always)]
    fn add_unless_in(&self, other: &ByteSet, set: &mut ByteSet) {
        if !other.touches(self.clone()) {
            set.insert(self.clone());
        } else if !other.covers(self.clone()) {
            other.runs_in(self.clone(), false).for_each(|run| set.insert(run));
        }
    }
}

/// Far quicker than a range for each of many small elements.
impl Piece for [Word] {
    fn add_to(&self, set: &mut ByteSet) {
        self.iter().for_each(|&word| set.assign_word(word, true));
    }

    fn remove_from(&self, set: &mut ByteSet) {
        self.iter().for_each(|&word| set.assign_word(word, false));
    }

    fn add_unless_in(&self, other: &ByteSet, set: &mut ByteSet) {
        self.iter().for_each(|&word| set.assign_word(Word { bits: word.bits & !other.bits(word.index), ..word }, true));
    }
}

/// The chunk of a word, and the word's number in it.
#[inline(always)]
fn place(index: u64) -> (usize, usize) {
    ((index / (CHUNK / 64)) as usize, (index % (CHUNK / 64)) as usize)
}

impl ByteSet {
    pub fn covers_words(&self, words: &[Word]) -> bool {
        words.iter().all(|word| word.bits & !self.bits(word.index) == 0)
    }

    #[inline(always)]
    fn bits(&self, index: u64) -> u64 {
        let (chunk, word) = place(index);
        self.chunk(chunk).bits(word)
    }

    #[inline(always)]
    fn assign_word(&mut self, Word { index, bits }: Word, present: bool) {
        let (chunk, word) = place(index);
        if let Some(Chunk::Mixed(words)) = self.chunks.get_mut(chunk) {
            words[word] = assigned(words[word], bits, present);
            return;
        }
        let mut changes = bits & if present { !self.bits(index) } else { self.bits(index) };
        while changes != 0 {
            let start = changes.trailing_zeros();
            let end = start + (changes >> start).trailing_ones();
            self.assign(index * 64 + u64::from(start)..index * 64 + u64::from(end), present);
            changes &= u64::MAX.unbounded_shl(end);
        }
    }
}
