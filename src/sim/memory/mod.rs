//! The address space that kernels see.
//!
//! As on a GPU, memory is mapped in large pages: a stray access faults only if it leaves them.

mod arena;
mod heap;
#[expect(unsafe_code, reason = "uses host memory that the program lends")]
mod raw;
mod undo;

use std::collections::VecDeque;
use std::ops::Range;

use arena::Arena;
use heap::Heap;
pub use raw::Lent;
use rayon::prelude::*;
use undo::UndoLog;

use super::facts;
use crate::evidence::Moment;
use crate::pages::Pages;

/// The addresses that stand for device memory. Operating systems map nothing here unasked, so host
/// code that follows a device pointer crashes.
pub const DEVICE: Range<u64> = 0x2000_0000_0000..0x2800_0000_0000;
/// Where shared address 0 lies among generic addresses. Each window is the middle of 4 GiB of its own.
pub const SHARED_WINDOW: u64 = 0x2400_8000_0000;
/// Where local address 0 lies among generic addresses.
pub const LOCAL_WINDOW: u64 = 0x2500_8000_0000;
/// Where a kernel's first argument lies among generic addresses.
pub const ARGUMENT_WINDOW: u64 = 0x2600_8000_0000;
/// The address of a module's first function. The others follow it.
pub const FUNCTIONS: u64 = 0x2700_0000_0000;

/// Where the heap of a kernel's `malloc` starts.
pub const HEAP: u64 = 0x2300_0000_0000;
const ZONE_SIZE: u64 = 1 << 40;
/// Where the variables lie, which have no red zones.
pub const VARIABLES: Range<u64> =
    DEVICE.start + Zone::Variables as u64 * ZONE_SIZE..DEVICE.start + Zone::Internal as u64 * ZONE_SIZE;
const PAGE: u64 = 2 << 20;
/// What follows pinned and managed memory before an access faults.
const HOST_SLACK: u64 = 64 << 10;

/// What device memory is for. The zones lie far apart, so that a stray stays among its own kind.
#[derive(Clone, Copy, Debug)]
pub enum Zone {
    Allocations,
    /// The variables that the host can name.
    Variables,
    /// Strings, virtual tables and whatever else only kernels know of.
    Internal,
}

/// The pages of a zone. Small allocations share a page, which then stays mapped for good.
#[derive(Debug)]
struct Pool {
    pages: Arena,
    shared_pages: Vec<Arena>,
    grain: u64,
}

impl Pool {
    fn new(zone: Zone) -> Self {
        let base = DEVICE.start + zone as u64 * ZONE_SIZE;
        let grain = if matches!(zone, Zone::Allocations) { 512 } else { 256 };
        Self { pages: Arena::new(base..base + ZONE_SIZE / 2, PAGE), shared_pages: Vec::new(), grain }
    }
}

#[derive(Debug)]
enum Backing {
    Device(Pages),
    /// Pinned or managed: the host uses it at the same address.
    Host(Pages),
    Registered(Lent),
}

/// Consecutive mapped addresses.
#[derive(Debug)]
pub struct Region {
    pub base: u64,
    backing: Backing,
}

impl Region {
    pub fn bytes(&self) -> &[u8] {
        match &self.backing {
            Backing::Device(pages) | Backing::Host(pages) => pages,
            Backing::Registered(lent) => lent.bytes(),
        }
    }

    pub fn bytes_mut(&mut self) -> &mut [u8] {
        match &mut self.backing {
            Backing::Device(pages) | Backing::Host(pages) => pages,
            Backing::Registered(lent) => lent.bytes_mut(),
        }
    }

    pub fn is_host_visible(&self) -> bool {
        !matches!(self.backing, Backing::Device(_))
    }

    pub fn end(&self) -> u64 {
        self.base + self.bytes().len() as u64
    }
}

/// Global memory.
#[derive(Debug)]
pub struct Global {
    /// By rising address; they never overlap. The system hands out host memory at falling addresses.
    pub regions: VecDeque<Region>,
    pub undo: UndoLog,
    pools: [Pool; 3],
    heap: Option<Heap>,
    mapped: u64,
}

