//! The program's faults: some are evidence and let it go on, and the rest end it.
//!
//! The handlers do ordinary work, locks and allocation included. That is sound because they
//! interrupt the user's code, which holds none of our locks and uses another allocator.

use std::cell::Cell;
use std::ffi::{CStr, c_char, c_int, c_void};
use std::sync::OnceLock;
use std::time::{Duration, Instant};
use std::{mem, ptr, thread};

use libc::{SIGABRT, SIGBUS, SIGFPE, SIGILL, SIGSEGV, SIGTRAP, siginfo_t, ucontext_t};

use super::guard::Fault;
use super::loading::{demangled, from_cpp_library};
use super::stacks::Trail;
use super::{HELD, Host, cpu, ending};
use crate::checks::End;
use crate::evidence::{Address, HostObserver};
use crate::program::message::Termination;

/// The bytes of stack for the handlers, which must run when the thread's own stack is full.
const HANDLER_STACK: usize = 8 << 20;

/// A fault this close to the stack pointer is the stack's end.
const STACK_REACH: usize = 1 << 16;

/// How long a thread gets to say where it is.
const ANSWER_LIMIT: Duration = Duration::from_millis(500);

/// A signal that ends the program, unless it turns out to be the guard's.
#[derive(Clone, Copy)]
struct Blow {
    signal: c_int,
    /// For a bad access, where it was, and whether it is known to be a write.
    access: Option<(Address, bool)>,
    overflow: bool,
}

thread_local! {
    static HAS_STACK: Cell<bool> = const { Cell::new(false) };
    /// The blow whose stack is being walked. A smashed stack makes the walk fault in its turn.
    static WALKING: Cell<Option<Blow>> = const { Cell::new(None) };
    /// The last fault that was not the guard's, and how often the guard had changed by then.
    static RETRIED: Cell<Option<(Address, u64)>> = const { Cell::new(None) };
}

/// Where the thread that [`locate`] asked was.
static LOCATED: OnceLock<Trail> = OnceLock::new();

pub fn install() {
    prepare_thread();
    for signal in [SIGSEGV, SIGBUS, SIGABRT, SIGFPE, SIGILL, SIGTRAP] {
        handle(signal, on_blow);
    }
    // SAFETY: restores what a C program starts with, and Rust's runtime changed.
    unsafe { libc::signal(libc::SIGPIPE, libc::SIG_DFL) };
}

/// Gives this thread a stack for the handlers, which is never freed and takes memory only if used.
pub fn prepare_thread() {
    if HAS_STACK.replace(true) {
        return;
    }
    let (rights, kind) = (
        libc::PROT_READ | libc::PROT_WRITE,
        libc::MAP_PRIVATE | libc::MAP_ANONYMOUS | libc::MAP_NORESERVE | libc::MAP_STACK,
    );
    // SAFETY: the mapping is new, and serves nothing else.
    unsafe {
        let stack = libc::mmap(ptr::null_mut(), HANDLER_STACK, rights, kind, -1, 0);
        if stack != libc::MAP_FAILED {
            libc::sigaltstack(&libc::stack_t { ss_sp: stack, ss_flags: 0, ss_size: HANDLER_STACK }, ptr::null_mut());
        }
    }
}

/// Interrupts `thread` to learn where it is. Works once.
pub fn locate(thread: libc::pthread_t) -> Trail {
    extern "C" fn answer(_: c_int, _: &siginfo_t, context: &mut ucontext_t) {
        LOCATED.get_or_init(|| Trail::walk(cpu::position(context).map(|(instruction, _)| instruction)));
    }
    handle(libc::SIGRTMAX(), answer);
    // SAFETY: the thread is the main one, which lasts as long as the process.
    unsafe { libc::pthread_kill(thread, libc::SIGRTMAX()) };
    let asked = Instant::now();
    while LOCATED.get().is_none() && asked.elapsed() < ANSWER_LIMIT {
        thread::sleep(Duration::from_millis(1));
    }
    LOCATED.get().cloned().unwrap_or(Trail::EMPTY)
}

