//! Reads the elements of a buffer from the device, a piece at a time.

use std::ops::ControlFlow;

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

/// Visits the elements that start in `bytes`, with their offsets. Says whether it got to the end.
fn each_element(
    lab: &mut dyn Laboratory,
    (buffer, ty): (&Buffer, NumberType),
    bytes: &ByteSet,
    mut visit: impl FnMut(u64, Number) -> ControlFlow<()>,
) -> bool {
    let (size, end) = (ty.size(), bytes.extent().map_or(0, |extent| extent.end));
    let (mut next, mut length, mut piece) = (0, FIRST_PIECE, Vec::new());
    while let Some(first) = bytes.find(next..end, true) {
        let start = first / size * size;
        next = (start + length).min(buffer.size);
        let last = bytes.runs_in(start..next, true).last().map_or(next, |run| run.end.next_multiple_of(size).min(next));
        piece.resize((last - start) as usize, 0);
        if !lab.read(Address(buffer.base.0 + start), &mut piece, Moment::Now) {
            return false;
        }
        for run in bytes.runs_in(start..next, true) {
            for offset in (run.start.next_multiple_of(size)..run.end).step_by(size as usize) {
                if visit(offset, ty.read(&piece[(offset - start) as usize..])).is_break() {
                    return false;
                }
            }
        }
        length = (length * 32).min(LARGEST_PIECE);
    }
    true
}

/// The element at an offset.
pub(super) fn element(lab: &mut dyn Laboratory, buffer: &Buffer, ty: NumberType, offset: u64) -> Option<Number> {
    let mut bytes = vec![0; ty.size().min(buffer.size.checked_sub(offset)?) as usize];
    lab.read(Address(buffer.base.0 + offset), &mut bytes, Moment::Now).then(|| ty.read(&bytes))
}

pub(super) fn is_all_zero(lab: &mut dyn Laboratory, buffer: &Buffer, ty: NumberType, bytes: &ByteSet) -> bool {
    let go_on = |_, value: Number| if value.is_zero() { ControlFlow::Continue(()) } else { ControlFlow::Break(()) };
    each_element(lab, (buffer, ty), bytes, go_on)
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
    let (mut found, exponent) = (Vec::<Occurrences>::new(), ty.exponent_mask().unwrap_or(u64::MAX));
    each_element(lab, (buffer, ty), bytes, |offset, value| {
        if value.bits & exponent == exponent {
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
        ControlFlow::Continue(())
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
    let is_read = each_element(lab, (buffer, ty), &bytes, |offset, value| {
        if buffer.pitch.is_none_or(|(width, pitch)| offset % pitch < width) {
            holdings.first.extend((holdings.first.len() < SHOWN).then(|| value.to_string()));
            holdings.examined += 1;
            holdings.zero += u64::from(value.is_zero());
            holdings.nan += u64::from(value.non_finite() == Some(NonFinite::NaN));
            holdings.infinite += u64::from(value.non_finite() == Some(NonFinite::Infinity));
        }
        ControlFlow::Continue(())
    });
    is_read.then_some(holdings)
}
