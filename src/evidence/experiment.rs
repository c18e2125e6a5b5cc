//! Running some blocks of a launch again, on a copy of its memory, with one thing changed.

use std::collections::BTreeMap;

use super::{Address, Buffers, CudaError, Dataflow, Followed, Launch, SharedArray, Trace};

/// Which contents of memory are meant.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Moment {
    /// What the launch that has just ended found. Bytes that it could not have read may be as it left them.
    BeforeLaunch,
    Now,
}

/// Parts of the program's buffers, each under its address. They never overlap.
pub type MemoryCopy = BTreeMap<u64, Vec<u8>>;

/// What a copy holds at an address.
pub fn byte_in(memory: &MemoryCopy, address: u64) -> Option<u8> {
    let (start, bytes) = memory.range(..=address).next_back()?;
    bytes.get((address - start) as usize).copied()
}

/// The memory of a block that starts filled with some byte. The rest starts as zeros.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum Fill {
    #[default]
    Nothing,
    Shared {
        start: u64,
        size: u64,
        byte: u8,
    },
    Local(u8),
    Registers(u8),
    /// What a thread gets from `malloc`.
    Heap(u8),
}

/// What to run again, and how.
#[derive(Clone, Copy, Debug)]
pub struct Experiment<'a> {
    /// The kernel sees this launch's `gridDim` and `blockDim`, whichever blocks run.
    pub launch: &'a Launch,
    /// The `blockIdx` of each block that runs. It may lie outside the grid.
    pub blocks: &'a [[u32; 3]],
    /// Added to every `threadIdx`.
    pub thread_offset: [u32; 3],
    pub fill: Fill,
    /// The bytes on either side of each buffer that threads may stray into without a fault.
    pub margin: u64,
    /// The instructions, counted by warp, after which it is given up.
    pub most_work: u64,
    /// The threads whose values go into [`Replay::dataflow`], if any.
    pub followed: Option<Followed>,
}

impl<'a> Experiment<'a> {
    /// These blocks, with nothing changed.
    pub fn of(launch: &'a Launch, blocks: &'a [[u32; 3]], most_work: u64) -> Self {
        Self { launch, blocks, thread_offset: [0; 3], fill: Fill::default(), margin: 0, most_work, followed: None }
    }
}

/// How an experiment ended.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum ReplayEnd {
    Finished,
    Fault(CudaError),
    /// It took too long, or came to something that the simulator cannot run.
    GivenUp,
}

/// What an experiment showed.
#[derive(Debug)]
pub struct Replay {
    /// Every record. Blocks are numbered by their place in [`Experiment::blocks`], and every local
    /// access is there too, with its address in the thread's stack.
    pub traces: Vec<Trace>,
    pub shared: Vec<SharedArray>,
    /// The memory that it was given, as it left it.
    pub memory: MemoryCopy,
    pub printed: Vec<u8>,
    /// The instructions that it ran, counted by warp.
    pub work: u64,
    pub end: ReplayEnd,
    /// If it was asked for, and did not grow too large.
    pub dataflow: Option<Dataflow>,
}

impl Replay {
    /// What it left at an address, if it was given that.
    pub fn byte(&self, address: u64) -> Option<u8> {
        byte_in(&self.memory, address)
    }
}

/// Where the checks read the device's memory and run experiments. The program notices neither.
pub trait Laboratory {
    /// Copies bytes of a live buffer, and says whether it could.
    fn read(&mut self, address: Address, bytes: &mut [u8], moment: Moment) -> bool;

    /// Runs an experiment on the simulator. What `memory` does not hold reads as zero.
    fn replay(&mut self, experiment: &Experiment, memory: MemoryCopy, buffers: &Buffers) -> Option<Replay>;
}
