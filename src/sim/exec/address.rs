//! Finds the memory that the lanes of an access mean.
//!
//! Lanes are taken in parts that share the upper word of their address, and so a window. A part is
//! nearly always the whole warp, and its addresses are one row.

use multiversion::multiversion;

use super::state::{BlockState, Grid};
use super::warp::Warp;
use crate::evidence::{CudaError, SiteId, WARP, each_lane};
use crate::sim::code::{Access, Window};
use crate::sim::memory::Global;
use crate::sim::registers::{ALL, Registers, Row, lanes_where};

/// An instruction as some lanes of a warp carry it out.
pub struct WarpInstruction<'a> {
    pub warp: &'a mut Warp,
    pub grid: &'a Grid<'a>,
    pub block: &'a mut BlockState,
    pub site: Option<SiteId>,
    pub lanes: u32,
}

/// Each lane's address, in two words.
#[derive(Debug, Default)]
pub struct Addresses {
    pub lower: Row,
    pub upper: Row,
}

/// The lanes of an access that land in one slice of memory, or that fault.
#[derive(Debug, Default)]
pub struct Part {
    pub window: Window,
    pub lanes: u32,
    /// What to add to each lower word to get an address in the window. Outside global memory an
    /// address has 32 bits.
    pub upper: u64,
    pub lower: Row,
    /// The step between the addresses of neighbouring lanes, if there is just one.
    pub stride: Option<u32>,
    /// For global memory, the index of the region, and where in it the slice starts.
    pub region: (usize, usize),
    /// Where in the slice each lane lands.
    pub offsets: Row,
    pub fault: Option<CudaError>,
}

impl Part {
    /// Whether the whole warp touches one run of words, in order.
    pub fn is_dense(&self, access: &Access) -> bool {
        self.lanes == ALL && self.window != Window::Local && self.stride == Some(4) && access.size == 4
    }

    /// Keeps the lanes whose offsets go no further than `last`, unless the first lane faults.
    #[cold]
    fn narrow(&mut self, last: i64, size: u32) {
        let first = self.lanes.trailing_zeros() as usize;
        let inside = lanes_where(|lane| i64::from(self.offsets[lane]) <= last);
        if each_lane(self.lanes).any(|lane| self.lower[lane] & (size - 1) != 0) {
            self.fault = Some(CudaError::MISALIGNED_ADDRESS);
        } else if inside >> first & 1 != 0 {
            self.lanes &= inside;
        } else if self.window == Window::Shared && (self.lower[first] as i32) < 0 {
            self.fault = Some(CudaError::ILLEGAL_INSTRUCTION);
        } else {
            self.fault = Some(CudaError::ILLEGAL_ADDRESS);
        }
    }
}

impl Addresses {
    /// The window that a lane addresses.
    #[inline(always)]
    pub fn window(&self, access: &Access, lane: usize) -> Window {
        match access.window {
            Window::Generic => Window::holding(u64::from(self.upper[lane]) << 32),
            window => window,
        }
    }
}

#[multiversion(targets("x86_64+avx2+fma+bmi1+bmi2+lzcnt+popcnt"), dispatcher = "direct")]
#[inline(never)]
pub fn compute(addresses: &mut Addresses, registers: &Registers, access: &Access) {
    let (base, offset) = (registers.row(access.base), access.offset as u32);
    addresses.lower = Row::from_fn(|lane| base[lane].wrapping_add(offset));
    if access.base.wide && matches!(access.window, Window::Global | Window::Generic) {
        let (high, offset) = (registers.row(access.base.high()), (access.offset >> 32) as u32);
        let carry = |lane: usize| u32::from(addresses.lower[lane] < base[lane]);
        addresses.upper = Row::from_fn(|lane| high[lane].wrapping_add(offset).wrapping_add(carry(lane)));
    }
}

/// Makes `part` the first of `lanes` and all those that go with it.
#[multiversion(targets("x86_64+avx2+fma+bmi1+bmi2+lzcnt+popcnt"), dispatcher = "direct")]
#[inline(never)]
pub fn locate(
    part: &mut Part,
    addresses: &Addresses,
    lanes: u32,
    access: &Access,
    current: &WarpInstruction,
    global: &Global,
) {
    let first = lanes.trailing_zeros() as usize % WARP;
    let (window, upper) = (addresses.window(access, first), addresses.upper[first]);
    let base = if access.window == Window::Generic { window.base() as u32 } else { 0 };
    (part.window, part.lanes, part.upper) = (window, lanes, 0);
    part.lower = Row::from_fn(|lane| addresses.lower[lane].wrapping_sub(base));
    if matches!(access.window, Window::Global | Window::Generic) {
        part.lanes &= lanes_where(|lane| addresses.upper[lane] == upper);
    }

    // The slice: the lower word of its first address, and its length.
    let (start, length) = match window {
        Window::Shared => (0, current.block.shared.len()),
        Window::Local => (0, current.warp.stacks.stride()),
        Window::Arguments => (0, current.grid.launch.arguments.len()),
        Window::Global | Window::Generic => {
            part.upper = u64::from(upper) << 32;
            global.find(part.upper | u64::from(addresses.lower[first])).map_or((0, 0), |index| {
                let region = &global.regions[index];
                let start = region.base.max(part.upper);
                part.region = (index, (start - region.base) as usize);
                (start as u32, (region.end().min(part.upper + (1 << 32)) - start) as usize)
            })
        }
    };
    part.offsets = Row::from_fn(|lane| addresses.lower[lane].wrapping_sub(base).wrapping_sub(start));
    part.stride = stride(&part.lower, part.lanes);
    part.fault = None;

    let last = length as i64 - i64::from(access.size);
    let fits = |lane: usize| i64::from(part.offsets[lane]) <= last;
    let sound = match part.stride {
        Some(stride) => {
            (stride | part.lower[first]) & (access.size - 1) == 0 && fits(first) && fits(part.lanes.ilog2() as usize)
        }
        None => {
            let flaw =
                |lane: usize| part.offsets[lane].saturating_sub(last as u32) | part.lower[lane] & (access.size - 1);
            last >= 0 && lanes_where(|lane| flaw(lane) != 0) & part.lanes == 0
        }
    };
    if !sound {
        part.narrow(last, access.size);
    }
    if window == Window::Local {
        part.offsets = Row::from_fn(|lane| part.offsets[lane].wrapping_add(lane as u32 * length as u32));
    }
}

/// The step by which the words of `lanes` rise from each lane to the next, if there is just one.
#[inline(always)]
pub fn stride(row: &Row, lanes: u32) -> Option<u32> {
    let mut each = each_lane(lanes);
    let (first, last) = (each.next()?, lanes.ilog2() as usize);
    let Some(second) = each.next() else { return Some(0) };
    let step = row[second].wrapping_sub(row[first]);
    let stride = if second - first == 1 { step } else { uneven(step, second - first) };
    if u64::from(row[first]) + u64::from(stride) * (last - first) as u64 != u64::from(row[last]) {
        return None;
    }
    let base = row[first].wrapping_sub(stride.wrapping_mul(first as u32));
    let misses = lanes_where(|lane| row[lane] != base.wrapping_add(stride.wrapping_mul(lane as u32)));
    (misses & lanes == 0).then_some(stride)
}

/// Out of line, so that the usual case does not pay for a division.
#[cold]
#[inline(never)]
fn uneven(step: u32, lanes: usize) -> u32 {
    step / lanes as u32
}
