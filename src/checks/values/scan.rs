//! Reads the elements of a buffer from the device, a piece at a time.

use std::ops::Range;

use super::elements::holds_number;
use crate::evidence::{Address, Buffer, ByteSet, Laboratory, Moment, NonFinite, Number, NumberType};
use crate::findings::Holdings;

/// The first piece is small, since most questions are settled by it.
const FIRST_PIECE: u64 = 1 << 10;
const LARGEST_PIECE: u64 = 1 << 20;
/// A buffer that is larger than all these windows together is summed up from them.
const WINDOWS: u64 = 16;
const WINDOW: u64 = 16 << 10;
/// How many of its first elements are shown.
const SHOWN: usize = 4;

/// Visits the runs of whole elements that start in `bytes`, with their offsets. Says whether it got to the end.
fn each_run(
    lab: &mut dyn Laboratory,
    (buffer, ty): (&Buffer, NumberType),
    bytes: &ByteSet,
    mut go_on: impl FnMut(u64, &[u8]) -> bool,
) -> bool {
    let (size, end) = (ty.size(), bytes.extent().map_or(0, |extent| extent.end));
    let (mut next, mut length, mut piece) = (0, FIRST_PIECE, Vec::new());
    while let Some(first) = bytes.find(next..end, true) {
        let start = first / size * size;
        next = (start + length).min(end.next_multiple_of(size)).min(buffer.size);
        piece.resize((next - start) as usize, 0);
        let mut visit = |run: Range<u64>, piece: &[u8]| {
            let [from, to] = [run.start, run.end].map(|offset| offset.next_multiple_of(size).min(next) - start);
            go_on(start + from, &piece[from as usize..to as usize])
        };
        if !lab.read(Address(buffer.base.0 + start), &mut piece, Moment::Now)
            || !bytes.runs_in(start..next, true).all(|run| visit(run, &piece))
        {
            return false;
        }
        length = (length * 32).min(LARGEST_PIECE);
    }
    true
}

/// The bytes of each element of a run, with its offset.
fn elements(ty: NumberType, offset: u64, run: &[u8]) -> impl Iterator<Item = (u64, &[u8])> {
    (offset..).step_by(ty.size() as usize).zip(run.chunks_exact(ty.size() as usize))
}

/// The element at an offset.
pub(super) fn element(lab: &mut dyn Laboratory, buffer: &Buffer, ty: NumberType, offset: u64) -> Option<Number> {
    let mut bytes = vec![0; ty.size().min(buffer.size.checked_sub(offset)?) as usize];
    lab.read(Address(buffer.base.0 + offset), &mut bytes, Moment::Now).then(|| ty.read(&bytes))
}

pub(super) fn is_all_zero(lab: &mut dyn Laboratory, buffer: &Buffer, ty: NumberType, bytes: &ByteSet) -> bool {
    each_run(lab, (buffer, ty), bytes, |offset, run| {
        run.iter().fold(0, |all, byte| all | byte) == 0
            || elements(ty, offset, run).all(|each| ty.read(each.1).is_zero())
    })
}

/// The elements that hold one infinity or NaN, bit for bit.
pub(super) struct Occurrences {
    pub value: Number,
    pub count: u64,
    /// The offsets of the first and the last.
    pub ends: [u64; 2],
}

/// NaNs come first.
pub(super) fn non_finite(
    lab: &mut dyn Laboratory,
    buffer: &Buffer,
    ty: NumberType,
    bytes: &ByteSet,
) -> Vec<Occurrences> {
    /// Any further NaNs are counted with the last.
    const MOST_PATTERNS: usize = 6;
    let mut found = Vec::<Occurrences>::new();
    // Most numbers are told from these by their last byte alone, which holds the top of the exponent.
    let exponent = ty.exponent_mask().map_or(u8::MAX, |mask| (mask >> (8 * (ty.size() - 1))) as u8);
    each_run(lab, (buffer, ty), bytes, |offset, run| {
        let large = elements(ty, offset, run).filter(|(_, bytes)| bytes[bytes.len() - 1] & exponent == exponent);
        let large = large.filter(|&(offset, _)| holds_number(buffer, ty, offset));
        for (offset, value) in
            large.map(|(at, bytes)| (at, ty.read(bytes))).filter(|each| each.1.non_finite().is_some())
        {
            let is_full = found.len() >= MOST_PATTERNS;
            let is_alike = |known: &Occurrences| is_full && known.value.non_finite() == value.non_finite();
            match (found.iter().position(|known| known.value == value), found.iter().rposition(is_alike)) {
                (Some(index), _) | (_, Some(index)) => {
                    found[index].count += 1;
                    found[index].ends[1] = offset;
                }
                _ => found.push(Occurrences { value, count: 1, ends: [offset; 2] }),
            }
        }
        true
    });
    found.sort_by_key(|each| each.value.non_finite() != Some(NonFinite::NaN));
    found
}

/// What a buffer holds, for the account.
pub(super) fn holdings(lab: &mut dyn Laboratory, buffer: &Buffer, ty: NumberType) -> Option<Holdings> {
    let sampled = buffer.size > WINDOWS * WINDOW;
    let window = |index: u64| {
        let start = (buffer.size - WINDOW) / (WINDOWS - 1) * index / ty.size() * ty.size();
        start..start + WINDOW
    };
    let bytes = if sampled { (0..WINDOWS).map(window).collect() } else { (0..buffer.size).into() };
    let mut holdings = Holdings { sampled, ..Holdings::default() };
    let is_read = each_run(lab, (buffer, ty), &bytes, |offset, run| {
        for value in
            elements(ty, offset, run).filter(|each| holds_number(buffer, ty, each.0)).map(|(_, bytes)| ty.read(bytes))
        {
            holdings.first.extend((holdings.first.len() < SHOWN).then(|| value.to_string()));
            holdings.examined += 1;
            holdings.zero += u64::from(value.is_zero());
            holdings.nan += u64::from(value.non_finite() == Some(NonFinite::NaN));
            holdings.infinite += u64::from(value.non_finite() == Some(NonFinite::Infinity));
        }
        true
    });
    is_read.then_some(holdings)
}
