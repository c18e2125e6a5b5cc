//! What memory held before the running launch changed it.

use std::ops::Range;

use rustc_hash::FxHashMap;

/// The bytes that are saved together.
const PAGE: usize = 4096;

/// The old contents of each page that has been written, by the region's base and the page's number in it.
#[derive(Debug, Default)]
pub struct UndoLog {
    pages: FxHashMap<(u64, usize), Box<[u8]>>,
    latest: Option<(u64, usize)>,
    /// Whether anything is saved at all.
    pub is_on: bool,
}

impl UndoLog {
    /// Forgets the last launch.
    pub fn start(&mut self, is_on: bool) {
        self.pages.clear();
        (self.latest, self.is_on) = (None, is_on);
    }

    /// To be called before a write at `offset` in the region at `base`, which holds `region`.
    #[inline]
    fn save(&mut self, base: u64, region: &[u8], offset: usize) {
        let page = (base, offset / PAGE);
        if self.latest.replace(page) != Some(page) {
            let rest = &region[page.1 * PAGE..];
            self.pages.entry(page).or_insert_with(|| rest[..rest.len().min(PAGE)].into());
        }
    }

    /// The same before a write of all these offsets.
    #[inline]
    pub fn save_all(&mut self, base: u64, region: &[u8], offsets: Range<usize>) {
        (offsets.start / PAGE..offsets.end.div_ceil(PAGE)).for_each(|page| self.save(base, region, page * PAGE));
    }

    /// Changes a copy of the region's bytes from `offset` on to what they were.
    pub fn undo(&self, base: u64, offset: usize, copy: &mut [u8]) {
        let end = offset + copy.len();
        for page in offset / PAGE..end.div_ceil(PAGE) {
            let Some(old) = self.pages.get(&(base, page)) else { continue };
            let (from, to) = (offset.max(page * PAGE), end.min((page + 1) * PAGE));
            copy[from - offset..to - offset].copy_from_slice(&old[from % PAGE..][..to - from]);
        }
    }

    /// Gives up each page's address and old contents.
    pub fn take_all(&mut self) -> impl Iterator<Item = (u64, Box<[u8]>)> + use<> {
        self.latest = None;
        std::mem::take(&mut self.pages).into_iter().map(|((base, page), old)| (base + (page * PAGE) as u64, old))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_page_is_saved_before_its_first_write_only() {
        let (mut log, mut region) = (UndoLog::default(), vec![1; 2 * PAGE + 8]);
        for offset in [PAGE - 1, 2 * PAGE + 7, PAGE - 2] {
            log.save(0, &region, offset);
            region[offset] = 2;
        }
        let mut copy = region[9..].to_vec();
        log.undo(0, 9, &mut copy);
        assert!(copy.iter().all(|&byte| byte == 1));
    }
}
