//! Loads, stores and atomics.

use std::hash::BuildHasher;

use multiversion::multiversion;
use rustc_hash::FxBuildHasher;

use super::warp::Warp;
use super::{Common, Failure, Grid};
use crate::evidence::{CudaError, Lanes, SiteId, Space, Step, Trace, WARP, each_lane};
use crate::sim::alu::extend;
use crate::sim::code::{Access, Atomic, Window};
use crate::sim::memory::{self, Global};
use crate::sim::registers::{ALL, Reg, Registers, Row, lanes_where};

/// An instruction as some lanes of a warp carry it out.
pub struct Issue<'a> {
    pub warp: &'a mut Warp,
    pub grid: &'a Grid<'a>,
    pub common: &'a mut Common,
    pub site: Option<SiteId>,
    pub lanes: u32,
}

/// A number for each lane.
type Numbers = [u64; WARP];

/// Sums up what an access read, if a thread could be waiting for that to change.
pub type Found = Option<u64>;

/// The lanes of an access that address one window.
struct Part {
    window: Window,
    lanes: u32,
    /// In the window.
    addresses: Numbers,
    /// Lane 0's address and the step from lane to lane, if the addresses have them.
    pattern: Option<(u64, u32)>,
}

/// The lanes of a part that land in one slice of memory.
struct Hit {
    lanes: u32,
    /// Where in the slice each lane lands.
    offsets: Numbers,
    /// The lanes touch one run of bytes, in order.
    dense: bool,
}

#[multiversion(targets("x86_64+avx2+fma+bmi1+bmi2+lzcnt+popcnt"))]
pub fn load(issue: &mut Issue, access: &Access, global: &Global) -> Result<Found, Failure> {
    let mut parts = Parts::new(issue, access);
    while let Some(part) = parts.next() {
        let mut left = part.lanes;
        let outcome = loop {
            let (hit, region) = match locate(issue, access, &part, left, Some(global)) {
                Ok(found) => found,
                Err(error) => break Err(error),
            };
            let bytes = match part.window {
                Window::Shared => &issue.common.shared,
                Window::Local => issue.warp.stacks.bytes(),
                Window::Arguments => &issue.grid.launch.arguments,
                _ => global.regions[region].bytes(),
            };
            gather(&mut issue.warp.registers, access, bytes, &hit);
            left &= !hit.lanes;
            if left == 0 {
                break Ok(());
            }
        };
        record(issue, access, &part, issue.grid.sampling);
        outcome?;
    }
    Ok(access.polls.then(|| digest(issue, &parts.addresses, &access.data)))
}

/// Does nothing, and returns `None`, if it needs `global` and lacks it.
#[multiversion(targets("x86_64+avx2+fma+bmi1+bmi2+lzcnt+popcnt"))]
pub fn store(issue: &mut Issue, access: &Access, global: Option<&mut Global>) -> Result<Option<()>, Failure> {
    modify(issue, access, global, true, |registers, bytes, hit| scatter(registers, access, bytes, hit))
}

/// Does nothing, and returns `None`, if it needs `global` and lacks it.
#[multiversion(targets("x86_64+avx2+fma+bmi1+bmi2+lzcnt+popcnt"))]
pub fn atomic(issue: &mut Issue, atomic: &Atomic, global: Option<&mut Global>) -> Result<Option<Found>, Failure> {
    let access = &atomic.access;
    let (size, mut changed, mut offsets) = (access.element.size() as usize, false, [0; WARP]);
    let done = modify(issue, access, global, false, |registers, bytes, hit| {
        for (index, (&target, &[first, second])) in access.data.iter().zip(&atomic.operands).enumerate() {
            for lane in each_lane(hit.lanes) {
                let cell = &mut bytes[hit.offsets[lane] as usize + index * size..][..size];
                let old = read(cell);
                write(cell, (atomic.update)(old, registers.get(first, lane), registers.get(second, lane)));
                changed |= read(cell) != old;
                registers.set(target, lane, old);
            }
        }
        offsets = hit.offsets;
    })?;
    // One that changed memory must look like news however often it does so.
    let news = if changed { u64::from(issue.warp.polls) + 1 } else { 0 };
    Ok(done.map(|()| access.polls.then(|| digest(issue, &offsets, &access.data) ^ news << 32)))
}

