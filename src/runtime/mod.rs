//! The CUDA runtime as one Rust interface, which records each call and its result.

mod allocator;
mod children;
mod descriptors;
mod device;
mod freed;
mod laboratory;
mod last_error;
mod loading;
mod markers;
mod query;
mod requests;
mod reserved;
mod unwatched;

use std::collections::BTreeSet;
use std::sync::Arc;

use rustc_hash::FxHashMap;

pub use descriptors::{BadDescriptor, ChannelDescriptor, ResourceDescriptor, SamplerDescriptor};
pub use device::{Answer, Control, Device, LaunchProgress, Module, Output, Stop, Variable};
pub use laboratory::Replayer;
pub use query::{Attribute, KernelAttribute, Limit, Query};

use self::allocator::Allocator;
use self::children::CallingModule;
use self::freed::Freed;
use self::laboratory::DeviceLaboratory;
use crate::evidence::{
    Address, Buffer, BufferId, Buffers, ByteSet, Call, CallObserver, CudaError, Ending, HostArguments, Image, Kernel,
    Launch, LaunchObserver, LaunchRequest, Memory, Moment, Nesting, Op, Stack,
};
use crate::pages::mappings;

/// Who makes a call.
#[derive(Clone, Debug)]
pub struct Caller {
    /// The function's name, such as `cudaMemcpy`.
    pub api: &'static str,
    pub stack: Stack,
    pub host: HostArguments,
}

impl Caller {
    /// For a call of whose host memory nothing is known.
    pub fn new(api: &'static str, stack: Stack) -> Self {
        Self { api, stack, host: HostArguments::default() }
    }
}

/// A device, and the observer of all that is done with it.
pub struct Runtime<O> {
    device: Box<dyn Device>,
    allocator: Allocator,
    freed: Freed,
    replayer: Box<dyn Replayer>,
    control: Arc<Control>,
    kernels: FxHashMap<Address, (Arc<Kernel>, Arc<[Image]>)>,
    /// The module of each kernel that may make CUDA calls.
    calling_modules: FxHashMap<Address, Arc<CallingModule>>,
    /// Whether the latest kernel died.
    has_faulted: bool,
    /// Whether the device has been reset since its variables were located.
    was_reset: bool,
    /// The pinned and managed buffers that hold [`markers`].
    marked: BTreeSet<BufferId>,
    /// The bytes of the buffers whose markers have been put back.
    remarked: u64,
    /// The value of each handle of a graph's conditional nodes.
    pub conditions: FxHashMap<u64, u32>,
    pub buffers: Buffers,
    pub observer: O,
}

impl<O: CallObserver + LaunchObserver> Runtime<O> {
    pub fn new(device: Box<dyn Device>, replayer: Box<dyn Replayer>, observer: O) -> Self {
        Self {
            device,
            allocator: Allocator::default(),
            freed: Freed::default(),
            replayer,
            control: Arc::default(),
            kernels: FxHashMap::default(),
            calling_modules: FxHashMap::default(),
            has_faulted: false,
            was_reset: false,
            marked: BTreeSet::new(),
            remarked: 0,
            conditions: FxHashMap::default(),
            buffers: Buffers::default(),
            observer,
        }
    }

    /// Does without red zones and the quarantine, so that the device's own placing of buffers can be tested.
    pub fn allocate_as_asked(&mut self) {
        self.allocator.is_off = true;
    }

    pub fn device(&self) -> &dyn Device {
        &*self.device
    }

    pub fn control(&self) -> Arc<Control> {
        Arc::clone(&self.control)
    }

    /// See [`Device::take_output`].
    pub fn take_output(&mut self) -> Output {
        self.device.take_output()
    }

    /// See [`CallObserver::nest`].
    pub fn nest(&mut self, nesting: Nesting) {
        self.observer.nest(nesting, &self.buffers);
    }

    /// See [`Device::query`].
    pub fn query(&mut self, query: Query) -> Result<u64, CudaError> {
        self.device.query(query, &self.buffers)
    }

    /// Copies bytes of a live buffer without the observer noticing, and says whether it could.
    pub fn peek(&mut self, address: Address, bytes: &mut [u8]) -> bool {
        self.device.read(address, bytes, Moment::Now)
    }

    /// The kernel registered under `function`.
    pub fn kernel(&self, function: Address) -> Option<&Arc<Kernel>> {
        self.kernels.get(&function).map(|(kernel, _)| kernel)
    }

