//! Pages from the operating system, which backs them only when they are touched.

use std::ops::{Deref, DerefMut};

use memmap2::{MmapMut, MmapOptions};

/// Bytes that start as zeros, at the start of a page.
#[derive(Debug)]
pub struct Pages(MmapMut);

impl Pages {
    /// `None` if there is not that much memory.
    pub fn zeroed(size: usize) -> Option<Self> {
        MmapOptions::new().len(size).no_reserve_swap().map_anon().ok().map(Self)
    }

    /// Makes the first touches quicker if most of it gets them, and far slower if only a little does.
    pub fn expect_full_use(&self) {
        #[cfg(target_os = "linux")]
        if self.len() > 2 << 20 {
            self.0.advise(memmap2::Advice::HugePage).ok();
        }
    }

    /// Gives up pages that the program has had a pointer to. On Unix their addresses stay taken, so that a
    /// stale pointer crashes and never comes to mean other memory.
    pub fn retire(self) {
        #[cfg(unix)]
        {
            let mut pages = std::mem::ManuallyDrop::new(self.0);
            let flags = libc::MAP_FIXED | libc::MAP_PRIVATE | libc::MAP_ANON;
            // SAFETY: this replaces a mapping that we own and never use again.
            unsafe { libc::mmap(pages.as_mut_ptr().cast(), pages.len(), libc::PROT_NONE, flags, -1, 0) };
        }
    }
}

impl Deref for Pages {
    type Target = [u8];

    #[inline(always)]
    fn deref(&self) -> &[u8] {
        &self.0
    }
}

impl DerefMut for Pages {
    #[inline(always)]
    fn deref_mut(&mut self) -> &mut [u8] {
        &mut self.0
    }
}