#[inline(always)]
fn modify(
    issue: &mut Issue,
    access: &Access,
    mut global: Option<&mut Global>,
    plain: bool,
    mut apply: impl FnMut(&mut Registers, &mut [u8], &Hit),
) -> Result<Option<()>, Failure> {
    if global.is_none() && access.window == Window::Global {
        return Ok(None);
    }
    let mut parts = Parts::new(issue, access);
    if global.is_none() && parts.lanes_in(Window::Global) != 0 {
        return Ok(None);
    }
    while let Some(part) = parts.next() {
        let recorded = record(issue, access, &part, plain);
        let mut left = part.lanes;
        while left != 0 {
            let (hit, region) = locate(issue, access, &part, left, global.as_deref())?;
            let bytes = match (part.window, &mut global) {
                (Window::Shared, _) => &mut issue.common.shared,
                (Window::Local, _) if plain => issue.warp.stacks.bytes_mut(),
                (Window::Global, Some(global)) => global.regions[region].bytes_mut(),
                _ => return Err(CudaError::INVALID_ADDRESS_SPACE.into()),
            };
            apply(&mut issue.warp.registers, bytes, &hit);
            left &= !hit.lanes;
        }
        if let Some((space, addresses)) = recorded.filter(|_| !plain && issue.grid.publishes) {
            issue.common.record(issue.site, issue.warp.index, part.lanes, Step::Returned { space, addresses });
        }
    }
    Ok(Some(()))
}

/// Splits an access by the windows that its lanes address.
struct Parts {
    window: Window,
    addresses: Numbers,
    left: u32,
}

impl Parts {
    #[inline(always)]
    fn new(issue: &Issue, access: &Access) -> Self {
        let base = numbers(&issue.warp.registers, access.base);
        let addresses = by_lane(|lane| base[lane].wrapping_add_signed(access.offset));
        Self { window: access.window, addresses, left: issue.lanes }
    }

    #[inline(always)]
    fn lanes_in(&self, window: Window) -> u32 {
        let within = |window: Window| lanes_where(|lane| self.addresses[lane] >> 32 == window.base() >> 32);
        match (self.window, window) {
            (Window::Generic, Window::Global) => {
                self.left & !(within(Window::Shared) | within(Window::Local) | within(Window::Arguments))
            }
            (Window::Generic, _) => self.left & within(window),
            (own, _) if own == window => self.left,
            _ => 0,
        }
    }

    #[inline(always)]
    fn next(&mut self) -> Option<Part> {
        let first = each_lane(self.left).next()?;
        let (window, base) = match self.window {
            Window::Generic => (Window::holding(self.addresses[first]), Window::holding(self.addresses[first]).base()),
            window => (window, 0),
        };
        let lanes = self.lanes_in(window);
        self.left &= !lanes;
        // Outside global memory an address has 32 bits.
        let kept = if window == Window::Global { u64::MAX } else { u32::MAX.into() };
        let addresses = by_lane(|lane| self.addresses[lane].wrapping_sub(base) & kept);
        Some(Part { window, lanes, pattern: pattern(&addresses, lanes), addresses })
    }
}

/// Finds the memory that the first of `lanes` addresses, and the others that land in it. For global
/// memory it also gives the region's index.
#[inline(always)]
fn locate(
    issue: &Issue,
    access: &Access,
    part: &Part,
    lanes: u32,
    global: Option<&Global>,
) -> Result<(Hit, usize), CudaError> {
    let (size, first) = (u64::from(access.size()), lanes.trailing_zeros() as usize % WARP);
    let (mut region, mut base, mut lane_stride) = (0, 0, 0);
    let length = match (part.window, global) {
        (Window::Shared, _) => issue.common.shared.len(),
        (Window::Arguments, _) => issue.grid.launch.arguments.len(),
        (Window::Local, _) => {
            lane_stride = issue.warp.stacks.stride() as u64;
            issue.warp.stacks.stride()
        }
        (_, global) => match global.and_then(|global| Some((global, global.find(part.addresses[first])?))) {
            Some((global, index)) => {
                (region, base) = (index, global.regions[index].base);
                global.regions[index].bytes().len()
            }
            None => 0,
        },
    };
    let (misaligned, inside) = (
        |lane: usize| part.addresses[lane] & (size - 1) != 0,
        |lane: usize| part.addresses[lane].wrapping_sub(base) < (length as u64 + 1).saturating_sub(size),
    );
    let last = lanes.ilog2() as usize;
    let simple = part.pattern.is_some_and(|(_, stride)| u64::from(stride) & (size - 1) == 0)
        && !misaligned(first)
        && inside(first)
        && inside(last);
    let lanes = if simple {
        lanes
    } else if lanes_where(misaligned) & lanes != 0 {
        return Err(CudaError::MISALIGNED_ADDRESS);
    } else if inside(first) {
        lanes & lanes_where(inside)
    } else {
        return Err(CudaError::ILLEGAL_ADDRESS);
    };
    let offsets = by_lane(|lane| part.addresses[lane].wrapping_sub(base).wrapping_add(lane as u64 * lane_stride));
    let dense = lanes == ALL && lane_stride == 0 && part.pattern.is_some_and(|(_, stride)| u64::from(stride) == size);
    Ok((Hit { lanes, offsets, dense }, region))
}

