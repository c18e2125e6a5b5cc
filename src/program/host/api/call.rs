//! What every exported function has in common: finding its caller, and who answers it.

use std::cell::{Cell, RefCell};
use std::ffi::{CStr, c_char, c_void};
use std::ptr::NonNull;

use super::runtime::registration;
use crate::evidence::{Address, CudaError, HostObserver, Op, OutPointer, Stack, Stream, Unwatched};
use crate::program::foreign;
use crate::program::host::c_library::stdio;
use crate::program::host::graphs::CallSite;
use crate::program::host::inspect::stacks::Backtrace;
use crate::program::host::process::{ending, signals};
use crate::program::host::state::Host;
use crate::program::host::{context, nvidia};
use crate::runtime::{Answer, Caller, Query, Stop};
use crate::session::Session;

/// `cudaStreamLegacy`.
const EXPLICIT_LEGACY: u64 = 1;

/// What CUDA answers in a process that was forked after its first call.
const NOT_INITIALIZED: u32 = 3;

thread_local! {
    /// Where this thread's next call is to be said to come from, if not from where it does.
    pub static NEXT_CALLER: Cell<Option<Backtrace>> = const { Cell::new(None) };
}

/// Who answers a function on a GPU.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Route {
    /// The device, so that the checks see what it does.
    Watched,
    /// The same, for a call that launches one of the program's kernels.
    Launch,
    /// NVIDIA's library. It moves no data and orders no work.
    Query,
    /// This executable. Its handles mean nothing to NVIDIA's library.
    Local,
    /// This executable, which asks NVIDIA's library and keeps a record of the handles that it gives out.
    Recorded,
}

/// Why a call does not succeed.
pub enum Refusal {
    /// The device gave this error, and the observer has seen it.
    Returned(CudaError),
    /// The arguments cannot be put to the device. On a GPU, NVIDIA's library says what is wrong.
    Invalid(CudaError),
    /// It uses this feature, which only NVIDIA's library has.
    Unsupported(&'static str),
}

pub const INVALID_VALUE: Refusal = Refusal::Invalid(CudaError::INVALID_VALUE);

pub type Outcome<T = ()> = Result<T, Refusal>;

/// A call in progress.
pub struct Call {
    /// The name as it was linked, with any suffix for a version or for per-thread default streams.
    symbol: &'static str,
    pub backtrace: Backtrace,
    /// Whether nvcc made the call for a `<<<>>>`.
    pub is_chevrons: bool,
    /// See [`Call::collect`].
    collected: RefCell<Option<Vec<Op>>>,
}

impl From<CallSite> for Call {
    fn from(CallSite { symbol, backtrace }: CallSite) -> Self {
        Self { symbol, backtrace, is_chevrons: false, collected: RefCell::default() }
    }
}

/// An argument as a number, if it could be the handle of a kernel or a variable, and otherwise 0.
pub fn word<T>(argument: &T) -> u64 {
    // SAFETY: arguments of this size are integers and pointers.
    if size_of::<T>() == size_of::<u64>() { unsafe { std::mem::transmute_copy(argument) } } else { 0 }
}

/// Answers a call to `symbol` with `ours`, or by handing NVIDIA's function to `nvidias`. Each argument has a [`word`].
pub fn dispatch(
    symbol: &'static str,
    route: Route,
    words: &[u64],
    nvidias: impl FnOnce(NonNull<c_void>) -> u32,
    ours: impl FnOnce(&Call) -> Outcome,
) -> u32 {
    if let Some(function) = nvidia::for_nested_call(symbol) {
        return nvidias(function);
    }
    if ending::is_forked() {
        return NOT_INITIALIZED;
    }
    Host::join();
    signals::prepare_thread();
    registration::require(words);
    let chevrons = NEXT_CALLER.take();
    let is_chevrons = chevrons.is_some();
    let mut backtrace = chevrons.unwrap_or_else(Backtrace::of_call);
    // NVIDIA's libraries ask their questions while they hold locks, and so must not wait for Python's.
    if !nvidia::is_on_gpu() || !matches!(route, Route::Query | Route::Recorded) {
        backtrace = backtrace.with_python();
    }
    let call = Call { is_chevrons, ..CallSite { symbol, backtrace }.into() };
    if route == Route::Watched && !call.is_drivers() {
        context::bind_primary();
    }
    // NVIDIA's library knows nothing of a capture, and would do the work at once.
    let is_capturing = || Host::with(|host| host.captures.streams().next().is_some());
    let may_forward = nvidia::is_on_gpu()
        && (matches!(route, Route::Query | Route::Recorded) || route != Route::Local && !is_capturing());
    let is_ours = !may_forward || route != Route::Query;
    let error = match (is_ours.then(|| ours(&call)), may_forward) {
        (Some(Ok(())), _) if route != Route::Query => return 0,
        (Some(Ok(())), _) => None,
        (Some(Err(Refusal::Returned(error))), _) => return call.code(error),
        (Some(Err(Refusal::Invalid(error))), false) => Some(error),
        (Some(Err(Refusal::Unsupported(feature))), false) => unsupported(feature, &call.backtrace),
        (refusal, _) => {
            let function = nvidia::function(symbol).unwrap_or_else(|| unsupported(symbol, &call.backtrace));
            Host::with(|host| match refusal {
                Some(Err(Refusal::Unsupported(feature))) if route == Route::Launch => {
                    call.unwatched_launch(host, feature)
                }
                Some(Err(Refusal::Unsupported(feature))) => host.unwatched(&Unwatched::Library(feature.into())),
                _ => host.guard.lift(),
            });
            let code = nvidia::calling(|| nvidias(function));
            (code != 0).then_some(CudaError(code))
        }
    };
    // Libraries probe the driver with questions that they expect to fail.
    if let Some(error) = error.filter(|_| route == Route::Query && call.is_drivers() && call.is_from_library()) {
        return call.code(error);
    }
    match call.make(Op::Query { error }) {
        Err(Refusal::Returned(error)) => call.code(error),
        _ => 0,
    }
}

impl Call {
    pub fn symbol(&self) -> &'static str {
        self.symbol
    }

