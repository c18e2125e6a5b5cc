//! What every function of a library has in common: who answers it, and how its work reaches the device.

use std::ffi::c_void;
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering::Relaxed};

use super::nvidia::{Library, RAND};
use crate::evidence::{DeviceMemory, LibraryCall, Op, Operand, Routine, RoutineFn, Stream, Unwatched};
use crate::program::host::api::call::Call;
use crate::program::host::graphs::CallSite;
use crate::program::host::inspect::stacks::Backtrace;
use crate::program::host::nvidia::{self, calling, is_nested, is_on_gpu};
use crate::program::host::process::{ending, signals};
use crate::program::host::state::Host;

/// Who answers a function where NVIDIA's library is in use. Elsewhere its body does.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum LibraryRoute {
    /// The body describes the work, for the checks to see, and the library does it.
    Work,
    /// The library, and if that succeeds, the body takes note.
    State,
    /// The library alone.
    Query,
}

/// Why a body gives up.
pub enum LibraryRefusal {
    Status(u32),
    /// The handle is not one that was seen to be made.
    UnknownHandle,
    NullPointer,
    /// It uses this feature, which only NVIDIA's library has.
    Unsupported(&'static str),
    /// It has nothing to do with the device, and is for NVIDIA's library to answer.
    OnHost,
}

pub type Outcome<T = ()> = Result<T, LibraryRefusal>;

/// Calls the function at an address with the program's arguments.
pub type Forward = Box<dyn Fn(usize) -> u32 + Send + Sync>;

/// Makes a call with a handle's settings as they were when the call was described.
pub type Restore = Box<dyn Fn(&dyn Fn() -> u32) -> u32 + Send + Sync>;

/// A call in progress, and as much of its work as has been described.
pub struct LibraryRequest {
    pub call: Call,
    pub library: &'static Library,
    /// The address of NVIDIA's function, where the library is in use.
    pub nvidias: Option<usize>,
    pub stream: Stream,
    /// Whether scalars and results lie on the device.
    pub scalars_on_device: bool,
    pub operands: Vec<Operand>,
    pub delivers: bool,
    /// Copies of the host's scalars, since a graph may do the work when the originals are gone.
    #[expect(clippy::vec_box, reason = "each must keep its address")]
    pub copies: Vec<Box<u128>>,
    pub restore: Option<Restore>,
    /// Whether NVIDIA's function reads descriptors, which may have changed by the time that a graph does the work.
    pub uses_descriptors: bool,
    flaw: Option<(u32, String)>,
    routine: Option<Arc<RoutineFn>>,
}

/// Answers a call to `symbol`. `body` returns how to make the same call once it has returned.
pub fn dispatch(
    library: &'static Library,
    symbol: &'static str,
    kind: LibraryRoute,
    forward: Forward,
    body: impl FnOnce(&mut LibraryRequest) -> Outcome<Forward>,
) -> u32 {
    let is_nested = is_nested();
    if !is_nested {
        if ending::is_forked() {
            return library.failed;
        }
        Host::join();
    }
    // cuRAND has generators that run on the CPU, and so it serves the simulator too.
    let is_in_use = is_nested || is_on_gpu() || std::ptr::eq(library, &RAND);
    let nvidias = is_in_use.then(|| calling(|| library.function(symbol))).flatten();
    if let Some(function) = nvidias.filter(|_| is_nested || kind != LibraryRoute::Work) {
        let status = calling(|| forward(function));
        if status != 0 || is_nested || kind == LibraryRoute::Query {
            return status;
        }
    }
    signals::prepare_thread();
    let backtrace = if kind == LibraryRoute::Work { Backtrace::of_call().with_python() } else { Backtrace::of_call() };
    let mut request = LibraryRequest::new(CallSite { symbol, backtrace }.into(), library, nvidias);
    let outcome = body(&mut request).and_then(|later| request.submit(later));
    match (outcome, nvidias) {
        (Ok(status), _) => status,
        (Err(_), Some(_)) if kind == LibraryRoute::State => 0,
        (Err(LibraryRefusal::Status(status)), _) => status,
        (Err(LibraryRefusal::OnHost), Some(function)) => calling(|| forward(function)),
        (Err(refusal), Some(function)) if is_on_gpu() => {
            Host::with(|host| host.guard.lift());
            let status = calling(|| forward(function));
            if status == 0 {
                let feature = if let LibraryRefusal::Unsupported(feature) = refusal { feature } else { library.title };
                Host::with(|host| host.unwatched(&Unwatched::Library(feature.into())));
            }
            status
        }
        (Err(LibraryRefusal::UnknownHandle), _) => library.bad_handle,
        (Err(LibraryRefusal::NullPointer | LibraryRefusal::OnHost), _) => library.bad_value,
        (Err(LibraryRefusal::Unsupported(feature)), _) => request.call.unsupported(feature),
    }
}

impl LibraryRequest {
    fn new(call: Call, library: &'static Library, nvidias: Option<usize>) -> Self {
        Self {
            call,
            library,
            nvidias,
            stream: Stream::LEGACY,
            scalars_on_device: false,
            operands: Vec::new(),
            delivers: false,
            copies: Vec::new(),
            restore: None,
            uses_descriptors: false,
            flaw: None,
            routine: None,
        }
    }

