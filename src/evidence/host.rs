use std::ops::Range;

use super::{Address, Buffers, Kernel, Stack};

/// What the process that runs a program tells of its host code, between calls.
pub trait HostObserver {
    /// The program can use device memory without being seen.
    fn unwatched(&mut self, what: &Unwatched);

    /// The pinned and managed bytes that work the host has not waited for may still be using.
    fn reservations(&self, buffers: &Buffers) -> Vec<Reservation>;

    /// Host code touched reserved bytes, crashed on an address, or has changed a variable's placeholder.
    fn host_access(&mut self, address: Address, write: bool, stack: Stack, buffers: &Buffers);
}

/// Work that the checks do not see, with a few words that name it.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Unwatched {
    /// The calls or kernels of one of NVIDIA's libraries.
    Library(String),
    /// All or part of a kernel of the program's own.
    Kernel(String),
}

impl Unwatched {
    /// For all or part of `kernel`, whoever wrote that.
    pub fn in_kernel(kernel: &Kernel, what: String) -> Self {
        if kernel.library { Self::Library(what) } else { Self::Kernel(what) }
    }

    pub fn name(&self) -> &str {
        let (Self::Library(name) | Self::Kernel(name)) = self;
        name
    }
}

/// Addresses that the host must keep off until it has synchronised.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Reservation {
    pub addresses: Range<u64>,
    /// Whether the device writes them, so that a read by the host is too early as well.
    pub written: bool,
}
