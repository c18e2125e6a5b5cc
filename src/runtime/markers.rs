//! Tells which bytes of new pinned or managed memory the host has left unwritten.
//!
//! Host code writes that memory unseen. So it is filled with markers when it is allocated. Just before
//! a call that can use it, the markers that are left become the zeros that would have been there.

use std::ops::Range;

use crate::evidence::{Buffer, ByteSet};

/// The words that are compared or filled together.
const PIECE: usize = 256;
/// They alternate, so that no array of one value looks like them. As floats they print as zero.
const MARKERS: Pattern = [[0x005a_c3e7, 0x0063_b1d9]; PIECE];
const ZEROS: Pattern = [[0; 2]; PIECE];
/// The bytes that are marked at each end of a buffer.
const MARKED: u64 = 8 << 20;

type Pattern = [[u32; 2]; PIECE];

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

/// The indices of the words in `bytes`, a piece at a time.
fn pieces(bytes: &ByteSet) -> impl Iterator<Item = Range<usize>> {
    let runs = bytes.runs().map(|run| run.start as usize / 4..run.end as usize / 4);
    runs.flat_map(|run| run.clone().step_by(PIECE).map(move |start| start..run.end.min(start + PIECE)))
}

/// What a pattern has for the words of a piece.
fn part<'a>(pattern: &'a Pattern, piece: &Range<usize>) -> &'a [u32] {
    &pattern.as_flattened()[piece.start % 2..][..piece.len()]
}

/// # Safety
/// As for [`words`].
pub(super) unsafe fn mark(buffer: &Buffer) {
    // SAFETY: passed on from the caller.
    let words = unsafe { words(buffer) };
    pieces(&ends(buffer)).for_each(|piece| words[piece.clone()].copy_from_slice(part(&MARKERS, &piece)));
}

/// Puts back the markers that were cleared from `bytes`, unless another of the host's threads is filling those.
///
/// # Safety
/// As for [`words`].
pub(super) unsafe fn restore(buffer: &Buffer, bytes: &ByteSet) -> bool {
    // SAFETY: passed on from the caller.
    let words = unsafe { words(buffer) };
    let is_untouched = pieces(bytes).all(|piece| words[piece.clone()] == *part(&ZEROS, &piece));
    if is_untouched {
        replace(words, bytes, &ZEROS, &MARKERS);
    }
    is_untouched
}

/// Leaves alone any piece that has changed since it was looked at.
fn replace(words: &mut [u32], bytes: &ByteSet, old: &Pattern, new: &Pattern) {
    for piece in pieces(bytes) {
        if words[piece.clone()] == *part(old, &piece) {
            words[piece.clone()].copy_from_slice(part(new, &piece));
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
    for piece in pieces(&ends(buffer)) {
        let (held, markers, start) = (&words[piece.clone()], part(&MARKERS, &piece), piece.start as u64 * 4);
        let are_left = held.iter().zip(markers).map(|(word, marker)| word == marker);
        if held == markers {
            left.insert(start..piece.end as u64 * 4);
        } else if are_left.clone().map(u32::from).sum::<u32>() > 0 {
            (start..)
                .step_by(4)
                .zip(are_left)
                .filter(|it| it.1)
                .for_each(|(offset, _)| left.insert(offset..offset + 4));
        }
    }
    // One alone may be data that happens to look like a marker.
    if left.len() == 4 && !left.touches(buffer.size / 4 * 4 - 4..buffer.size) {
        return ByteSet::default();
    }
    replace(words, &left, &MARKERS, &ZEROS);
    left
}
