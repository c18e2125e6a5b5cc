//! Writes accesses into the trace.

use multiversion::multiversion;

use super::address::{Part, WarpInstruction};
use super::leaps;
use super::offsets::{Form, Offsets};
use crate::evidence::{Lanes, Space, Step, Trace, WARP};
use crate::sim::code::{Access, Window};
use crate::sim::pattern::Pattern;
use crate::sim::registers::{Registers, Row, lanes_where};

/// Records a part, unless it is of no interest, and says how the trace has its addresses.
#[inline(always)]
pub fn record(
    current: &mut WarpInstruction,
    access: &Access,
    part: &Part,
    with_values: bool,
) -> Option<(Space, Lanes)> {
    current.site?;
    let space = match part.slice.window {
        Window::Global => Space::Global,
        Window::Shared => Space::Shared,
        Window::Local => Space::Local,
        Window::Arguments | Window::Generic => return None,
    };
    let (lanes, addresses) = match space {
        Space::Local if current.grid.experiment.is_none() => local_strays(current, access, part.lower)?,
        _ => {
            let addresses = describe(&mut current.block.trace, part.slice.upper, part.lower);
            let leaps = match access.pointer.filter(|_| current.grid.experiment.is_none()) {
                Some(pointer) => leaps::record(current, access, pointer, *part, (space, addresses)),
                None => 0,
            };
            let lanes = part.lower.lanes & !leaps;
            (lanes != 0).then_some((lanes, addresses))?
        }
    };
    let values = with_values.then(|| values(&mut current.block.trace, &current.warp.registers, access, lanes));
    current.block.record(current.site, current.warp.index, lanes, Step::Access { space, addresses, values });
    Some((space, addresses))
}

/// If some lanes miss the array that they mean, or else their stack: those, and each lane's offset there.
#[multiversion(targets("x86_64+avx2+fma+bmi1+bmi2+lzcnt+popcnt"), dispatcher = "direct")]
#[inline(never)]
fn local_strays(current: &mut WarpInstruction, access: &Access, addresses: Offsets) -> Option<(u32, Lanes)> {
    let (frames, start, length) = match &access.array {
        Some((frame, slot)) => (current.warp.registers.row(*frame), slot.start, slot.len()),
        None => (&const { Row::splat(0) }, 0, current.warp.stacks.stride()),
    };
    let lower = addresses.row();
    let offsets = Row::from_fn(|lane| lower[lane].wrapping_sub(frames[lane]).wrapping_sub(start));
    let room = (length as u32 + 1).saturating_sub(access.size);
    let strays = addresses.lanes & lanes_where(|lane| (offsets[lane] >= room) | (lower[lane] & (access.size - 1) != 0));
    (strays != 0).then(|| (strays, current.block.trace.list(&offsets.map(|offset| offset as i32 as u64))))
}

/// Keeps what the access's registers hold, as it lies in memory.
#[inline(always)]
fn values(trace: &mut Trace, registers: &Registers, access: &Access, lanes: u32) -> Lanes {
    let (4, &[data]) = (access.size, &access.data[..]) else {
        return Lanes::Listed(list_elements(trace, registers, access));
    };
    let (row, first) = (registers.row(data), lanes.trailing_zeros() as usize % WARP);
    match Pattern::of(row, lanes) {
        Some(pattern) => describe(trace, 0, Offsets::regular(lanes, row[first], pattern)),
        None => Lanes::Listed(list(trace, 0, row)),
    }
}

/// Returns the number of the first row.
#[multiversion(targets("x86_64+avx2+fma+bmi1+bmi2+lzcnt+popcnt"), dispatcher = "direct")]
#[inline(never)]
fn list_elements(trace: &mut Trace, registers: &Registers, access: &Access) -> u32 {
    let (first, bits) = (trace.rows.len(), 8 * access.element.size());
    for elements in access.data.chunks(64 / bits as usize) {
        let mut row = [0; WARP];
        for (&element, index) in elements.iter().zip(0..) {
            let [low, high] = registers.halves(element, bits == 64);
            for (lane, value) in row.iter_mut().enumerate() {
                let whole = u64::from(high[lane]) << 32 | u64::from(low[lane]);
                *value |= whole << (64 - bits) >> (64 - bits) << (index * bits);
            }
        }
        trace.list(&row);
    }
    first as u32
}

/// The numbers `upper + lower[lane]`, in as short a form as they have.
#[inline(always)]
fn describe(trace: &mut Trace, upper: u64, lower: Offsets) -> Lanes {
    let first = lower.lanes.trailing_zeros() as usize % WARP;
    let least = upper | lower.at(first) as u64;
    match lower.form {
        Form::Regular(_, Pattern { stride, width: 32, .. }) => {
            Lanes::Strided { base: least.wrapping_sub(first as u64 * u64::from(stride)), stride }
        }
        Form::Regular(_, pattern @ Pattern { stride: stride @ ..=0xffff, width, .. }) => {
            Lanes::Tiled { base: least, stride: stride as u16, width: width as u8, pitch: pattern.pitch() }
        }
        Form::Regular(..) => Lanes::Listed(list(trace, upper, &lower.row())),
        Form::Listed(row) => Lanes::Listed(list(trace, upper, row)),
    }
}

/// Returns the number of the row. A [`Lanes`] would come back through memory, in pieces that are slow to read as one.
#[multiversion(targets("x86_64+avx2+fma+bmi1+bmi2+lzcnt+popcnt"), dispatcher = "direct")]
#[inline(never)]
fn list(trace: &mut Trace, upper: u64, lower: &Row) -> u32 {
    let mut numbers = [0; WARP];
    numbers.iter_mut().zip(lower.iter()).for_each(|(number, &lower)| *number = upper | u64::from(lower));
    trace.list(&numbers);
    trace.rows.len() as u32 - 1
}
