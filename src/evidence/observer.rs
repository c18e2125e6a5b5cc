use std::ops::Range;

use super::{
    Address, BufferId, Buffers, ByteSet, Call, CudaError, Ending, Footprints, Launch, SharedArray, SiteId, Stack, Trace,
};

/// Receives a run's evidence as it arises.
///
/// A launch is `begin`, any number of `trace` batches, `end`, and then its `call`. A refused launch
/// is `refused` and its `call`.
///
/// A device may leave out of the trace what it has proved harmless, if for each address it gives
/// either every access or none, and with them the steps that order those accesses.
pub trait Observer: Send {
    /// A call has returned. `buffers` already shows its effect.
    fn call(&mut self, call: &Call, buffers: &Buffers);

    /// The device would not start this launch.
    fn refused(&mut self, launch: &Launch, error: CudaError);

    fn begin(&mut self, launch: &Launch, shared: &[SharedArray], buffers: &Buffers);

    /// The next records of the running launch. If its kernel [publishes](super::Kernel::publishes),
    /// the traces stand in an order in which they could have happened.
    fn trace(&mut self, batch: &[Trace], buffers: &Buffers);

    /// The bytes whose accesses must be traced even if no two threads contend for them.
    fn wanted(&self, footprints: &Footprints, buffers: &Buffers) -> Vec<(BufferId, ByteSet)>;

    /// Whether a finding of the running launch already names the line of `site`. Once that holds
    /// for every doubted site, more of the trace would only raise counts.
    fn explained(&self, site: SiteId) -> bool;

    /// Whether harmless accesses, and the values loaded, are still of use for pictures.
    fn sampling(&self) -> bool;

    fn end(&mut self, ending: Ending, buffers: &Buffers);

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
