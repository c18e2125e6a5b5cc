//! Launches, and questions about kernels.

use std::ffi::c_int;
use std::sync::Mutex;
use std::{mem, slice};

use cudarc::runtime::sys::cudaFuncAttributes;

use super::call::{Call, INVALID_VALUE, NEXT_CALLER, Outcome, Refusal, ask, put, take};
use super::placeholders;
use crate::evidence::{Address, Dim3, HostAccess, HostObserver, LaunchRequest, Op, Shape, Stack};
use crate::program::host::graphs::NodeWork;
use crate::program::host::inspect::stacks::Backtrace;
use crate::program::host::state::Host;
use crate::program::host::threads::{ThreadId, locked, this_thread};
use crate::runtime::{KernelAttribute, Query};

/// A `dim3`, as C passes it by value.
#[derive(Clone, Copy)]
#[repr(C)]
pub struct Sides(pub [u32; 3]);

/// What stands between `<<<` and `>>>`: the start of a `cudaLaunchConfig_t`.
#[derive(Clone, Copy)]
#[repr(C)]
pub struct Configuration {
    pub grid: Sides,
    pub block: Sides,
    pub shared: u64,
    pub stream: u64,
}

/// A `cudaLaunchConfig_t`.
#[repr(C)]
pub struct LaunchConfig {
    pub configuration: Configuration,
    pub attributes: *const LaunchAttribute,
    pub count: u32,
}

/// A `cudaLaunchAttribute`.
#[repr(C)]
pub struct LaunchAttribute {
    id: u32,
    padding: u32,
    value: [u32; 16],
}

/// Values of `cudaLaunchAttributeID`.
pub const COOPERATIVE: u32 = 2;
pub const CLUSTER_DIMENSION: u32 = 4;
const PROGRAMMATIC_EVENT: u32 = 7;
const LAUNCH_COMPLETION_EVENT: u32 = 12;

/// A pointer to each of a kernel's arguments.
pub type Arguments = *const *const u8;

export! {
    Launch cudaLaunchKernel | cudaLaunchKernel_ptsz | __cudaLaunchKernel | __cudaLaunchKernel_ptsz:
        (function: u64, grid: Sides, block: Sides, arguments: Arguments, shared: u64, stream: u64)
        = |call| launch(call, function, Configuration { grid, block, shared, stream }, false, arguments);
    Launch cudaLaunchCooperativeKernel | cudaLaunchCooperativeKernel_ptsz:
        (function: u64, grid: Sides, block: Sides, arguments: Arguments, shared: u64, stream: u64)
        = |call| launch(call, function, Configuration { grid, block, shared, stream }, true, arguments);
    Launch cudaLaunchKernelExC | cudaLaunchKernelExC_ptsz: (extended: *const LaunchConfig, function: u64, arguments: Arguments)
        = |call| launch_extended(call, take(extended)?, function, arguments);
    // A kernel's address serves as its handle.
    Local cudaGetKernel | __cudaGetKernel: (out: *mut u64, function: u64) = |_| put(out, function);
    Watched cudaFuncSetAttribute: (function: u64, attribute: u32, value: c_int)
        = |call| call.perform(Op::SetKernelAttribute { function: Address(function), attribute, value });

    Query cudaFuncSetCacheConfig | cudaFuncSetSharedMemConfig: (function: u64, _preference: u32)
        = |_| attribute(function, KernelAttribute::NumRegs).map(drop);
    Query cudaFuncGetAttributes: (out: *mut cudaFuncAttributes, function: u64) = |_| put(out, attributes(function)?);
    Query cudaOccupancyMaxActiveBlocksPerMultiprocessor: (out: *mut u32, function: u64, threads: u32, shared: u64)
        = |_| put(out, occupancy(function, threads, shared)?);
    Query cudaOccupancyMaxActiveBlocksPerMultiprocessorWithFlags:
        (out: *mut u32, function: u64, threads: u32, shared: u64, _flags: u32)
        = |_| put(out, occupancy(function, threads, shared)?);
}

/// The `<<<>>>` whose arguments are being evaluated, each with its thread and its place. A
/// thread-local list would be gone by the time that a static destructor launches a kernel.
static CONFIGURED: Mutex<Vec<(ThreadId, Configuration, Backtrace)>> = Mutex::new(Vec::new());

#[unsafe(no_mangle)]
extern "C" fn __cudaPushCallConfiguration(grid: Sides, block: Sides, shared: u64, stream: u64) -> u32 {
    let thread = this_thread();
    let launch = (thread, Configuration { grid, block, shared, stream }, Backtrace::of_call());
    locked(&CONFIGURED).push(launch);
    0
}

#[unsafe(no_mangle)]
extern "C" fn __cudaPopCallConfiguration(
    grid: &mut Sides,
    block: &mut Sides,
    shared: &mut u64,
    stream: &mut u64,
) -> u32 {
    /// `cudaErrorMissingConfiguration`.
    const MISSING: u32 = 52;
    let thread = this_thread();
    let mut configured = locked(&CONFIGURED);
    let Some(latest) = configured.iter().rposition(|(owner, ..)| *owner == thread) else { return MISSING };
    let (_, configuration, backtrace) = configured.remove(latest);
    Configuration { grid: *grid, block: *block, shared: *shared, stream: *stream } = configuration;
    // The launch comes next, from a stub that claims to be on the kernel's own line.
    NEXT_CALLER.set(Some(backtrace));
    0
}

