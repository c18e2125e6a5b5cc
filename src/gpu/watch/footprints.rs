//! Reads a launch's footprints from what the sweep says of each page of cells.

use std::ops::Range;

use super::map::Shadow;
use crate::evidence::{ByteSet, Footprint, Footprints, Piece, Word, each_lane};
use crate::gpu::layout::{MixedRow, PAGE, PLANES, ROW};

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
        for (plane, bits) in row.planes.into_iter().enumerate() {
            let before = bits << 1 | self.footprint >> plane & 1;
            each_lane(bits ^ before).for_each(|cell| self.flip(plane, first + cell as u64));
        }
    }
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
