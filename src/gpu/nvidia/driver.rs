//! The watcher's own work, done through the driver.

use std::ffi::CString;
use std::ops::Range;
use std::ptr::null_mut;
use std::time::{Duration, Instant};

use cudarc::driver::sys::{self, CUfunction_attribute as Attribute, CUlimit, CUresult};

use super::NvidiaGpu;
use super::calls::pointers;
use super::compiled::CompiledModule;
use super::facts::driver;
use crate::evidence::{Address, CudaError, Launch, Shape, Stream};
use crate::gpu::machine::{AddedLaunch, Machine, STACK_FACTOR};
use crate::gpu::rewrite::Standalone;
use crate::runtime::{Answer, Control, Module, Stop};

/// Most kernels end within this time, and are waited for without sleeping.
const SPIN: Duration = Duration::from_millis(2);
const NAP: Duration = Duration::from_micros(50);
/// Where the watcher's work goes. Work in the legacy stream would cost more for each stream that the program has.
const OWN_STREAM: sys::CUstream = Stream::PER_THREAD.0 as _;

/// Creates the first GPU's primary context, which takes some tenths of a second. It becomes current on no thread.
pub fn start_context() {
    // SAFETY: the call fills one handle. If it fails, so will the program's first call that needs a context.
    unsafe { sys::cuDevicePrimaryCtxRetain(&mut null_mut(), 0) };
}

/// Whether work on a stream is carried out, rather than captured in a graph.
pub(super) fn runs_at_once(stream: Stream) -> bool {
    let none = sys::CUstreamCaptureStatus::CU_STREAM_CAPTURE_STATUS_NONE;
    let mut status = none;
    // SAFETY: the handle is the program's, and the driver checks it as it would for the launch.
    driver(unsafe { sys::cuStreamIsCapturing(stream.0 as _, &mut status) }).is_ok() && status == none
}

/// Reads device, managed or pinned memory, and says whether it could.
pub(super) fn copy_to_host(address: Address, bytes: &mut [u8]) -> bool {
    // SAFETY: the slice is filled before the call returns, and the driver checks the address.
    driver(unsafe { sys::cuMemcpy(bytes.as_mut_ptr() as u64, address.0, bytes.len()) }).is_ok()
}

fn attribute(function: sys::CUfunction, which: Attribute) -> u64 {
    let mut value = 0;
    // SAFETY: the function is the runtime's, and `value` is the one integer that the call fills.
    unsafe { sys::cuFuncGetAttribute(&mut value, which, function) };
    value as u64
}

/// Changes the bytes of stack that each thread has, and says whether there was memory for that.
fn set_stack(bytes: usize) -> bool {
    // SAFETY: if it fails, the limit stays.
    driver(unsafe { sys::cuCtxSetLimit(CUlimit::CU_LIMIT_STACK_SIZE, bytes) }).is_ok()
}

/// Gives each thread as much of a twin's stack as there is memory for, and returns the bytes that it had.
fn grow_stack() -> usize {
    let (mut old, mut factor) = (0, STACK_FACTOR as usize);
    // SAFETY: `old` is the one integer that the call fills.
    unsafe { sys::cuCtxGetLimit(&mut old, CUlimit::CU_LIMIT_STACK_SIZE) };
    while factor > 1 && !set_stack(old * factor) {
        factor /= 2;
    }
    old
}

impl NvidiaGpu {
    /// The driver's handle for a kernel that rewriting has added.
    fn added(&self, function: Address) -> Result<sys::CUfunction, CudaError> {
        self.libraries.get(&function).map_or_else(|| self.functions.kernel(function), CompiledModule::function)
    }

    /// How many blocks of this shape can be resident at once.
    fn resident_blocks(&self, function: sys::CUfunction, shape: Shape) -> u64 {
        let (mut blocks, threads, shared) = (0, shape.block.count() as i32, shape.shared as usize);
        // SAFETY: as in `attribute`.
        unsafe { sys::cuOccupancyMaxActiveBlocksPerMultiprocessor(&mut blocks, function, threads, shared) };
        blocks as u64 * u64::from(self.facts.multiprocessors)
    }