    fn is_drivers(&self) -> bool {
        foreign::is_drivers(self.symbol)
    }

    fn is_from_library(&self) -> bool {
        self.backtrace.caller().is_some_and(|caller| !caller.is_users())
    }

    /// The number by which this function returns an error.
    fn code(&self, error: CudaError) -> u32 {
        if self.is_drivers() { error.in_driver().0 } else { error.0 }
    }

    /// The stream that a handle stands for in this call.
    pub fn stream(&self, handle: u64) -> Stream {
        match handle {
            0 if self.symbol.ends_with("_ptsz") || self.symbol.ends_with("_ptds") => Stream::PER_THREAD,
            0 | EXPLICIT_LEGACY => Stream::LEGACY,
            _ => Stream(handle),
        }
    }

    pub fn call_site(&self) -> CallSite {
        CallSite { symbol: self.symbol, backtrace: self.backtrace.clone() }
    }

    /// Ends the run, on either device, because the call uses `feature`.
    pub fn unsupported(&self, feature: &str) -> ! {
        unsupported(feature, &self.backtrace)
    }

    /// Does work on graphs or captures. An error from it becomes the last error, as one from the device does.
    pub fn with_graphs<T>(&self, work: impl FnOnce(&mut Host) -> Result<T, CudaError>) -> Outcome<T> {
        Host::with(|host| work(host).map_err(|error| self.fail(host, error)))
    }

    pub fn fail(&self, host: &mut Host, error: CudaError) -> Refusal {
        self.make_on(host, None, Op::Query { error: Some(error) }).err().unwrap_or(Refusal::Returned(error))
    }

    /// What `work` would have the device carry out.
    pub fn collect(&self, work: impl FnOnce() -> Outcome) -> Outcome<Vec<Op>> {
        self.collected.replace(Some(Vec::new()));
        let outcome = work();
        let collected = self.collected.take().unwrap_or_default();
        outcome.map(|()| collected)
    }

    /// This launch goes straight to NVIDIA's library, because it uses `feature`.
    fn unwatched_launch(&self, host: &mut Host, feature: &str) {
        let place = host.stacks.stack(&self.backtrace, &host.files).first().map(|line| format!(" at {line}"));
        host.unwatched(&Unwatched::Kernel(format!("the launch{} that uses {feature}", place.unwrap_or_default())));
    }

    /// Has the device carry out `op`, and returns what that makes.
    pub fn make(&self, op: Op) -> Outcome<u64> {
        self.make_with(None, op)
    }

    /// [`Call::make`], for an `op` whose result will be stored at `out`.
    ///
    /// # Safety
    /// `out` must be null or valid for reading.
    pub unsafe fn make_for(&self, out: *const u64, op: Op) -> Outcome<u64> {
        let at = Address(out as u64);
        // A pointer in CUDA's memory is taken to be null, since reading it would count as an access by the program.
        let is_in_buffer = Host::with(|host| host.session.buffers.at(at).is_some());
        // SAFETY: passed on from the caller.
        let value = Address(if is_in_buffer { 0 } else { unsafe { take(out) }? });
        self.make_with(Some(OutPointer { at, value }), op)
    }

