//! The ring in host memory through which a running kernel sends records. A warp that finds it full
//! waits, so a trace takes the same memory however long it is.

use std::sync::atomic::{AtomicU32, AtomicU64, Ordering};

use crate::gpu::layout::{Reader, Slot};

/// The reader's words have a cache line to themselves.
const HEADER: u64 = 128;

/// The host's end of the ring.
pub struct Ring {
    start: u64,
    capacity: u64,
    consumed: u64,
}

impl Ring {
    /// The bytes of a ring with this many slots.
    pub const fn size(capacity: u64) -> u64 {
        HEADER + capacity * size_of::<Slot>() as u64
    }

    /// # Safety
    /// `start` must be the aligned address of [`Self::size`] bytes that outlive the ring, and that
    /// nothing else uses but the hooks.
    pub unsafe fn new(start: u64, capacity: u64) -> Self {
        let ring = Self { start, capacity, consumed: 0 };
        (0..capacity).for_each(|ticket| ring.ready(ticket).store(0, Ordering::Relaxed));
        ring.publish();
        ring.dismiss(0);
        ring
    }

    /// The address of the [`Reader`].
    pub fn reader(&self) -> u64 {
        self.start
    }

    /// The address of the first slot.
    pub fn slots(&self) -> u64 {
        self.start + HEADER
    }

    fn slot(&self, ticket: u64) -> *mut Slot {
        (self.slots() as *mut Slot).wrapping_add((ticket % self.capacity) as usize)
    }

    fn ready(&self, ticket: u64) -> &AtomicU32 {
        // SAFETY: the slot lies in the ring, and both sides use this word atomically.
        unsafe { AtomicU32::from_ptr(&raw mut (*self.slot(ticket)).ready) }
    }

    fn publish(&self) {
        // SAFETY: as in `ready`.
        let consumed = unsafe { AtomicU64::from_ptr(&raw mut (*(self.start as *mut Reader)).consumed) };
        consumed.store(self.consumed, Ordering::Release);
    }

    /// Tells the kernel which marks no longer call for a trace. With all bits set, it stops waiting for room.
    pub fn dismiss(&self, dead: u32) {
        // SAFETY: as in `ready`.
        unsafe { AtomicU32::from_ptr(&raw mut (*(self.start as *mut Reader)).dead) }.store(dead, Ordering::Release);
    }

    /// Passes on the next record, if it is there.
    fn take(&self, visit: &mut impl FnMut(&Slot)) -> bool {
        let ready = self.ready(self.consumed).load(Ordering::Acquire) != 0;
        if ready {
            // SAFETY: the kernel has finished with the slot, and leaves it alone until it is published.
            visit(unsafe { &*self.slot(self.consumed) });
            self.ready(self.consumed).store(0, Ordering::Relaxed);
        }
        ready
    }

    /// Passes on the next batch of records, and says whether there were any.
    pub fn drain(&mut self, mut visit: impl FnMut(&Slot)) -> bool {
        let first = self.consumed;
        // The kernel refills the rest of the ring while the checks work on the batch.
        while self.consumed < first + self.capacity / 4 && self.take(&mut visit) {
            self.consumed += 1;
        }
        self.publish();
        self.consumed > first
    }

    /// Passes on what is left once the kernel has ended. One that died leaves gaps.
    pub fn finish(&mut self, mut visit: impl FnMut(&Slot)) {
        for _ in 0..self.capacity {
            self.take(&mut visit);
            self.consumed += 1;
        }
    }
}
