//! The state of the device, of a launch and of a block, as a running warp sees them.

use std::ops::Range;
use std::sync::{Arc, Mutex};

use super::access::queue::QueuedStores;
use super::access::unwritten::Unwritten;
use super::budget::Budget;
use super::dataflow::DataflowRecorder;
use super::hang::observation::Observation;
use crate::evidence::{Buffers, ByNonFinite, CudaError, Experiment, Launch, Record, SiteId, Step, Trace};
use crate::runtime::{Output, Stop};
use crate::sim::code::Program;
use crate::sim::memory::Global;
use crate::sim::model::Model;
use crate::sim::registers::Row;

/// What outlasts a launch, and only one warp at a time may change.
#[derive(Debug, Default)]
pub struct DeviceState {
    pub model: Model,
    pub budget: Budget,
    pub global: Global,
    /// What the running launch has printed.
    pub output: Output,
    /// Nanoseconds, which are also clock cycles. It follows from the work done, never from a real clock.
    pub clock: u64,
    /// See [`Ending::non_finite`](crate::evidence::Ending::non_finite).
    pub non_finite: ByNonFinite<Option<u64>>,
    /// Whether a thread has called `printf`, `malloc` or `free`, whose effects no footprint shows.
    pub has_called_builtin: bool,
    /// For a replay that records its dataflow.
    pub dataflow: Option<Arc<Mutex<DataflowRecorder>>>,
}

/// What all blocks of a launch see alike.
pub struct Grid<'a> {
    pub program: &'a Program,
    pub launch: &'a Launch,
    pub buffers: &'a Buffers,
    pub model: Model,
    /// The bytes of stack for each thread.
    pub stack: u64,
    /// If only some blocks are being run again.
    pub experiment: Option<&'a Experiment<'a>>,
    /// How many blocks are to run.
    pub blocks: u64,
    pub dataflow: Option<Arc<Mutex<DataflowRecorder>>>,
    /// Each warp's `threadIdx`.
    pub threads: Arc<[[Row; 3]]>,
    /// The address of the words with which a cooperative grid synchronises, or 0.
    pub workspace: u64,
    pub publishes: bool,
    /// Whether the order of the trace matters across blocks.
    pub ordered: bool,
    pub sampling: bool,
    /// Whether its stores to global memory may be [queued](super::access::queue).
    pub queues_stores: bool,
    /// Whether it may then read what it has queued.
    pub changes_its_input: bool,
    /// The addresses of each shared array, if [quiet accesses](crate::ptx::Analysis::quiet) may go unrecorded.
    pub screened_arrays: Vec<Range<u32>>,
    pub round: u64,
    pub clock: u64,
}

impl Grid<'_> {
    /// The `blockIdx` of one of the blocks that are to run.
    pub fn position(&self, block: u64) -> [u32; 3] {
        self.experiment
            .map_or_else(|| self.launch.shape.grid.position(block), |experiment| experiment.blocks[block as usize])
    }
}

/// What the warps of a block have in common.
#[derive(Debug, Default)]
pub struct BlockState {
    pub position: [u32; 3],
    pub shared: Vec<u8>,
    pub unwritten: Unwritten,
    pub queued: QueuedStores,
    pub trace: Trace,
    pub phase: u32,
    /// The barrier at which the first lanes wait for the next phase.
    pub first_barrier: Option<SiteId>,
    /// The instructions left in the block's turn.
    pub budget: i32,
    /// Only while the launch is being examined for a hang.
    pub observation: Option<Box<Observation>>,
}

impl BlockState {
    #[inline(always)]
    pub fn record(&mut self, site: Option<SiteId>, warp: u8, mask: u32, step: Step) {
        if let Some(site) = site {
            self.trace.records.push(Record { site, warp, mask, phase: self.phase, step });
        }
    }
}

/// Why a launch ends early.
#[derive(Debug)]
pub enum Failure {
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
