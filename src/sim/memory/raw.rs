//! The program's own memory, which the simulator knows only by address.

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
