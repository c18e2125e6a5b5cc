//! Tells which bytes of new pinned or managed memory the host has left unwritten.
//!
//! Host code writes that memory unseen. So it is filled with markers when it is allocated. Just before
//! the first call that can use it, the markers that are left become the zeros that would have been there.

use std::ops::Range;

use crate::evidence::{Buffer, ByteSet};

/// They alternate, so that no array of one value looks like them. As floats they print as zero.
const MARKERS: [u32; 2] = [0x005a_c3e7, 0x0063_b1d9];
/// The words that are marked at each end of a buffer.
const MARKED: usize = 1 << 18;

/// # Safety
/// The buffer must be live memory that CUDA allocated for the host, and not in use.
unsafe fn marked_words<'a>(buffer: &Buffer) -> (&'a mut [u32], [Range<usize>; 2]) {
    let count = buffer.size as usize / 4;
    // SAFETY: passed on from the caller. CUDA aligns what it allocates.
    let words = unsafe { std::slice::from_raw_parts_mut(buffer.base.0 as *mut u32, count) };
    (words, [0..count.min(MARKED), count.saturating_sub(MARKED).max(MARKED)..count])
}

/// # Safety
/// As for [`marked_words`].
pub(super) unsafe fn mark(buffer: &Buffer) {
    // SAFETY: passed on from the caller.
    let (words, ends) = unsafe { marked_words(buffer) };
    ends.into_iter().flatten().for_each(|index| words[index] = MARKERS[index % 2]);
}

/// Clears the markers that are left, and returns their bytes.
///
/// # Safety
/// As for [`marked_words`].
pub(super) unsafe fn clear(buffer: &Buffer) -> ByteSet {
    // SAFETY: passed on from the caller.
    let (words, ends) = unsafe { marked_words(buffer) };
    let left: Vec<_> = ends.iter().cloned().flatten().filter(|&index| words[index] == MARKERS[index % 2]).collect();
    // One alone may be data that happens to look like a marker.
    if matches!(left[..], [only] if only + 1 < words.len()) {
        return ByteSet::default();
    }
    left.iter().for_each(|&index| words[index] = 0);
    left.chunk_by(|a, b| a + 1 == *b).map(|run| run[0] as u64 * 4..(run[0] + run.len()) as u64 * 4).collect()
}