    fn start(&self, job: &AddedLaunch) -> Result<(), CudaError> {
        let function = self.added(job.function)?;
        let ([a, b, c], [x, y, z], shared) = (job.shape.grid.0, job.shape.block.0, job.shape.shared as u32);
        let mut pointers = pointers(&job.parameters, &job.arguments);
        let (stream, arguments) = (OWN_STREAM, pointers.as_mut_ptr().cast());
        // SAFETY: there is a pointer to each of the kernel's parameters, which the driver copies at once.
        driver(unsafe {
            match job.shape.cooperative {
                true => sys::cuLaunchCooperativeKernel(function, a, b, c, x, y, z, shared, stream, arguments),
                false => sys::cuLaunchKernel(function, a, b, c, x, y, z, shared, stream, arguments, null_mut()),
            }
        })
    }

    /// Waits for a stream's work, in a way that can be cancelled.
    pub(super) fn wait(
        &mut self,
        stream: Stream,
        control: &Control,
        meanwhile: &mut dyn FnMut() -> bool,
    ) -> Answer<()> {
        let mut busy = Instant::now();
        // SAFETY: work has just been put on this stream.
        while unsafe { sys::cuStreamQuery(stream.0 as _) } == CUresult::CUDA_ERROR_NOT_READY {
            if control.is_cancelled() {
                self.hung = true;
                return Err(Stop::OutOfTime);
            }
            if meanwhile() {
                busy = Instant::now();
            } else if busy.elapsed() > SPIN {
                std::thread::sleep(NAP);
            }
        }
        // SAFETY: as above. Unlike a query, this also prints what the kernel has printed.
        let outcome = driver(unsafe { sys::cuStreamSynchronize(stream.0 as _) });
        self.concealed_fault |= outcome.is_err();
        Ok(outcome)
    }
}

impl Machine for NvidiaGpu {
    /// More than the warps that are resident at once, and quick to pin.
    const SLOTS: u64 = 1 << 14;

    fn load_rewritten(
        &mut self,
        module: &Module,
        text: &str,
        added: &[(String, Address)],
    ) -> Option<Vec<Option<Address>>> {
        self.register(module, text.as_bytes(), &[&module.kernels, added].concat()).ok()
    }

    /// Half of the processors, since two may share a core.
    fn compilers(&self) -> usize {
        std::thread::available_parallelism().map_or(1, |count| count.get().div_ceil(2))
    }

    fn compile(&mut self, modules: &[Standalone]) -> Vec<Option<Address>> {
        // The driver may refuse a module only when it comes to load it in a context.
        let loaded =
            CompiledModule::compile_all(modules).into_iter().map(|each| each.filter(|it| it.function().is_ok()));
        let mut keep = |library: CompiledModule| {
            let handle = library.handle();
            self.libraries.insert(handle, library);
            handle
        };
        loaded.map(|library| library.map(&mut keep)).collect()
    }

    fn locate(&mut self, kernel: Address, variable: &str) -> Option<u64> {
        let (function, name) = (self.functions.kernel(kernel).ok()?, CString::new(variable).ok()?);
        let (mut module, mut address) = (null_mut(), 0);
        // SAFETY: the function is the runtime's, and each call fills one word.
        unsafe {
            driver(sys::cuFuncGetModule(&mut module, function)).ok()?;
            driver(sys::cuModuleGetGlobal_v2(&mut address, null_mut(), module, name.as_ptr())).ok()?;
        }
        Some(address)
    }

    fn most_resident(&mut self, function: Address, shape: Shape) -> Result<u64, CudaError> {
        Ok(self.resident_blocks(self.added(function)?, shape))
    }