impl Default for Global {
    fn default() -> Self {
        let pools = [Zone::Allocations, Zone::Variables, Zone::Internal].map(Pool::new);
        let mut global = Self { regions: VecDeque::new(), undo: UndoLog::default(), pools, heap: None, mapped: 0 };
        // The runtime's own page lies just before the first allocation.
        global.map_pages(Zone::Allocations, PAGE);
        global
    }
}

impl Global {
    /// The index of the region that holds `address`.
    pub fn find(&self, address: u64) -> Option<usize> {
        let index = self.regions.partition_point(|region| region.base <= address).checked_sub(1)?;
        (address < self.regions[index].end()).then_some(index)
    }

    /// The bytes from `address` to the end of its region.
    pub fn tail(&self, address: u64) -> Option<&[u8]> {
        let region = &self.regions[self.find(address)?];
        Some(&region.bytes()[(address - region.base) as usize..])
    }

    /// Copies the bytes at `address`, as they are or as they were.
    pub fn read(&self, address: u64, bytes: &mut [u8], moment: Moment) -> Option<()> {
        bytes.copy_from_slice(self.tail(address)?.get(..bytes.len())?);
        let base = self.regions[self.find(address)?].base;
        if moment != Moment::Now {
            self.undo.undo(base, (address - base) as usize, bytes);
        }
        Some(())
    }

    /// Puts back what the running launch has changed, if that was saved.
    pub fn roll_back(&mut self) {
        for (address, old) in self.undo.take_all() {
            self.slice_mut(address, old.len() as u64).into_iter().for_each(|bytes| bytes.copy_from_slice(&old));
        }
    }

    /// Changes mapped bytes as a kernel's stores would.
    pub fn write(&mut self, address: u64, bytes: &[u8]) {
        let Some(region) = self.find(address).map(|index| &mut self.regions[index]) else { return };
        let start = (address - region.base) as usize;
        let offsets = start..start + bytes.len();
        if !are_equal(&region.bytes()[offsets.clone()], bytes) {
            if self.undo.is_on {
                self.undo.save_all(region.base, region.bytes(), offsets.clone());
            }
            region.bytes_mut()[offsets].copy_from_slice(bytes);
        }
    }

    /// Maps zeroed pages over these addresses, which lie where another device put its buffers.
    pub fn map_at(&mut self, mut ranges: Vec<Range<u64>>) -> Option<()> {
        ranges.sort_unstable_by_key(|range| range.start);
        let mut pages =
            ranges.into_iter().map(|range| range.start / PAGE * PAGE..range.end.next_multiple_of(PAGE)).peekable();
        while let Some(mut run) = pages.next() {
            while let Some(next) = pages.next_if(|next| next.start <= run.end) {
                run.end = run.end.max(next.end);
            }
            self.regions.retain(|region| region.end() <= run.start || run.end <= region.base);
            self.insert(run.start, Backing::Device(Pages::zeroed((run.end - run.start).try_into().ok()?)?));
        }
        Some(())
    }

    pub fn slice_mut(&mut self, address: u64, size: u64) -> Option<&mut [u8]> {
        let index = self.find(address)?;
        let start = (address - self.regions[index].base) as usize;
        self.regions[index].bytes_mut()[start..].get_mut(..size as usize)
    }

    /// Device memory: zero if it is fresh, and otherwise as it was left.
    pub fn allocate(&mut self, zone: Zone, size: u64) -> Option<u64> {
        if size > PAGE / 2 {
            return self.map_pages(zone, size);
        }
        let pool = &mut self.pools[zone as usize];
        if let Some(range) = pool.shared_pages.iter_mut().find_map(|page| page.take(size)) {
            return Some(range.start);
        }
        let (grain, base) = (pool.grain, self.map_pages(zone, PAGE)?);
        self.pools[zone as usize].shared_pages.push(Arena::new(base..base + PAGE, grain));
        self.allocate(zone, size)
    }

