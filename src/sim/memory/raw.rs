//! The program's own memory, which the simulator knows only by address.

use memmap2::MmapMut;

/// Bytes that the program has lent.
#[derive(Debug)]
pub struct Lent {
    address: usize,
    size: usize,
}

impl Lent {
    /// # Safety
    /// The address must not be null, and the bytes must be valid for every use made of the result.
    pub unsafe fn new(address: u64, size: u64) -> Self {
        Self { address: address as usize, size: size as usize }
    }

    pub fn bytes(&self) -> &[u8] {
        // SAFETY: promised to `new`.
        unsafe { std::slice::from_raw_parts(self.address as *const u8, self.size) }
    }

    pub fn bytes_mut(&mut self) -> &mut [u8] {
        // SAFETY: promised to `new`.
        unsafe { std::slice::from_raw_parts_mut(self.address as *mut u8, self.size) }
    }

    /// The two may overlap.
    pub fn copy_from(&mut self, source: &Self) {
        // SAFETY: promised to `new`, for both.
        unsafe { std::ptr::copy(source.address as *const u8, self.address as *mut u8, self.size.min(source.size)) }
    }
}

/// Gives up pages that the program has had a pointer to. Their addresses stay taken, so that a stale
/// pointer crashes and never comes to mean other memory.
#[cfg(unix)]
pub fn retire(pages: MmapMut) {
    let mut pages = std::mem::ManuallyDrop::new(pages);
    let flags = libc::MAP_FIXED | libc::MAP_PRIVATE | libc::MAP_ANON;
    // SAFETY: this replaces a mapping that we own and never use again.
    unsafe { libc::mmap(pages.as_mut_ptr().cast(), pages.len(), libc::PROT_NONE, flags, -1, 0) };
}

/// Gives up pages that the program has had a pointer to.
#[cfg(not(unix))]
pub fn retire(_pages: MmapMut) {}
