//! Reads a launch's footprints from what the sweep says of each page of cells.

use std::ops::Range;

use super::map::Shadow;
use crate::evidence::{ByteSet, Footprint, Footprints, Piece, Word, each_lane};
use crate::gpu::layout::{MixedRow, PAGE, PLANES, ROW};

/// A row with more changes than this is quicker to read as bits than as runs.
const FEW_CHANGES: u32 = 3;

/// The sets of a footprint, in the order of a cell's bits.
fn planes(footprint: &mut Footprint) -> [&mut ByteSet; PLANES] {
    let Footprint { read, written, updated, consumed, unread, signalled } = footprint;
    [read, written, updated, consumed, unread, signalled]
}

/// Goes through a buffer's cells, and puts each run in its set when it ends.
struct RunReader<'a> {
    shadow: &'a Shadow,
    sets: [&'a mut ByteSet; PLANES],
    /// The footprint of the latest cell, and where the run of each of its bits began.
    footprint: u32,
    starts: [u64; PLANES],
    /// The short runs of each set, which it takes far quicker as words of bits.
    words: [Vec<Word>; PLANES],
}

impl RunReader<'_> {
    /// One bit of the footprint changes at this cell.
    fn flip(&mut self, plane: usize, cell: u64) {
        if self.footprint >> plane & 1 == 1 {
            let (run, words) = (self.shadow.bytes(self.starts[plane]..cell), &mut self.words[plane]);
            match (Word::of(&run), words.last_mut()) {
                (Some(word), Some(last)) if word.index == last.index => last.bits |= word.bits,
                (Some(word), _) => words.push(word),
                (None, _) => self.sets[plane].insert(run),
            }
        }
        self.footprint ^= 1 << plane;
        self.starts[plane] = cell;
    }

    /// The bits in which a page starts differently from the latest cell.
    fn changes(&self, summary: u8) -> u32 {
        (self.footprint ^ u32::from(summary)) % (1 << PLANES)
    }

    fn start_page(&mut self, page: u64, summary: u8) {
        each_lane(self.changes(summary)).for_each(|plane| self.flip(plane, page * PAGE));
    }

    fn read_row(&mut self, row: &MixedRow) {
        let first = u64::from(row.index) * ROW - self.shadow.pages.start * PAGE;
        let (bytes, granule) = (self.shadow.bytes(first..first + ROW), self.shadow.granule());
        let is_regular = bytes.end - bytes.start == ROW << granule && bytes.start.is_multiple_of(ROW << granule);
        for (plane, bits) in row.planes.into_iter().enumerate() {
            let before = self.footprint >> plane & 1;
            let changes = bits ^ (bits << 1 | before);
            if changes.count_ones() <= FEW_CHANGES || !is_regular {
                each_lane(changes).for_each(|cell| self.flip(plane, first + cell as u64));
                continue;
            }
            if before == 1 {
                self.flip(plane, first);
            }
            self.words[plane].extend(words_of_row(bits, bytes.start, granule));
            if bits >> (ROW - 1) == 1 {
                self.flip(plane, first + ROW);
            }
        }
    }
}

/// The bytes of the cells in a row that have their `bits` set. It starts at a multiple of its size.
fn words_of_row(bits: u32, start: u64, granule: u32) -> impl Iterator<Item = Word> {
    // Makes two of each of the low 32 bits.
    let doubled = |bits: u64, _| {
        let spread = |bits: u64, step: u32| (bits | bits << step) & (u64::MAX / ((1 << step) + 1));
        [16, 8, 4, 2, 1].into_iter().fold(bits & u64::from(u32::MAX), spread) * 3
    };
    (0..ROW).step_by(64 >> granule).map(move |cell| {
        let offset = start + (cell << granule);
        Word { index: offset / 64, bits: (0..granule).fold(u64::from(bits >> cell), doubled) << (offset % 64) }
    })
}

/// The `mixed` rows of each page stand together and in order.
pub fn read(shadows: &[Shadow], summaries: &[u8], mixed: &[MixedRow]) -> Footprints {
    let page_of = |row: &MixedRow| u64::from(row.index) * ROW / PAGE;
    let mut by_page: Vec<_> = mixed.chunk_by(|a, b| page_of(a) == page_of(b)).collect();
    by_page.sort_unstable_by_key(|rows| rows[0].index);
    let (mut footprints, mut mixed) = (Footprints::new(), by_page.into_iter().flatten().peekable());
    for shadow in shadows {
        let Range { start, end } = shadow.pages;
        let summaries = &summaries[start as usize..end as usize];
        if summaries.iter().all(|&summary| summary == 0) {
            continue;
        }
        let sets = planes(footprints.entry(shadow.buffer).or_default());
        let mut reader = RunReader { shadow, sets, footprint: 0, starts: [0; PLANES], words: Default::default() };
        let (page_of, mut page) = (|row: &&MixedRow| (page_of(row) - start) as usize, 0);
        while let Some(&summary) = summaries.get(page) {
            reader.start_page(page as u64, summary);
            while let Some(row) = mixed.next_if(|row| page_of(row) == page) {
                reader.read_row(row);
            }
            let plain = &summaries[page + 1..mixed.peek().map_or(usize::MAX, page_of).min(summaries.len())];
            page += 1 + plain.iter().take_while(|&&summary| reader.changes(summary) == 0).count();
        }
        reader.start_page(end - start, 0);
        reader.words.iter().zip(reader.sets).for_each(|(words, set)| words.add_to(set));
    }
    footprints
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;
    use proptest::test_runner::RngSeed;

    use super::*;

    proptest! {
        #![proptest_config(ProptestConfig { rng_seed: RngSeed::Fixed(1), ..ProptestConfig::default() })]

        #[test]
        fn a_row_has_the_bytes_of_its_cells(bits in any::<u32>(), row in 0..5_u64, granule in 0..6_u32) {
            let (mut set, first) = (ByteSet::default(), row * ROW);
            words_of_row(bits, first << granule, granule).collect::<Vec<_>>().add_to(&mut set);
            let cells = each_lane(bits).map(|cell| first + cell as u64);
            let bytes: Vec<_> = cells.flat_map(|cell| cell << granule..(cell + 1) << granule).collect();
            prop_assert_eq!(set.runs().flatten().collect::<Vec<_>>(), bytes);
        }
    }
}