    /// Whether a launch is of a kernel, and within every limit that the program cannot raise.
    pub fn may_accept(&self, request: LaunchRequest) -> bool {
        let launch = self.describe(request, Vec::new(), &Stack::default());
        launch.is_some_and(|launch| launch.fits(&self.device.limits(), Some(u64::MAX)))
    }

    /// `None` unless the function is a kernel.
    fn describe(&self, request: LaunchRequest, arguments: Vec<u8>, stack: &Stack) -> Option<Launch> {
        let LaunchRequest { function, shape, stream, .. } = request;
        let (kernel, images) = self.kernels.get(&function).cloned()?;
        let textures = self.buffers.textures.used_by(&kernel, &arguments);
        Some(Launch { function, kernel, images, shape, stream, arguments, textures, stack: Arc::clone(stack) })
    }

    /// Makes any call but a launch.
    ///
    /// # Safety
    /// The host memory that `op` names must be valid for what CUDA would do with it.
    pub unsafe fn call(&mut self, caller: Caller, op: Op) -> Answer<u64> {
        if !matches!(op, Op::LastError { .. } | Op::Query { .. } | Op::Reset) {
            self.relocate_variables()?;
        }
        if let Some(movement) = op.movement(&self.buffers) {
            let ends = movement.from.into_iter().chain([movement.to]);
            self.clear_markers(ends.filter_map(|rows| Some(self.buffers.at(rows.start)?.id)).collect());
        }
        if let Op::Library(call) = &op {
            self.clear_markers(call.operands.iter().filter_map(|it| Some(it.buffer(&self.buffers)?.id)).collect());
        }
        let freed = self.freed_by(&op);
        if !freed.is_empty() {
            self.leaving(&freed);
        }
        // An overrun of the host's memory is left undone, so that the program and its report survive it.
        let harmless = op.within(&caller.host, &self.buffers);
        // SAFETY: passed on from the caller.
        let result =
            unsafe { self.allocator.perform(&mut *self.device, harmless.as_ref().unwrap_or(&op), &self.buffers) }?;
        self.was_reset |= op == Op::Reset;
        if let Ok(value) = result {
            freed.into_iter().for_each(|id| self.enter_freed(id, Arc::clone(&caller.stack)));
            self.track(&caller, &op, Address(value));
            self.buffers.follow_textures(&op, value, &caller.stack);
            if let Op::Allocate { memory: Memory::Managed | Memory::Pinned, size: 1.., .. } = op
                && let Some(buffer) = self.buffers.at(Address(value))
            {
                // SAFETY: it has just been allocated, and the program has not been given it yet.
                unsafe { markers::mark(buffer) };
                self.marked.insert(buffer.id);
            }
        }
        self.tell_observer(caller, op, result);
        Ok(result)
    }

    fn tell_observer(&mut self, Caller { api, stack, host }: Caller, op: Op, result: Result<u64, CudaError>) {
        let lab = &mut DeviceLaboratory(&mut *self.device, &mut *self.replayer);
        self.observer.call(&Call { api, stack, op, host, result }, &self.buffers, lab);
    }

    /// Answers a call with `error`, without asking the device.
    pub fn refuse(&mut self, caller: Caller, op: Op, error: CudaError) -> Answer<u64> {
        self.tell_observer(caller, op, Err(error));
        Ok(Err(error))
    }

    /// Launches a kernel, with `arguments` laid out as it says, and then whatever that has launched.
    pub fn launch(&mut self, caller: Caller, request: LaunchRequest, arguments: Vec<u8>) -> Answer<u64> {
        let stack = Arc::clone(&caller.stack);
        let result = self.launch_alone(caller, request, arguments)?;
        if result.is_ok() {
            self.run_children(request, stack)?;
        }
        Ok(result)
    }