    /// Notes that the call is to be refused for an invalid value, unless `holds`.
    pub fn require(&mut self, holds: bool, flaw: impl FnOnce() -> String) {
        if !holds {
            self.refuse(self.library.bad_value, flaw());
        }
    }

    /// The rest of the call is still described, so that the checks know what it fails to write.
    pub fn refuse(&mut self, status: u32, flaw: String) {
        self.flaw.get_or_insert((status, flaw));
    }

    /// Says how the CPU does the work.
    pub fn compute(&mut self, work: impl Fn(&mut dyn DeviceMemory) + Send + Sync + 'static) -> Outcome {
        self.try_compute(move |memory| {
            work(memory);
            0
        })
    }

    /// The same, for work that returns a status.
    pub fn try_compute(&mut self, work: impl Fn(&mut dyn DeviceMemory) -> u32 + Send + Sync + 'static) -> Outcome {
        self.routine = Some(Arc::new(work));
        Ok(())
    }

    /// Hands the work to the device, if there is any, and returns the status.
    fn submit(&mut self, forward: Forward) -> Outcome<u32> {
        let (refusal, flaw) = self.flaw.take().unzip();
        let Some(on_cpu) = self.routine.take() else { return Ok(refusal.unwrap_or(0)) };
        if self.uses_unknown_memory() {
            return Err(LibraryRefusal::Unsupported("a library's use of memory that was allocated unseen"));
        }
        let nvidias = self.nvidias.filter(|_| is_on_gpu());
        let (copies, restore) = (std::mem::take(&mut self.copies), self.restore.take());
        let is_stale = Arc::new(AtomicBool::new(false));
        let seen_stale = Arc::clone(&is_stale);
        let routine = move |memory: &mut dyn DeviceMemory| {
            let _pointed_to = &copies;
            match (nvidias.filter(|_| !seen_stale.load(Relaxed)), &restore) {
                (Some(function), Some(restore)) => calling(|| restore(&|| forward(function))),
                (Some(function), None) => calling(|| forward(function)),
                (None, _) => refusal.unwrap_or_else(|| on_cpu(memory)),
            }
        };
        let (operands, routine) = (std::mem::take(&mut self.operands), Routine(Arc::new(routine)));
        let delivers = self.delivers && flaw.is_none();
        let made = self.call.make(Op::Library(LibraryCall { stream: self.stream, operands, delivers, flaw, routine }));
        is_stale.store(self.uses_descriptors, Relaxed);
        Ok(made.map_or(self.library.failed, |status| status as u32))
    }

    /// Whether an operand lies in memory that a GPU can reach, but that is none of the program's known buffers.
    fn uses_unknown_memory(&self) -> bool {
        let Some(ask) = nvidia::function("cudaPointerGetAttributes") else { return false };
        let starts = self.operands.iter().map(|operand| operand.elements.start);
        let unknown: Vec<_> =
            Host::with(|host| starts.filter(|&start| host.session.buffers.with_red_zone_at(start).is_none()).collect());
        unknown.into_iter().any(|start| {
            // The structure begins with the kind of memory, which is 0 for the host's own.
            let mut attributes = [0_u64; 32];
            // SAFETY: that is the function's type, and the array is larger than the structure.
            let status = unsafe {
                std::mem::transmute::<*mut c_void, unsafe extern "C" fn(*mut u64, u64) -> u32>(ask.as_ptr())(
                    attributes.as_mut_ptr(),
                    start.0,
                )
            };
            status == 0 && attributes[0] as u32 != 0
        })
    }
}

/// Gives the program an answer.
///
/// # Safety
/// `out` must be null or valid for writing.
pub unsafe fn put<T>(out: u64, value: T) -> Outcome {
    // SAFETY: passed on from the caller.
    unsafe { crate::program::host::api::call::put(out as *mut T, value) }.map_err(|_| LibraryRefusal::NullPointer)
}

/// Takes a value from the program.
///
/// # Safety
/// `from` must be null or valid for reading.
pub unsafe fn take<T>(from: u64) -> Outcome<T> {
    // SAFETY: passed on from the caller.
    unsafe { crate::program::host::api::call::take(from as *const T) }.map_err(|_| LibraryRefusal::NullPointer)
}
