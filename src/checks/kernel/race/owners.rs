//! A cheap screen in front of a [`History`](super::History): it proves that accesses do not race.
//!
//! Each piece of memory has a [`Cell`]. The screen judges nothing: what it doubts goes to the history.

use multiversion::multiversion;

use super::cells::{Cell, MOST_THREADS, ThreadCell, WarpAccess};
use super::kinds::{Doubt, Kinds};
use super::order::Clocks;
use crate::checks::kernel::access::Access;
use crate::evidence::{WARP, each_lane};

/// The cells that are allocated together.
const PAGE: usize = 512;

#[derive(Clone, Copy, Default)]
pub(in crate::checks::kernel) struct DoubtedLanes {
    /// By [`Distance`](crate::checks::kernel::incident::Distance).
    pub by_distance: [u32; 3],
    pub serious: u32,
}

pub(in crate::checks::kernel) struct Owners<C = ThreadCell> {
    base: u64,
    size: u64,
    /// A cell stands for two to the power of this many bytes.
    shift: u32,
    block_size: u32,
    /// The number of thread 0. Cells with a lower one are empty.
    first: u32,
    /// Whether an access could not be entered, so that the cells prove nothing.
    is_incomplete: bool,
    pages: Vec<Option<Box<[C; PAGE]>>>,
    /// What the pages take.
    pub bytes: usize,
}

impl<C: Cell> Owners<C> {
    /// For `size` bytes at `base`, whose smallest accesses have `grain` bytes, and blocks of so many threads.
    pub fn new(base: u64, size: u64, grain: u8, block_size: u64) -> Self {
        let skew = base % super::conflict::LINE;
        Self {
            base: base - skew,
            size: size + skew,
            shift: grain.max(1).ilog2(),
            block_size: block_size as u32,
            first: 1,
            is_incomplete: false,
            pages: Vec::new(),
            bytes: 0,
        }
    }

    /// Forgets all accesses, which were by the first so many blocks.
    pub fn clear(&mut self, blocks: u64) {
        let first = u64::from(self.first).saturating_add(blocks.saturating_mul(self.block_size.into()));
        (self.first, self.is_incomplete) = (first as u32, false);
        if first > MOST_THREADS / 2 {
            (self.first, self.pages, self.bytes) = (1, Vec::new(), 0);
        }
    }

    /// Enters an access by a block, and says whether it may race with an earlier one or with itself. For `agrees`, see
    /// [`Kinds::of`].
    #[inline(always)]
    pub fn admit(&mut self, access: &Access, agrees: bool, block: u64, clocks: &Clocks) -> Doubt {
        #[multiversion(targets("x86_64+avx2+fma+bmi1+bmi2+lzcnt+popcnt"), dispatcher = "direct")]
        fn vectorised<C: Cell>(
            owners: &mut Owners<C>,
            access: &Access,
            kinds: Kinds,
            block: u64,
            clocks: &Clocks,
        ) -> Doubt {
            let warp = WarpAccess::new(access, kinds, clocks, owners.first, block, owners.block_size);
            let doubt = match warp {
                Some(warp) => owners.enter_all(access, warp),
                None => None,
            };
            owners.is_incomplete |= doubt.is_none();
            doubt.filter(|_| !owners.is_incomplete).unwrap_or(Doubt::SERIOUS)
        }
        vectorised(self, access, Kinds::of(access.site, clocks.publishes(), agrees), block, clocks)
    }

    /// For an access that was just doubted.
    pub fn lanes_in_doubt(&self, access: &Access, clocks: &Clocks) -> DoubtedLanes {
        let warp = WarpAccess::new(access, Kinds::Nothing, clocks, self.first, access.trace.block, self.block_size);
        let Some(warp) = warp.filter(|_| !self.is_incomplete) else {
            return DoubtedLanes { by_distance: [0, 0, access.mask], serious: access.mask };
        };
        let (addresses, mut lanes) = (access.trace.row(access.addresses), DoubtedLanes::default());
        for lane in each_lane(access.mask) {
            let first = ((addresses[lane] - self.base) >> self.shift) as usize;
            let Some(page) = &self.pages[first / PAGE] else { continue };
            for cell in page[first % PAGE..][..self.cells(access)].iter().filter(|cell| cell.doubt().is_raised()) {
                lanes.by_distance[cell.distance(&warp) as usize] |= 1 << lane;
                lanes.serious |= u32::from(cell.doubt().is_serious()) << lane;
            }
        }
        lanes
    }

