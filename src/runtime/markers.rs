//! Tells which bytes of new pinned or managed memory the host has left unwritten.
//!
//! Host code writes that memory unseen. So it is filled with markers when it is allocated. Just before
//! a call that can use it, the markers that are left become the zeros that would have been there.

use std::ops::Range;

use crate::evidence::{Buffer, ByteSet};

/// They alternate, so that no array of one value looks like them. As floats they print as zero.
const MARKERS: [u32; 2] = [0x005a_c3e7, 0x0063_b1d9];
/// The bytes that are marked at each end of a buffer.
const MARKED: u64 = 8 << 20;

/// The bytes of a new buffer that get markers.
pub(super) fn ends(buffer: &Buffer) -> ByteSet {
    let size = buffer.size / 4 * 4;
    [0..size.min(MARKED), size.saturating_sub(MARKED)..size].into_iter().collect()
}

/// # Safety
/// The buffer must be live memory that CUDA allocated for the host, and not in use.
unsafe fn words<'a>(buffer: &Buffer) -> &'a mut [u32] {
    // SAFETY: passed on from the caller. CUDA aligns what it allocates.
    unsafe { std::slice::from_raw_parts_mut(buffer.base.0 as *mut u32, buffer.size as usize / 4) }
}

fn indices(bytes: Range<u64>) -> Range<usize> {
    bytes.start as usize / 4..bytes.end as usize / 4
}

/// # Safety
/// As for [`words`].
pub(super) unsafe fn mark(buffer: &Buffer) {
    // SAFETY: passed on from the caller.
    let words = unsafe { words(buffer) };
    ends(buffer).runs().flat_map(indices).for_each(|index| words[index] = MARKERS[index % 2]);
}

/// Puts back the markers that were cleared from `bytes`, unless another of the host's threads is filling those.
///
/// # Safety
/// As for [`words`].
pub(super) unsafe fn restore(buffer: &Buffer, bytes: &ByteSet) -> bool {
    // SAFETY: passed on from the caller.
    let words = unsafe { words(buffer) };
    let is_untouched = bytes.runs().all(|run| words[indices(run)].iter().all(|&word| word == 0));
    if is_untouched {
        replace(words, bytes, [0; 2], MARKERS);
    }
    is_untouched
}

/// Leaves alone any word that has changed since it was looked at.
fn replace(words: &mut [u32], bytes: &ByteSet, old: [u32; 2], new: [u32; 2]) {
    for index in bytes.runs().flat_map(indices) {
        if words[index] == old[index % 2] {
            words[index] = new[index % 2];
        }
    }
}

/// Clears the markers that are left, and returns their bytes.
///
/// # Safety
/// As for [`words`].
pub(super) unsafe fn clear(buffer: &Buffer) -> ByteSet {
    // SAFETY: passed on from the caller.
    let (words, mut left) = (unsafe { words(buffer) }, ByteSet::default());
    for Range { mut start, end } in ends(buffer).runs().map(indices) {
        let next = |from, marked| (from..end).find(|&index| (words[index] == MARKERS[index % 2]) == marked);
        while let Some(first) = next(start, true) {
            start = next(first, false).unwrap_or(end);
            left.insert(first as u64 * 4..start as u64 * 4);
        }
    }
    // One alone may be data that happens to look like a marker.
    if left.len() == 4 && !left.touches(buffer.size / 4 * 4 - 4..buffer.size) {
        return ByteSet::default();
    }
    replace(words, &left, MARKERS, [0; 2]);
    left
}
