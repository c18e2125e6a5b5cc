//! Keeps the host's code off memory that the device may still be using, by taking away its pages.

use std::ops::Range;
use std::sync::{PoisonError, RwLock, RwLockReadGuard};

use crate::evidence::Reservation;
use crate::pages::{Protection, page_size};

/// How many accesses to the neighbours of reserved bytes are stepped over in a row. Each costs two
/// signals, so beyond this a page is left open until the next call.
const STEPS: u32 = 4096;

/// How many steps each call earns back.
const STEPS_PER_CALL: u32 = 2;

/// The pages that are closed now. A signal's handler reads this without the host's lock. That cannot
/// deadlock, because the list is written only while every page is open, so the writer never faults.
static CLOSED: RwLock<Vec<Range<u64>>> = RwLock::new(Vec::new());

fn closed() -> RwLockReadGuard<'static, Vec<Range<u64>>> {
    CLOSED.read().unwrap_or_else(PoisonError::into_inner)
}

fn set_closed(pages: Vec<Range<u64>>) {
    *CLOSED.write().unwrap_or_else(PoisonError::into_inner) = pages;
}

/// Whether any page is closed.
pub fn is_up() -> bool {
    !closed().is_empty()
}

/// Opens the page of `address`, if the guard has closed it.
pub fn open_page(address: u64) -> bool {
    let is_closed = closed().iter().any(|pages| pages.contains(&address));
    if is_closed {
        protect(&pages(&(address..address + 1)), Protection::ReadWrite);
    }
    is_closed
}

/// What a fault at an address means.
#[derive(Debug, PartialEq, Eq)]
pub enum PageFault {
    /// The bytes from this one on are reserved. They are now open to the host until its next call.
    Reserved(u64),
    /// The bytes only share a page with reserved ones. The page is now open, and if `step`, is to
    /// be closed again after one instruction.
    Neighbour { step: bool },
    /// The guard is not the cause, unless it has changed since the fault.
    Other { changes: u64 },
}

#[derive(Default)]
pub struct PageGuard {
    reservations: Vec<Reservation>,
    /// How often the pages' rights have changed.
    changes: u64,
    steps_taken: u32,
    retired: bool,
}

impl PageGuard {
    /// Closes the pages of these reservations, and no others.
    pub fn keep(&mut self, reservations: Vec<Reservation>) {
        self.steps_taken = self.steps_taken.saturating_sub(STEPS_PER_CALL);
        if !self.retired && (reservations != self.reservations || !is_up()) {
            self.reservations = reservations;
            self.close();
        }
    }

    /// Opens every page, so that the device can work.
    pub fn lift(&mut self) {
        if is_up() {
            closed().iter().for_each(|pages| protect(pages, Protection::ReadWrite));
            set_closed(Vec::new());
            self.changes += 1;
        }
    }

    /// Opens every page for good.
    pub fn retire(&mut self) {
        self.lift();
        (self.retired, self.reservations) = (true, Vec::new());
    }

    pub fn is_retired(&self) -> bool {
        self.retired
    }

    /// `size` gives the bytes of the access, and is asked only if the guard is the cause.
    pub fn fault(&mut self, address: u64, write: bool, size: impl FnOnce() -> u64) -> PageFault {
        if !open_page(address) {
            return PageFault::Other { changes: self.changes };
        }
        let end = address + size();
        let first_met = |held: &Reservation| {
            let first = if held.counts_overlap { held.addresses.start.max(address) } else { address };
            (first < end && held.addresses.contains(&first) && (write || held.written)).then_some(first)
        };
        if let Some(first) = self.reservations.iter().filter_map(first_met).min() {
            self.reservations.retain(|held| first_met(held) != Some(first));
            self.close();
            return PageFault::Reserved(first);
        }
        self.changes += 1;
        self.steps_taken = STEPS.min(self.steps_taken + 1);
        PageFault::Neighbour { step: self.steps_taken < STEPS }
    }

    /// Opens what is needed for the system to use `bytes`. Returns the first that is reserved.
    pub fn lend(&mut self, bytes: Range<u64>, write: bool) -> Option<u64> {
        let first_in =
            |range: &Range<u64>| Some(range.start.max(bytes.start)).filter(|&first| first < range.end.min(bytes.end));
        closed().iter().find_map(first_in)?;
        self.lift();
        self.reservations.iter().filter(|held| write || held.written).filter_map(|held| first_in(&held.addresses)).min()
    }

    /// Closes again whatever [`PageGuard::fault`] opened.
    pub fn end_step(&mut self) {
        if is_up() {
            self.close();
        }
    }

    fn close(&mut self) {
        self.lift();
        if self.reservations.is_empty() {
            return;
        }
        let pages_of = |written| merged(self.reservations.iter().filter(|held| held.written == written));
        let (mut read, written) = (pages_of(false), pages_of(true));
        // Each change of rights is a slow call of the system, so none is made only to be overruled.
        read.retain(|pages| {
            let around = written.get(written.partition_point(|other| other.end < pages.end));
            around.is_none_or(|around| around.start > pages.start)
        });
        set_closed([&read[..], &written[..]].concat());
        read.iter().for_each(|pages| protect(pages, Protection::ReadOnly));
        written.iter().for_each(|pages| protect(pages, Protection::NoAccess));
    }
}

fn pages(addresses: &Range<u64>) -> Range<u64> {
    let size = page_size();
    addresses.start / size * size..addresses.end.next_multiple_of(size)
}

/// The pages of the reservations, in as few ranges as can be.
fn merged<'a>(reservations: impl Iterator<Item = &'a Reservation>) -> Vec<Range<u64>> {
    let size = page_size();
    let mut ranges: Vec<_> = reservations.map(|held| held.addresses.start & !(size - 1)..held.addresses.end).collect();
    ranges.sort_unstable_by_key(|range| range.start);
    ranges.dedup_by(|next, kept| {
        let joins = next.start < kept.end + size;
        if joins {
            kept.end = kept.end.max(next.end);
        }
        joins
    });
    ranges.iter().map(pages).collect()
}

/// Pages that the system will not protect only go unguarded.
fn protect(pages: &Range<u64>, protection: Protection) {
    // SAFETY: the pages are the program's pinned or managed memory, and faults on them are handled.
    unsafe { crate::pages::protect(pages, protection) };
}