/// # Safety
/// `arguments` must point to an argument for each of the kernel's parameters.
pub unsafe fn launch(
    call: &Call,
    function: u64,
    configuration: Configuration,
    cooperative: bool,
    arguments: Arguments,
) -> Outcome {
    // SAFETY: passed on from the caller.
    unsafe { call.pass_on_if_unwatched(function, arguments) }?;
    let Configuration { grid, block, shared, stream } = configuration;
    let shape = Shape { grid: Dim3(grid.0), block: Dim3(block.0), shared, cooperative };
    let function = Address(function);
    let request = LaunchRequest { function, shape, stream: call.stream(stream), returns_error: !call.is_chevrons };
    Host::with(|host| {
        host.guard.lift();
        for handle in placeholders::take_changed() {
            let access = HostAccess { address: handle, write: true, stack: Stack::default(), in_thrust: false };
            host.session.observer.host_access(access, &host.session.buffers);
        }
        // SAFETY: passed on from the caller.
        let packed = unsafe { pack(host, function, arguments) }?;
        if !host.captures.takes(request.stream).map_err(|error| call.fail(host, error))? {
            return call.launch(host, request, packed);
        }
        let work = call.kernel_node(host, request, packed).inspect_err(|_| _ = host.captures.forbid(request.stream))?;
        let node = host.captures.add(&mut host.graphs, request.stream, work, call.call_site());
        node.map(drop).map_err(|error| call.fail(host, error))
    })
}

/// Lays a kernel's arguments out as it says.
///
/// # Safety
/// As for [`launch`].
pub unsafe fn pack(host: &mut Host, function: Address, arguments: Arguments) -> Outcome<Vec<u8>> {
    host.require(function);
    let mut packed = Vec::new();
    for (index, parameter) in host.session.kernel(function).iter().flat_map(|kernel| &kernel.parameters).enumerate() {
        let argument = if arguments.is_null() { return Err(INVALID_VALUE) } else { arguments.wrapping_add(index) };
        packed.resize(parameter.offset as usize, 0);
        // SAFETY: passed on from the caller.
        packed.extend(unsafe { slice::from_raw_parts(*argument, parameter.size as usize) });
    }
    Ok(packed)
}

impl Call {
    /// A launch that can never run is made at once, for the device to refuse and the checks to explain.
    pub fn kernel_node(&self, host: &mut Host, request: LaunchRequest, arguments: Vec<u8>) -> Outcome<NodeWork> {
        if !host.session.may_accept(request) {
            self.launch(host, request, arguments.clone())?;
        }
        Ok(NodeWork::Kernel(request, arguments.into()))
    }
}

/// # Safety
/// As for [`launch`], and `extended` must count its attributes truly.
pub unsafe fn launch_extended(call: &Call, extended: LaunchConfig, function: u64, arguments: Arguments) -> Outcome {
    // SAFETY: passed on from the caller.
    unsafe { call.pass_on_if_unwatched(function, arguments) }?;
    let mut cooperative = false;
    for index in 0..extended.count as usize {
        // SAFETY: passed on from the caller.
        let LaunchAttribute { id, value, .. } = unsafe { take(extended.attributes.wrapping_add(index)) }?;
        match id {
            COOPERATIVE => cooperative = value[0] != 0,
            CLUSTER_DIMENSION if value[..3] != [1; 3] => return Err(Refusal::Unsupported("thread block clusters")),
            PROGRAMMATIC_EVENT | LAUNCH_COMPLETION_EVENT => return Err(Refusal::Unsupported("a launch's own events")),
            // The others are advice on speed.
            _ => {}
        }
    }
    // SAFETY: passed on from the caller.
    unsafe { launch(call, function, extended.configuration, cooperative, arguments) }
}

pub fn attribute(function: u64, which: KernelAttribute) -> Outcome<c_int> {
    Ok(ask(Query::Kernel(Address(function), which))? as c_int)
}

fn attributes(function: u64) -> Outcome<cudaFuncAttributes> {
    let attribute = |which| attribute(function, which);
    Ok(cudaFuncAttributes {
        sharedSizeBytes: attribute(KernelAttribute::SharedSizeBytes)? as usize,
        localSizeBytes: attribute(KernelAttribute::LocalSizeBytes)? as usize,
        maxThreadsPerBlock: attribute(KernelAttribute::MaxThreadsPerBlock)?,
        numRegs: attribute(KernelAttribute::NumRegs)?,
        ptxVersion: attribute(KernelAttribute::PtxVersion)?,
        binaryVersion: attribute(KernelAttribute::BinaryVersion)?,
        maxDynamicSharedSizeBytes: attribute(KernelAttribute::MaxDynamicSharedSizeBytes)?,
        preferredShmemCarveout: -1,
        // SAFETY: the structure holds only integers.
        ..unsafe { mem::zeroed() }
    })
}

pub fn occupancy(function: u64, threads: u32, shared: u64) -> Outcome<u32> {
    Ok(ask(Query::Occupancy { function: Address(function), threads, shared })? as u32)
}