    fn admits(&mut self, launch: &Launch) -> bool {
        if self.hung || self.concealed_fault {
            return false;
        }
        // This also makes the context current, on a thread that has not yet used it.
        let Ok(function) = self.functions.kernel(launch.function) else { return false };
        self.arrays.read_for(launch);
        let dynamic_shared = attribute(function, Attribute::CU_FUNC_ATTRIBUTE_MAX_DYNAMIC_SHARED_SIZE_BYTES);
        let mut device = 0;
        launch.fits(&self.facts.limits, Some(dynamic_shared))
            && launch.shape.block.count() <= attribute(function, Attribute::CU_FUNC_ATTRIBUTE_MAX_THREADS_PER_BLOCK)
            && (!launch.shape.cooperative || launch.shape.grid.count() <= self.resident_blocks(function, launch.shape))
            && runs_at_once(launch.stream)
            // SAFETY: `device` is the one integer that the first call fills.
            && unsafe { driver(sys::cuCtxGetDevice(&mut device)).and(driver(sys::cuCtxSynchronize())) }.is_ok()
            && device == 0
    }

    fn widen(&mut self, function: Address) -> Result<u64, CudaError> {
        let function = self.added(function)?;
        let room = self.facts.most_shared - attribute(function, Attribute::CU_FUNC_ATTRIBUTE_SHARED_SIZE_BYTES);
        let which = Attribute::CU_FUNC_ATTRIBUTE_MAX_DYNAMIC_SHARED_SIZE_BYTES;
        // SAFETY: the function is the runtime's.
        driver(unsafe { sys::cuFuncSetAttribute(function, which, room as i32) }).map(|()| room)
    }

    fn allocation(&mut self, address: u64) -> Option<Range<u64>> {
        let (mut start, mut size) = (0, 0);
        // SAFETY: the call fills these two integers, and only looks the address up.
        driver(unsafe { sys::cuMemGetAddressRange_v2(&mut start, &mut size, address) }).ok()?;
        Some(start..start + size as u64)
    }

    fn allocate(&mut self, size: u64, pinned: bool) -> Result<u64, CudaError> {
        let (mut host, mut device) = (null_mut(), 0);
        // SAFETY: each call fills one pointer.
        unsafe {
            match pinned {
                true => driver(sys::cuMemHostAlloc(&mut host, size as usize, sys::CU_MEMHOSTALLOC_DEVICEMAP))
                    .map(|()| host as u64),
                false => driver(sys::cuMemAlloc_v2(&mut device, size as usize)).map(|()| device),
            }
        }
    }

    fn release(&mut self, address: u64, pinned: bool) {
        // SAFETY: the memory is from `allocate`, and no kernel is running that could use it.
        match (self.hung, pinned) {
            (true, _) => {}
            (_, true) => _ = unsafe { sys::cuMemFreeHost(address as _) },
            (_, false) => _ = unsafe { sys::cuMemFree_v2(address) },
        }
    }

    fn zero(&mut self, address: u64, size: u64) -> Result<(), CudaError> {
        // SAFETY: the driver checks device addresses.
        driver(unsafe { sys::cuMemsetD8Async(address, 0, size as usize, OWN_STREAM) })
    }

    fn upload(&mut self, address: u64, bytes: &[u8]) -> Result<(), CudaError> {
        // SAFETY: the slice is not pinned, so it is read before the call returns.
        driver(unsafe { sys::cuMemcpyHtoDAsync_v2(address, bytes.as_ptr().cast(), bytes.len(), OWN_STREAM) })
    }

    fn download(&mut self, address: u64, bytes: &mut [u8]) -> Result<(), CudaError> {
        // SAFETY: the slice is filled before the call returns.
        driver(unsafe { sys::cuMemcpyDtoH_v2(bytes.as_mut_ptr().cast(), address, bytes.len()) })
    }

    fn run(&mut self, jobs: &[AddedLaunch], control: &Control, meanwhile: &mut dyn FnMut() -> bool) -> Answer<()> {
        let stack = jobs.iter().any(|job| job.recursive).then(grow_stack);
        let started = jobs.iter().try_for_each(|job| self.start(job));
        let outcome = self.wait(Stream::PER_THREAD, control, meanwhile)?;
        self.arrays.write_surfaces();
        if let Some(size) = stack {
            set_stack(size);
        }
        Ok(outcome.and(started))
    }
}