    /// Memory that the host can use too, on pages of its own.
    pub fn allocate_host(&mut self, size: u64) -> Option<u64> {
        let pages = self.reserve(size.checked_next_multiple_of(HOST_SLACK)?.checked_add(HOST_SLACK)?)?;
        let base = pages.as_ptr() as u64;
        self.insert(base, Backing::Host(pages));
        Some(base)
    }

    /// Lets kernels reach the program's own memory, unless they can reach some of it already.
    pub fn register(&mut self, lent: Lent) -> bool {
        let Range { start, end } = lent.bytes().as_ptr_range();
        let next = self.regions.get(self.regions.partition_point(|region| region.end() <= start as u64));
        let free = next.is_none_or(|region| end as u64 <= region.base);
        if free {
            self.insert(start as u64, Backing::Registered(lent));
        }
        free
    }

    /// Whether [`register`](Self::register) was given memory that starts at `address`.
    pub fn is_registered(&self, address: u64) -> bool {
        let region = self.find(address).map(|index| &self.regions[index]);
        region.is_some_and(|region| region.base == address && matches!(region.backing, Backing::Registered(_)))
    }

    /// Undoes the allocation or registration that starts at `address`.
    pub fn free(&mut self, address: u64) {
        let pool = &mut self.pools[Zone::Allocations as usize];
        if pool.shared_pages.iter_mut().any(|page| page.give_back(address)) {
            return;
        }
        pool.pages.give_back(address);
        match self.find(address).and_then(|index| Some(self.regions.remove(index)?.backing)) {
            Some(Backing::Device(pages)) => self.mapped -= pages.len() as u64,
            Some(Backing::Host(pages)) => {
                self.mapped -= pages.len() as u64;
                pages.retire();
            }
            Some(Backing::Registered(_)) | None => {}
        }
    }

    /// A kernel's `malloc`.
    pub fn heap_allocate(&mut self, size: u64) -> Option<u64> {
        if self.heap.is_none() {
            let pages = self.reserve(facts::HEAP)?;
            self.insert(HEAP, Backing::Device(pages));
        }
        self.heap.get_or_insert_with(|| Heap::new(HEAP..HEAP + facts::HEAP)).allocate(size)
    }

    /// A kernel's `free`. Says whether `address` came from its `malloc`.
    pub fn heap_free(&mut self, address: u64) -> bool {
        self.heap.as_mut().is_some_and(|heap| heap.free(address))
    }

    fn map_pages(&mut self, zone: Zone, size: u64) -> Option<u64> {
        let pages = self.reserve(size.checked_next_multiple_of(PAGE)?)?;
        let base = self.pools[zone as usize].pages.take(size)?.start;
        self.insert(base, Backing::Device(pages));
        Some(base)
    }

    /// Zeroed pages, counted against the device's memory.
    fn reserve(&mut self, size: u64) -> Option<Pages> {
        let mapped = self.mapped.checked_add(size).filter(|&mapped| mapped <= facts::MEMORY)?;
        let pages = Pages::zeroed(size.try_into().ok()?)?;
        pages.expect_full_use();
        self.mapped = mapped;
        Some(pages)
    }

    fn insert(&mut self, base: u64, backing: Backing) {
        let index = self.regions.partition_point(|region| region.base < base);
        self.regions.insert(index, Region { base, backing });
    }
}

/// Compares on all cores, where that pays.
pub fn are_equal(a: &[u8], b: &[u8]) -> bool {
    const PIECE: usize = 1 << 20;
    if a.len() != b.len() || a.len() <= PIECE {
        return a == b;
    }
    a.par_chunks(PIECE).zip(b.par_chunks(PIECE)).all(|(a, b)| a == b)
}

/// The little-endian number in up to eight bytes.
#[inline]
pub fn number(bytes: &[u8]) -> u64 {
    bytes.iter().rev().fold(0, |number, &byte| number << 8 | u64::from(byte))
}

/// Fills up to eight bytes with the low end of a number.
#[inline]
pub fn set_number(bytes: &mut [u8], number: u64) {
    bytes.copy_from_slice(&number.to_le_bytes()[..bytes.len()]);
}
