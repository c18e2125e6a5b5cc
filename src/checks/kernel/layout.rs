//! Tells rows, columns and edges of the data from how a launch's addresses step between threads.

use super::incident::{Incident, Incidents, Kind, MemoryObject};
use super::targets::Targets;
use crate::checks::words::Thread;
use crate::evidence::{Buffer, Buffers, FactorSource, Linear, Shape, SiteId};
use crate::findings::TouchKind;

/// An object as a matrix. Lengths are in bytes.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(in crate::checks) struct Layout {
    /// From one row to the next, and the part of that which holds data.
    pub pitch: u64,
    pub width: u64,
    /// The rows and the width that one block writes, where blocks lie side by side that way.
    pub block: [Option<u64>; 2],
    /// Whether the launch has the matrix's shape.
    fits: bool,
}

impl Layout {
    pub fn of_pitched(buffer: &Buffer) -> Option<Self> {
        let (width, pitch) = buffer.pitch.filter(|&(width, pitch)| width > 0 && buffer.size > pitch)?;
        Some(Self { pitch, width, block: [None; 2], fits: true })
    }

    pub fn has_rows_of(self, element: u64) -> bool {
        self.pitch.is_multiple_of(element) && self.width.is_multiple_of(element)
    }

    /// "[2][5]", for an offset and elements of this size.
    pub fn index(self, offset: u64, element: u64) -> String {
        format!("[{}][{}]", offset / self.pitch, offset % self.pitch / element)
    }

    /// What two sightings of one object agree on.
    pub fn and(self, other: Self) -> Option<Self> {
        let block = if other.block == [None; 2] { self.block } else { other.block };
        (self.pitch == other.pitch).then_some(Self { block, fits: self.fits && other.fits, ..self })
    }
}

/// The threads from `limit` on along an axis of the whole launch, for which there is no data.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) struct Edge {
    axis: usize,
    limit: u64,
}

impl Edge {
    pub fn is_passed_by(self, thread: Thread, shape: Shape) -> bool {
        let (block, own) = (shape.grid.position(thread.block), shape.block.position(thread.index.into()));
        u64::from(block[self.axis]) * u64::from(shape.block.0[self.axis]) + u64::from(own[self.axis]) >= self.limit
    }
}

/// The edges that a launch overhangs, of an object of `size` bytes that each thread indexes by its position.
pub(super) fn edges(address: &Linear, size: u64, shape: Shape) -> Vec<Edge> {
    let threads = |axis: usize| u64::from(shape.grid.0[axis]) * u64::from(shape.block.0[axis]);
    let step = |axis: usize| {
        let (thread, block) = (address.thread[axis].value, address.block[axis].value);
        let follows_on = shape.grid.0[axis] == 1 || thread.checked_mul(shape.block.0[axis].into()) == Some(block);
        (follows_on && thread > 0 && threads(axis) > 1).then_some(thread as u64)
    };
    let edge = |axis| {
        let own = step(axis)?;
        let others = (0..3).filter(|&other| threads(other) > 1).map(|other| address.thread[other].value);
        let room = others.filter(|&other| other > own as i64).min().map_or(size, |other| other as u64);
        Some(Edge { axis, limit: room.div_ceil(own) }).filter(|edge| edge.limit < threads(axis))
    };
    (0..3).filter_map(edge).collect()
}

/// The layout that all of a launch's accesses to an object agree on, if any of them shows one.
pub(super) fn of(object: MemoryObject, targets: &Targets, buffers: &Buffers) -> Option<Layout> {
    let buffer = object.buffer().map(|id| &buffers[id]);
    let pitched = buffer.and_then(Layout::of_pitched);
    let size = match object {
        MemoryObject::Shared(index) => targets.shared[index].size,
        _ => buffer?.size,
    };
    let shape = targets.launch.shape;
    if shape.grid.0[1] == 1 && shape.block.0[1] == 1 || targets.doubted_layouts.contains(&object) {
        return pitched;
    }
    let sites = (0..targets.launch.kernel.sites.len() as u32).map(SiteId);
    let mut seen = sites.filter(|&id| targets.target(id) == Some(object)).filter_map(|id| {
        let (site, address) = (targets.site(id), targets.address(id)?);
        let declared = buffer.and_then(|buffer| buffer.element.as_ref()).map_or(1, |element| element.size);
        let layout = of_access(address, size, [1, site.element.into(), declared], shape)?;
        let is_shifted = address.first.zip(buffer).is_some_and(|(first, buffer)| first.value as u64 != buffer.base.0);
        let shows_blocks = super::access::kind(site) != TouchKind::Read && !is_shifted;
        Some(Layout { block: layout.block.map(|side| side.filter(|_| shows_blocks)), ..layout })
    });
    match pitched {
        Some(pitched) => Some(Layout { fits: true, ..seen.fold(pitched, |all, each| all.and(each).unwrap_or(all)) }),
        None => seen.next().and_then(|first| seen.try_fold(first, Layout::and)),
    }
}