#[inline(always)]
fn gather(registers: &mut Registers, access: &Access, bytes: &[u8], hit: &Hit) {
    let size = access.element.size() as usize;
    for (index, &target) in access.data.iter().enumerate() {
        let bytes = &bytes[index * size..];
        if size < 4 || hit.lanes.is_power_of_two() || (size == 4 && target.wide) {
            for lane in each_lane(hit.lanes) {
                let bits = read(&bytes[hit.offsets[lane] as usize..][..size]);
                registers.set(target, lane, extend(bits, access.element) as u64);
            }
        } else if hit.dense && access.size() == 4 {
            let words = &bytes[hit.offsets[0] as usize..].as_chunks().0[..WARP];
            registers.set_row(target, &Row::from_fn(|lane| u32::from_le_bytes(words[lane])), ALL);
        } else {
            registers.set_row(target, &gather_words(bytes, &hit.offsets), hit.lanes);
            if size == 8 {
                registers.set_row(target.high(), &gather_words(&bytes[4..], &hit.offsets), hit.lanes);
            }
        }
    }
}

/// Lanes whose offsets mean nothing get some word or other.
#[inline(always)]
fn gather_words(bytes: &[u8], offsets: &Numbers) -> Row {
    let Some(last) = bytes.len().checked_sub(4) else { return Row::default() };
    Row::from_fn(|lane| read(&bytes[(offsets[lane] as usize).min(last)..][..4]) as u32)
}

#[inline(always)]
fn scatter(registers: &Registers, access: &Access, bytes: &mut [u8], hit: &Hit) {
    let size = access.element.size() as usize;
    if hit.dense && access.size() == 4 && size == 4 {
        let words = &mut bytes[hit.offsets[0] as usize..].as_chunks_mut().0[..WARP];
        words.iter_mut().zip(registers.row(access.data[0]).iter()).for_each(|(to, word)| *to = word.to_le_bytes());
        return;
    }
    for (index, &source) in access.data.iter().enumerate() {
        let values = numbers(registers, source);
        for lane in each_lane(hit.lanes) {
            write(&mut bytes[hit.offsets[lane] as usize + index * size..][..size], values[lane]);
        }
    }
}

/// Adds a part to the trace, unless it is of no interest, and says how the trace has its addresses.
#[inline(always)]
fn record(issue: &mut Issue, access: &Access, part: &Part, with_values: bool) -> Option<(Space, Lanes)> {
    issue.site?;
    let trace = &mut issue.common.trace;
    let (space, lanes, addresses) = match part.window {
        Window::Shared => (Space::Shared, part.lanes, describe(trace, &part.addresses, part.pattern)),
        Window::Global => (Space::Global, part.lanes, describe(trace, &part.addresses, part.pattern)),
        Window::Local => {
            let (offsets, strays) = local_strays(issue.warp, access, part);
            (strays != 0).then(|| (Space::Local, strays, trace.list(&offsets)))?
        }
        Window::Arguments | Window::Generic => return None,
    };
    let values = with_values.then(|| values(trace, &issue.warp.registers, access, lanes));
    issue.common.record(issue.site, issue.warp.index, lanes, Step::Access { space, addresses, values });
    Some((space, addresses))
}