    fn make_with(&self, out: Option<OutPointer>, op: Op) -> Outcome<u64> {
        if let Some(collected) = &mut *self.collected.borrow_mut() {
            collected.push(op);
            return Ok(0);
        }
        let (result, printed) =
            Host::with(|host| match host.captures.intercept(&mut host.graphs, &op, || self.call_site()) {
                Ok(true) => (Ok(0), None),
                Err(error) => (Err(self.fail(host, error)), None),
                Ok(false) => {
                    // As on a GPU, what kernels print comes out when the host waits for them.
                    let waits = op.wait(&host.session.buffers).is_some();
                    (self.make_on(host, out, op), waits.then(|| host.output.take()))
                }
            });
        printed.inspect(stdio::print);
        result
    }

    /// Has the device carry out `op` now, whatever is being captured.
    pub fn make_on(&self, host: &mut Host, out: Option<OutPointer>, op: Op) -> Outcome<u64> {
        if !matches!(op, Op::Query { .. } | Op::LastError { .. } | Op::RecordEvent { .. }) {
            host.guard.lift();
        }
        let arguments = host.arguments(&op, out, &self.backtrace);
        // SAFETY: the memory that `op` names is the program's to vouch for.
        let made =
            self.on(host, |session, caller| unsafe { session.call(Caller { host: arguments, ..caller }, op.clone()) })?;
        host.captures.follow(&op, made);
        Ok(made)
    }

    /// Does `work` for the caller, ends the run if it cannot go on, and renews the guard.
    pub fn on(&self, host: &mut Host, work: impl FnOnce(&mut Session, Caller) -> Answer<u64>) -> Outcome<u64> {
        let stack = host.stacks.stack(&self.backtrace, &host.files);
        let caller = Caller::new(as_written(self.symbol), Stack::clone(&stack));
        let answer = match self.is_drivers() {
            _ if host.session.control().is_cancelled() => Err(Stop::OutOfTime),
            true => host.session.without_last_error(|session| work(session, caller)),
            false => work(&mut host.session, caller),
        };
        let result = answer.unwrap_or_else(|stop| host.stop(stop, stack));
        host.guard.keep(host.session.observer.reservations(&host.session.buffers));
        result.map_err(Refusal::Returned)
    }

    /// [`Call::make`], for an `op` that makes nothing.
    pub fn perform(&self, op: Op) -> Outcome {
        self.make(op).map(drop)
    }

    /// [`Call::make`], for an `op` whose result the program wants at `out`.
    ///
    /// # Safety
    /// `out` must be null or valid for writing.
    pub unsafe fn make_into(&self, out: *mut u64, op: Op) -> Outcome {
        // SAFETY: passed on from the caller.
        unsafe { put(out, self.make_for(out, op)?) }
    }
}

/// Puts a question to the device.
pub fn ask(query: Query) -> Outcome<u64> {
    Host::with(|host| host.session.query(query)).map_err(Refusal::Invalid)
}

/// Gives the program an answer.
///
/// # Safety
/// `out` must be null or valid for writing.
pub unsafe fn put<T>(out: *mut T, value: T) -> Outcome {
    let out = NonNull::new(out).ok_or(INVALID_VALUE)?;
    // SAFETY: passed on from the caller.
    unsafe { out.write_unaligned(value) };
    Ok(())
}

/// Gives the program an answer, unless `out` is null because it does not want one.
///
/// # Safety
/// `out` must be null or valid for writing.
pub unsafe fn give<T>(out: *mut T, value: T) {
    // SAFETY: passed on from the caller.
    _ = unsafe { put(out, value) };
}

/// Takes a structure from the program.
///
/// # Safety
/// `from` must be null or valid for reading.
pub unsafe fn take<T>(from: *const T) -> Outcome<T> {
    // SAFETY: passed on from the caller.
    Ok(unsafe { NonNull::new(from.cast_mut()).ok_or(INVALID_VALUE)?.read_unaligned() })
}

/// The name by which the source calls a function: `cudaMemcpy` for `cudaMemcpy_ptds`.
fn as_written(symbol: &str) -> &str {
    symbol.split('_').find(|part| !part.is_empty()).unwrap_or(symbol)
}

pub fn unsupported(what: &str, backtrace: &Backtrace) -> ! {
    let backtrace = backtrace.with_python();
    Host::with(|host| {
        let stack = host.stacks.stack(&backtrace, &host.files);
        host.stop(Stop::Unsupported { what: what.into(), at: None }, stack)
    })
}

/// What the stub of a foreign function calls, with that function's name.
///
/// # Safety
/// `symbol` must be a C string.
#[unsafe(no_mangle)]
unsafe extern "C" fn pitfalls_unsupported(symbol: *const c_char) -> ! {
    // SAFETY: the stubs pass a string literal.
    let symbol = unsafe { CStr::from_ptr(symbol) }.to_string_lossy();
    unsupported(as_written(&symbol), &Backtrace::walk(None))
}