fn handle(signal: c_int, handler: extern "C" fn(c_int, &siginfo_t, &mut ucontext_t)) {
    // SAFETY: all zeros is a valid `sigaction`, and the handler has the type that SA_SIGINFO calls for.
    unsafe {
        let mut action: libc::sigaction = mem::zeroed();
        action.sa_sigaction = handler as usize;
        action.sa_flags = libc::SA_SIGINFO | libc::SA_ONSTACK | libc::SA_NODEFER | libc::SA_RESTART;
        libc::sigaction(signal, &action, ptr::null_mut());
    }
}

extern "C" fn on_blow(signal: c_int, info: &siginfo_t, context: &mut ucontext_t) {
    if signal == SIGTRAP && cpu::set_stepping(context, false) {
        return Host::with(|host| host.guard.end_step());
    }
    if let Some(first) = WALKING.take() {
        first.kill(&Trail::so_far());
    }
    // SAFETY: a fault that the kernel raised carries its address.
    let address = (matches!(signal, SIGSEGV | SIGBUS) && info.si_code > 0).then(|| unsafe { info.si_addr() } as usize);
    let position = cpu::position(context);
    let blow = Blow {
        signal,
        access: address.map(|address| (Address(address as u64), cpu::was_write(context))),
        overflow: address.zip(position).is_some_and(|(address, (_, stack))| address.abs_diff(stack) < STACK_REACH),
    };
    let trail = || {
        WALKING.set(Some(blow));
        let trail = Trail::walk(position.map(|(instruction, _)| instruction));
        WALKING.set(None);
        trail
    };
    let Some((address, write)) = blow.access else { blow.kill(&trail()) };
    // SAFETY: the call that this thread is in has been interrupted, and the guard is only read.
    if let Some(host) = unsafe { HELD.get().as_ref() } {
        return if !host.guard.open_page(address.0) {
            blow.kill(&trail())
        };
    }
    match Host::with(|host| host.guard.fault(address.0, write)) {
        Fault::Reserved => {
            let trail = trail();
            Host::with(|host| host.report_access(address, write, &trail));
        }
        Fault::Neighbour { step } => _ = cpu::set_stepping(context, step),
        Fault::Other { changes } if RETRIED.replace(Some((address, changes))) != Some((address, changes)) => {}
        Fault::Other { .. } => blow.kill(&trail()),
    }
}

impl Host {
    pub(super) fn report_access(&mut self, address: Address, write: bool, trail: &Trail) {
        let stack = self.stacks.stack(trail, &self.files);
        self.session.observer.host_access(address, write, stack, &self.session.buffers);
    }
}

impl Blow {
    fn kill(self, trail: &Trail) -> ! {
        let how = self.describe();
        ending::interrupt(|host| {
            if let Some((address, write)) = self.access.filter(|_| !self.overflow) {
                host.report_access(address, write, trail);
            }
            let place = host.stacks.stack(trail, &host.files).first().map(|line| format!(" at {line}"));
            (End::CutShort, Termination::Died(how + &place.unwrap_or_default()))
        })
    }

    fn describe(self) -> String {
        match (self.signal, self.access) {
            _ if self.overflow => "overflowed its stack".into(),
            (SIGSEGV, Some((address, _))) => format!("crashed with a segmentation fault (address {address})"),
            (SIGSEGV, None) => "crashed with a segmentation fault".into(),
            (SIGBUS, _) => "crashed with a bus error".into(),
            (SIGFPE, _) => "crashed on an integer division".into(),
            (SIGABRT, _) => exception().map_or("aborted".into(), |kind| format!("threw an uncaught `{kind}`")),
            _ => "crashed on an illegal instruction".into(),
        }
    }
}

/// The type of the C++ exception that this thread is handling, if there is one.
///
/// The first call uses `malloc`, whose lock is held when that aborts on a damaged heap. So one is
/// made before `main`.
pub fn exception() -> Option<String> {
    /// A `std::type_info`.
    #[repr(C)]
    struct TypeInfo {
        methods: *const c_void,
        name: *const c_char,
    }
    static CURRENT: OnceLock<Option<extern "C" fn() -> *const TypeInfo>> = OnceLock::new();
    // SAFETY: the function and the structure are as the Itanium C++ ABI lays them down.
    unsafe {
        let current = (*CURRENT.get_or_init(|| from_cpp_library("__cxa_current_exception_type")))?;
        let name = CStr::from_ptr(current().as_ref()?.name).to_str().ok()?;
        Some(demangled(&format!("_ZTS{name}")).replace("typeinfo name for ", ""))
    }
}