    fn launch_alone(&mut self, caller: Caller, request: LaunchRequest, arguments: Vec<u8>) -> Answer<u64> {
        self.relocate_variables()?;
        let op = Op::Launch(request);
        let Some(launch) = self.describe(request, arguments, &caller.stack) else {
            // SAFETY: a launch of an unknown function names no host memory.
            return unsafe { self.call(caller, op) };
        };
        let cleared = self.clear_markers(match self.marked.is_empty() || launch.kernel.may_follow_pointers() {
            true => self.marked.iter().copied().collect(),
            false => launch.given(&self.buffers).map(|buffer| buffer.id).collect(),
        });
        self.control.begin_launch(request.shape.grid.count());
        let outcome = self.device.launch(&launch, &self.buffers, &mut self.observer, &self.control)?;
        self.control.end_launch();
        let result = match outcome {
            Ok(ending) => {
                self.has_faulted = ending.fault.is_some();
                let [host_memory, host_code] =
                    ['r', 'x'].map(|right| ending.fault.map(|_| mappings(right)).unwrap_or_default());
                let lab = &mut DeviceLaboratory(&mut *self.device, &mut *self.replayer);
                self.observer.end(Ending { host_memory, host_code, ..ending }, &self.buffers, lab);
                Ok(0)
            }
            Err(error) => {
                self.observer.refused(&launch, error);
                Err(error)
            }
        };
        self.tell_observer(caller, op, result);
        if result.is_ok() && !self.has_faulted {
            self.restore_markers(cleared);
        }
        Ok(result)
    }

    /// Tells the observer what the host has not written in those of these buffers that are still marked.
    fn clear_markers(&mut self, ids: Vec<BufferId>) -> Vec<(BufferId, ByteSet)> {
        let mut cleared = Vec::new();
        for buffer in ids.into_iter().filter(|id| self.marked.remove(id)).map(|id| &self.buffers[id]) {
            // SAFETY: a freed buffer is no longer marked, and no kernel runs between calls.
            let bytes = unsafe { markers::clear(buffer) };
            self.observer.unset(buffer, bytes.clone());
            cleared.extend((!bytes.is_empty()).then_some((buffer.id, bytes)));
        }
        cleared
    }

    /// Puts back the markers of the buffers that a launch could have reached, but had nothing to do with.
    fn restore_markers(&mut self, cleared: Vec<(BufferId, ByteSet)>) {
        const MOST_REMARKED: u64 = 64 << 20;
        /// What a small buffer counts as.
        const LEAST: u64 = 64 << 10;
        for (id, bytes) in cleared {
            let is_due = self.remarked < MOST_REMARKED && self.observer.is_unused(id);
            // SAFETY: it was live when the launch began, and that has ended.
            if is_due && unsafe { markers::restore(&self.buffers[id], &bytes) } {
                self.remarked += markers::ends(&self.buffers[id]).len().max(LEAST);
                self.marked.insert(id);
            }
        }
    }

    /// Enters the buffer that a call has `made`, if it is one that makes any.
    fn track(&mut self, caller: &Caller, op: &Op, made: Address) {
        let (memory, size, pitch) = match *op {
            Op::Allocate { memory, size, .. } => (memory, size, None),
            Op::Pin { size, .. } => (Memory::Pinned, size, None),
            Op::AllocateRows { width, height } => {
                let pitch = width.next_multiple_of(Op::PITCH);
                (Memory::Device, pitch * height, Some((width, pitch)))
            }
            _ => return,
        };
        if size > 0 {
            let (id, allocated) = (self.buffers.next_id(), Arc::clone(&caller.stack));
            let variable = caller.host.variable.as_ref();
            self.buffers.insert(Buffer {
                id,
                memory,
                base: made,
                size,
                name: variable.map(|variable| variable.name.clone()),
                element: variable.and_then(|variable| variable.element.clone()),
                symbol: None,
                pitch,
                red_zone: self.allocator.latest_red_zone,
                is_collected: caller.host.is_collected,
                allocated,
                freed: None,
            });
        }
    }

    /// The buffers that are gone if `op` succeeds.
    fn freed_by(&self, op: &Op) -> Vec<BufferId> {
        match *op {
            Op::Free { address, .. } | Op::Unpin { address } => {
                let named = self.buffers.live_at(address).filter(|buffer| buffer.base == address);
                named.map(|buffer| buffer.id).into_iter().collect()
            }
            Op::Reset => self.buffers.live().filter(|buffer| buffer.symbol.is_none()).map(|buffer| buffer.id).collect(),
            _ => Vec::new(),
        }
    }

    fn leaving(&mut self, leaving: &[BufferId]) {
        self.observer.leaving(leaving, &self.buffers, &mut DeviceLaboratory(&mut *self.device, &mut *self.replayer));
    }

    /// Gives the observer a last look at memory, when the program has ended between calls.
    pub fn finish(&mut self) {
        // Reading would start a GPU up again.
        if !self.was_reset {
            self.leaving(&self.buffers.live().map(|buffer| buffer.id).collect::<Vec<_>>());
        }
    }
}