/// Each lane's offset in the array that it means, or else in its stack, and the lanes that miss.
#[inline(always)]
fn local_strays(warp: &Warp, access: &Access, part: &Part) -> (Numbers, u32) {
    let (frames, start, length) = match &access.array {
        Some((frame, slot)) => (*warp.registers.row(*frame), slot.start, slot.len()),
        None => (Row::default(), 0, warp.stacks.stride()),
    };
    let offsets = Row::from_fn(|lane| (part.addresses[lane] as u32).wrapping_sub(frames[lane]).wrapping_sub(start));
    let (size, room) = (access.size(), (length as u32 + 1).saturating_sub(access.size()));
    let strays = lanes_where(|lane| (offsets[lane] >= room) | (part.addresses[lane] as u32 & (size - 1) != 0));
    (by_lane(|lane| offsets[lane] as i32 as u64), strays & part.lanes)
}

/// Keeps what the access's registers hold, as it lies in memory.
#[inline(always)]
fn values(trace: &mut Trace, registers: &Registers, access: &Access, lanes: u32) -> Lanes {
    let bits = 8 * access.element.size();
    let first = Lanes::Listed(trace.rows.len() as u32);
    for elements in access.data.chunks(64 / bits as usize) {
        let mut row = [0; WARP];
        for (&element, index) in elements.iter().zip(0..) {
            let part = numbers(registers, element);
            row = by_lane(|lane| row[lane] | part[lane] << (64 - bits) >> (64 - bits) << (index * bits));
        }
        if access.size() <= 8 {
            return describe(trace, &row, pattern(&row, lanes));
        }
        trace.list(&row);
    }
    first
}

#[inline(always)]
fn describe(trace: &mut Trace, numbers: &Numbers, pattern: Option<(u64, u32)>) -> Lanes {
    pattern.map_or_else(|| trace.list(numbers), |(base, stride)| Lanes::Strided { base, stride })
}

/// The base and the stride that give the numbers of `lanes`, if any do.
#[inline(always)]
fn pattern(numbers: &Numbers, lanes: u32) -> Option<(u64, u32)> {
    let mut each = each_lane(lanes);
    let first = each.next()?;
    let Some(second) = each.next() else { return Some((numbers[first], 0)) };
    let step = u32::try_from(numbers[second].wrapping_sub(numbers[first])).ok()?;
    let stride = if second == first + 1 { step } else { step / (second - first) as u32 };
    let base = numbers[first].wrapping_sub(first as u64 * u64::from(stride));
    let miss = |lane: usize| numbers[lane] ^ base.wrapping_add(lane as u64 * u64::from(stride));
    let fits = match lanes {
        _ if miss(lanes.ilog2() as usize) != 0 => false,
        ALL => (0..WARP).fold(0, |misses, lane| misses | miss(lane)) == 0,
        _ => lanes_where(|lane| miss(lane) != 0) & lanes == 0,
    };
    fits.then_some((base, stride))
}

fn digest(issue: &Issue, addresses: &Numbers, data: &[Reg]) -> u64 {
    each_lane(issue.lanes).fold(issue.lanes.into(), |digest, lane| {
        let words = data.iter().map(|&reg| issue.warp.registers.get(reg, lane));
        words.fold(digest, |digest, word| FxBuildHasher.hash_one((digest, addresses[lane], word)))
    })
}

#[inline(always)]
fn by_lane(number: impl Fn(usize) -> u64) -> Numbers {
    let mut numbers = [0; WARP];
    for (lane, slot) in numbers.iter_mut().enumerate() {
        *slot = number(lane);
    }
    numbers
}

#[inline(always)]
fn numbers(registers: &Registers, reg: Reg) -> Numbers {
    let low = registers.row(reg);
    if !reg.wide {
        return by_lane(|lane| low[lane].into());
    }
    let high = registers.row(reg.high());
    by_lane(|lane| u64::from(high[lane]) << 32 | u64::from(low[lane]))
}

/// [`memory::number`], with the common sizes known to the compiler.
#[inline(always)]
fn read(cell: &[u8]) -> u64 {
    match *cell {
        [a, b, c, d] => u32::from_le_bytes([a, b, c, d]).into(),
        _ => cell.try_into().map_or_else(|_| memory::number(cell), u64::from_le_bytes),
    }
}

#[inline(always)]
fn write(cell: &mut [u8], value: u64) {
    match cell.len() {
        1 => cell[0] = value as u8,
        4 => memory::set_number(&mut cell[..4], value),
        8 => memory::set_number(&mut cell[..8], value),
        _ => memory::set_number(cell, value),
    }
}
