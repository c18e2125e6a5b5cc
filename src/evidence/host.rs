use std::ops::Range;

use super::{Address, Buffers, Stack};

/// What the process that runs a program tells of its host code, between calls.
pub trait HostObserver {
    /// The program can use device memory through `api` without being seen.
    fn unwatched(&mut self, api: &str);

    /// The pinned and managed bytes that work the host has not waited for may still be using.
    fn reservations(&self, buffers: &Buffers) -> Vec<Reservation>;

    /// Host code touched reserved bytes, crashed on an address, or has changed a variable's placeholder.
    fn host_access(&mut self, address: Address, write: bool, stack: Stack, buffers: &Buffers);
}

/// Addresses that the host must keep off until it has synchronised.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Reservation {
    pub addresses: Range<u64>,
    /// Whether the device writes them, so that a read by the host is too early as well.
    pub written: bool,
}
