//! What the runtime asks of a device, and the modules that it hands over.

use std::sync::Arc;
use std::sync::atomic::{AtomicBool, AtomicU64, Ordering};

use serde::{Deserialize, Serialize};

use super::query::Query;
use crate::evidence::{
    Address, Buffers, CudaError, Ending, Image, Launch, LaunchObserver, Limits, Location, Moment, Op,
};
use crate::findings::DeviceName;
use crate::ptx;

/// The kernels and variables of one compiled source file.
#[derive(Clone, Debug)]
pub struct Module {
    pub ptx: Arc<ptx::Module>,
    /// The forms in which the user's own build holds the kernels.
    pub images: Arc<[Image]>,
    /// That build as NVIDIA's runtime takes it, if it was more than the PTX text. A GPU that can
    /// run none of `images` is given this, so that the refusal is the runtime's own. The simulator
    /// learns from its machine code how many registers and how much stack each function takes.
    pub fatbin: Option<Vec<u8>>,
    /// Each kernel's name in PTX, and the host address that stands for it in launches.
    pub kernels: Vec<(String, Address)>,
    pub variables: Vec<Variable>,
}

/// A `__device__`, `__constant__` or `__managed__` variable that the host can name.
#[derive(Clone, Debug)]
pub struct Variable {
    /// The name in PTX.
    pub symbol: String,
    /// The host address that stands for it in the symbol calls.
    pub handle: Address,
    pub size: u64,
    pub constant: bool,
    pub managed: bool,
}

/// Why a run cannot go on.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
pub enum Stop {
    /// The program is beyond the device, and may well be right.
    #[error("not supported: {what}{}", at.as_ref().map(|at| format!(" at {at}")).unwrap_or_default())]
    Unsupported { what: String, at: Option<Location> },
    /// A kernel's threads have been shown to wait for good.
    #[error("a kernel cannot finish")]
    Hang,
    /// A kernel's threads have been shown to repeat a loop for good.
    #[error("a kernel is in an endless loop")]
    EndlessLoop { at: Option<Location> },
    /// The run was cancelled, though it might have finished.
    #[error("the time limit passed")]
    OutOfTime,
    /// The device could not be opened or used. Holds one sentence for the user.
    #[error("{0}")]
    Unavailable(String),
}

/// What CUDA answers, unless the run must stop.
pub type Answer<T> = Result<Result<T, CudaError>, Stop>;

/// Lets another thread follow a running kernel and cancel it.
#[derive(Debug, Default)]
pub struct Control {
    cancelled: AtomicBool,
    /// The blocks of the running launch that have finished, where the device can tell.
    pub blocks_done: AtomicU64,
    /// The blocks of the latest launch.
    blocks: AtomicU64,
    launches: AtomicU64,
    running: AtomicBool,
}

/// How far a run's kernels have got.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct LaunchProgress {
    /// How many launches have begun.
    pub launches: u64,
    /// Whether the latest is unfinished.
    pub running: bool,
    /// How many of its blocks have finished, where the device can tell.
    pub blocks_done: u64,
    pub blocks: u64,
}

impl Control {
    /// Makes the running launch, and any later one, end soon with [`Stop::OutOfTime`].
    pub fn cancel(&self) {
        self.cancelled.store(true, Ordering::Relaxed);
    }

    pub fn is_cancelled(&self) -> bool {
        self.cancelled.load(Ordering::Relaxed)
    }

    pub(super) fn begin_launch(&self, blocks: u64) {
        self.launches.fetch_add(1, Ordering::Relaxed);
        self.blocks_done.store(0, Ordering::Relaxed);
        self.blocks.store(blocks, Ordering::Relaxed);
        self.running.store(true, Ordering::Relaxed);
    }

    pub(super) fn end_launch(&self) {
        self.running.store(false, Ordering::Relaxed);
    }

    pub fn progress(&self) -> LaunchProgress {
        let [launches, blocks_done, blocks] =
            [&self.launches, &self.blocks_done, &self.blocks].map(|count| count.load(Ordering::Relaxed));
        LaunchProgress { launches, running: self.running.load(Ordering::Relaxed), blocks_done, blocks }
    }
}

/// What kernels have printed.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Output {
    /// From `printf`.
    pub stdout: Vec<u8>,
    /// The messages of failed assertions.
    pub stderr: Vec<u8>,
}

impl Output {
    /// The most text kept for the host. As on a GPU, newer text takes the place of older.
    const LIMIT: usize = 16 << 20;

    pub(crate) fn append(&mut self, stdout: &[u8], stderr: &[u8]) {
        for (kept, text) in [(&mut self.stdout, stdout), (&mut self.stderr, stderr)] {
            if kept.len() > Self::LIMIT {
                kept.drain(..kept.len() - Self::LIMIT / 2);
            }
            kept.extend_from_slice(text);
        }
    }
}

/// Something that runs CUDA. It does all work at once, in the order asked for, and keeps CUDA's
/// last error. As on a GPU, a kernel's fault comes out at the next call that waits for the kernel.
pub trait Device: Send {
    fn name(&self) -> DeviceName;

    fn limits(&self) -> Limits;

    /// Registers a module, and says where each of its variables lies: nowhere, if it cannot load.
    fn load(&mut self, module: &Module) -> Result<Vec<Option<Address>>, Stop>;

    /// Carries out any call but the launch of a registered kernel. Returns 0 if it makes nothing.
    ///
    /// # Safety
    /// The host memory that `op` names must be valid for what CUDA would do with it.
    unsafe fn perform(&mut self, op: &Op, buffers: &Buffers) -> Answer<u64>;

    /// Runs a kernel to its end, calling the observer's `begin` and `trace`, or refuses it.
    fn launch(
        &mut self,
        launch: &Launch,
        buffers: &Buffers,
        observer: &mut dyn LaunchObserver,
        control: &Control,
    ) -> Answer<Ending>;

    /// Answers a question, or takes a setting. On a GPU, a program asks NVIDIA's runtime instead.
    fn query(&mut self, _: Query, _: &Buffers) -> Result<u64, CudaError> {
        Err(CudaError::NOT_SUPPORTED)
    }

    /// Copies bytes of a live buffer without the program noticing, and says whether it could.
    fn read(&mut self, address: Address, bytes: &mut [u8], moment: Moment) -> bool;

    /// Whether the address of freed pinned or managed memory can stay valid, or come to mean another buffer.
    fn reuses_host_memory(&self) -> bool {
        false
    }

    /// What kernels have printed since this was last called. Empty for a device whose driver
    /// writes to the process's own streams.
    fn take_output(&mut self) -> Output {
        Output::default()
    }
}
