//! Pages from the allocator.

use std::ops::{Deref, DerefMut, Range};

/// What CUDA aligns an allocation to, at most.
const ALIGNMENT: usize = 512;

/// Bytes that start as zeros, at an address that is aligned as CUDA's allocations are.
#[derive(Debug)]
pub struct Pages {
    storage: Vec<u8>,
    aligned: Range<usize>,
}

impl Pages {
    /// `None` if there is not that much memory.
    pub fn zeroed(size: usize) -> Option<Self> {
        let (mut storage, length) = (Vec::new(), size.checked_add(ALIGNMENT)?);
        storage.try_reserve_exact(length).ok()?;
        storage.resize(length, 0);
        let start = storage.as_ptr().addr().wrapping_neg() % ALIGNMENT;
        Some(Self { storage, aligned: start..start + size })
    }

    /// Changes nothing, since all of it is backed already.
    pub fn expect_full_use(&self) {}

    /// Gives up pages that the program has had a pointer to.
    pub fn retire(self) {}
}

impl Deref for Pages {
    type Target = [u8];

    fn deref(&self) -> &[u8] {
        &self.storage[self.aligned.clone()]
    }
}

impl DerefMut for Pages {
    fn deref_mut(&mut self) -> &mut [u8] {
        &mut self.storage[self.aligned.clone()]
    }
}
