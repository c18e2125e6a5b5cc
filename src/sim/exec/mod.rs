//! Runs a launch.
//!
//! Time passes in rounds. First, in parallel, each resident block runs its warps against a global memory
//! that does not change, until each of them waits, or has come to something that would change it. Then
//! those changes are made one at a time. Every choice of order comes from the seed, so a run is the same
//! on any number of cores.

mod access;
mod address;
mod barrier;
mod batch;
mod block;
mod builtin;
mod call;
mod collective;
mod cycle;
mod printf;
mod record;
mod schedule;
mod warp;

pub use schedule::Scheduler;

use super::code::Program;
use super::memory::Global;
use super::registers::Row;
use crate::evidence::{CudaError, Launch, Record, SiteId, Step, Trace};
use crate::runtime::{Output, Stop};

/// What outlasts a launch, and only one warp at a time may change.
#[derive(Debug, Default)]
pub struct Machine {
    pub global: Global,
    pub output: Output,
    /// Nanoseconds, which are also clock cycles. It follows from the work done, never from a real clock.
    pub clock: u64,
}

/// What all blocks of a launch see alike.
struct Grid<'a> {
    program: &'a Program,
    launch: &'a Launch,
    /// Each warp's `threadIdx`.
    threads: Vec<[Row; 3]>,
    /// The address of the words with which a cooperative grid synchronises, or 0.
    workspace: u64,
    publishes: bool,
    sampling: bool,
    round: u64,
    /// The last round in which a block was [eventful](Common::eventful).
    quiet_since: u64,
    clock: u64,
}

/// What the warps of a block have in common.
#[derive(Debug, Default)]
struct Common {
    position: [u32; 3],
    shared: Vec<u8>,
    trace: Trace,
    phase: u32,
    /// The instructions left in the block's turn.
    budget: i32,
    /// Whether something has happened in this round that could end a thread's wait.
    eventful: bool,
}

impl Common {
    #[inline(always)]
    fn record(&mut self, site: Option<SiteId>, warp: u8, mask: u32, step: Step) {
        if let Some(site) = site {
            self.trace.records.push(Record { site, warp, mask, phase: self.phase, step });
        }
    }
}

/// Why a launch ends early.
#[derive(Debug)]
enum Failure {
    Fault(CudaError),
    Stop(Box<Stop>),
}

impl From<Stop> for Failure {
    fn from(stop: Stop) -> Self {
        Self::Stop(Box::new(stop))
    }
}

impl From<CudaError> for Failure {
    fn from(error: CudaError) -> Self {
        Self::Fault(error)
    }
}