/// The objects for which a wrong row length would explain what went wrong: the launch has another shape, or
/// threads run from one row into the next although a guard keeps them inside the object.
pub(super) fn doubted(incidents: &Incidents, targets: &Targets, buffers: &Buffers) -> Vec<MemoryObject> {
    let shape = targets.launch.shape;
    let is_doubted = |incident: &&Incident| {
        let object = incident.key.object;
        let Some(layout) = of(object, targets, buffers) else { return false };
        let leaves_row = |site, thread| {
            let (address, buffer) = (targets.address(site)?, &buffers[object.buffer()?]);
            Some(column(address, buffer.base.0, layout, thread, shape)? >= layout.pitch as i64)
        };
        let Kind::Race(earlier, _) = incident.key.kind else { return !layout.fits };
        let pair = [(incident.key.site, incident.example.thread), (earlier, incident.example.other)];
        let has_strays = || incidents.iter().any(|each| (each.key.kind, each.key.object) == (Kind::Outside, object));
        !layout.fits || pair.into_iter().any(|(site, thread)| leaves_row(site, thread) == Some(true)) && !has_strays()
    };
    incidents.iter().filter(is_doubted).map(|incident| incident.key.object).collect()
}

/// `units` are the sizes in which the kernel may count a row's length.
fn of_access(address: &Linear, size: u64, units: [u64; 3], shape: Shape) -> Option<Layout> {
    let sides = |axis: usize| [shape.block.0[axis], shape.grid.0[axis]].map(u64::from);
    let steps = |axis: usize| [address.thread[axis], address.block[axis]];
    let step = |axis| steps(axis).into_iter().find(|step| step.value != 0);
    if step(2).is_some() && sides(2) != [1, 1] {
        return None;
    }
    let (x, y) = (step(0)?, step(1)?);
    let (row, column) = if y.value > x.value { (y, x) } else { (x, y) };
    let pitch = row.value as u64;
    if column.value <= 0 || column.value == row.value || !size.is_multiple_of(pitch) || size <= pitch {
        return None;
    }

    // Down and across: how far a block reaches, how far the grid does, and from one block to the next.
    let (mut block, mut grid, mut apart) = ([1, 0], [0u64; 2], [None; 2]);
    for (axis, level) in [(0, 0), (1, 0), (0, 1), (1, 1)] {
        let (step, side) = (u64::try_from(steps(axis)[level].value).ok()?, sides(axis)[level]);
        let (way, step) = if step.is_multiple_of(pitch) { (0, step / pitch) } else { (1, step) };
        if step > 0 && side > 1 {
            block[way] = step.saturating_mul([side, 1][level]);
            grid[way] = step.saturating_mul(side);
            apart[way] = Some(step).filter(|_| level == 1);
        }
    }
    let lengths = [size / pitch, pitch];
    let is_near = |way: usize| grid[way].abs_diff(lengths[way]) < block[way];
    // A step of several rows is not a row. Of a constant, only the launch's width can tell which it is.
    let is_one_row = match row.source {
        FactorSource::Argument(length) => units.iter().any(|unit| unit.checked_mul(length as u64) == Some(pitch)),
        FactorSource::Constants => is_near(1),
        FactorSource::Other => false,
    };
    let is_over = |way: usize| grid[way] > lengths[way];
    let is_short = |way: usize| grid[way] < lengths[way] && (apart[way].is_some() || shape.grid.count() == 1);
    let fits = (0..2).all(|way| !is_over(way) || is_near(way) && !is_short(1 - way));
    is_one_row.then_some(Layout { pitch, width: pitch, block: apart, fits })
}

/// The row of an offset, and the byte in it. Given the [`column`] meant, a step off the side of a row stays in that row.
pub(super) fn place(layout: Layout, offset: i64, column: Option<i64>) -> [i64; 2] {
    let pitch = layout.pitch as i64;
    let column = column.filter(|&column| offset.wrapping_sub(column) % pitch == 0).unwrap_or(offset.rem_euclid(pitch));
    [offset.wrapping_sub(column) / pitch, column]
}

/// The byte of its row that a thread means, from an address whose object starts at `base`.
pub(super) fn column(address: &Linear, base: u64, layout: Layout, thread: Thread, shape: Shape) -> Option<i64> {
    let pitch = layout.pitch as i64;
    let shift = address.first?.value.wrapping_sub(base as i64).wrapping_add(pitch / 2).rem_euclid(pitch) - pitch / 2;
    let position = shape.block.position(thread.index.into()).into_iter().chain(shape.grid.position(thread.block));
    let steps = address.thread.iter().chain(&address.block).zip(position).filter(|(step, _)| step.value % pitch != 0);
    Some(steps.fold(shift, |sum, (step, count)| sum.wrapping_add(step.value.wrapping_mul(count.into()))))
}