    /// How many cells each lane touches.
    #[inline(always)]
    fn cells(&self, access: &Access) -> usize {
        (usize::from(access.site.size) >> self.shift).max(1)
    }

    /// Returns the [doubts](Cell::doubt) of all the cells together, or `None` if it could not reach them all.
    #[inline(always)]
    fn enter_all(&mut self, access: &Access, warp: WarpAccess) -> Option<Doubt> {
        let (base, shift, count, mut doubts) = (self.base, self.shift, self.cells(access), Doubt::default());
        let index = |address: u64| address.wrapping_sub(base) >> shift;
        if count == 1 && access.stride_from(0).is_some_and(|(stride, _)| stride == 1 << shift) {
            let mut left = access.mask;
            while let Some(first) = each_lane(left).next() {
                let (cell, even) =
                    (index(access.address(first)), access.stride_from(first).map_or(1, |(_, even)| even));
                let (page, start) = (self.page(cell)?, cell as usize % PAGE);
                let lanes = ((left >> first).trailing_ones() as usize).min(even).min(PAGE - start);
                let (octets, rest) = page[start..start + lanes].as_chunks_mut::<8>();
                let mut next = first;
                for octet in octets {
                    doubts = doubts | enter_in_turn(octet, &warp, &mut next);
                }
                doubts = doubts | enter_in_turn(rest, &warp, &mut next);
                left &= !(u32::MAX >> (WARP - lanes) << first);
            }
            return Some(doubts);
        }
        let addresses = access.trace.row(access.addresses);
        if count == 1 {
            for lane in each_lane(access.mask) {
                let cell = index(addresses[lane]);
                doubts = doubts | enter(&mut self.page(cell)?[cell as usize % PAGE], &warp, lane);
            }
        } else {
            for lane in each_lane(access.mask) {
                let (cell, start) = (index(addresses[lane]), index(addresses[lane]) as usize % PAGE);
                // Only a misaligned access can straddle two pages.
                self.page(cell)?
                    .get_mut(start..start + count)?
                    .iter_mut()
                    .for_each(|cell| doubts = doubts | enter(cell, &warp, lane));
            }
        }
        Some(doubts)
    }

    /// The page of a cell, unless that is outside the object.
    #[inline(always)]
    fn page(&mut self, cell: u64) -> Option<&mut [C; PAGE]> {
        let page = (cell <= self.size >> self.shift).then_some(cell as usize / PAGE)?;
        if !matches!(self.pages.get(page), Some(Some(_))) {
            self.allocate(page);
        }
        self.pages[page].as_deref_mut()
    }

    #[cold]
    fn allocate(&mut self, page: usize) {
        self.pages.resize(self.pages.len().max(page + 1), None);
        self.pages[page] = Some(Box::new([C::default(); PAGE]));
        self.bytes += size_of::<[C; PAGE]>();
    }
}

/// Adds the accesses of consecutive lanes, from `next` on, to a cell each.
#[inline(always)]
fn enter_in_turn(cells: &mut [impl Cell], warp: &WarpAccess, next: &mut usize) -> Doubt {
    let mut doubts = Doubt::default();
    for (step, cell) in cells.iter_mut().enumerate() {
        doubts = doubts | enter(cell, warp, *next + step);
    }
    *next += cells.len();
    doubts
}

#[inline(always)]
fn enter(cell: &mut impl Cell, warp: &WarpAccess, lane: usize) -> Doubt {
    cell.enter(warp, warp.lane(lane));
    cell.doubt()
}
