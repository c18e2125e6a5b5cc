//! The program's faults: some are evidence and let it go on, and the rest end it.
//!
//! The handlers do ordinary work, locks and allocation included. That is sound because they
//! interrupt the user's code, which holds none of our locks and uses another allocator.

use std::cell::Cell;
use std::ffi::c_int;
use std::sync::OnceLock;
use std::time::{Duration, Instant};
use std::{mem, ptr, thread};

use libc::{SIGABRT, SIGBUS, SIGFPE, SIGILL, SIGSEGV, SIGTERM, SIGTRAP, siginfo_t, ucontext_t};

use super::guard::{self, PageFault};
use super::{cpu, ending};
use crate::checks::End;
use crate::evidence::{Address, HostObserver};
use crate::program::host::c_library::{cxx, heap};
use crate::program::host::inspect::stacks::Backtrace;
use crate::program::host::state::Host;
use crate::program::supervision::message::Termination;

/// The bytes of stack for the handlers, which must run when the thread's own stack is full.
const HANDLER_STACK: usize = 8 << 20;

/// A fault this close to the stack pointer is the stack's end.
const STACK_REACH: usize = 1 << 16;

/// How long a thread gets to say where it is.
const ANSWER_LIMIT: Duration = Duration::from_millis(500);

/// A signal that ends the program, unless it turns out to be the guard's.
#[derive(Clone, Copy)]
struct FatalSignal {
    signal: c_int,
    /// For a bad access, where it was, and whether it is known to be a write.
    access: Option<(Address, bool)>,
    overflow: bool,
}

thread_local! {
    static HAS_STACK: Cell<bool> = const { Cell::new(false) };
    /// The signal whose stack is being walked. A smashed stack makes the walk fault in its turn.
    static WALKING: Cell<Option<FatalSignal>> = const { Cell::new(None) };
    /// The last fault that was not the guard's, and how often the guard had changed by then.
    static RETRIED: Cell<Option<(Address, u64)>> = const { Cell::new(None) };
}

/// Where the thread that [`locate_main_thread`] asked was.
static LOCATED: OnceLock<Backtrace> = OnceLock::new();

/// What the process did with each signal before we took it over.
static FORMER: OnceLock<Vec<(c_int, libc::sigaction)>> = OnceLock::new();

pub fn install() {
    prepare_thread();
    let faults = [SIGSEGV, SIGBUS, SIGABRT, SIGFPE, SIGILL, SIGTRAP].map(|signal| (signal, handle(signal, on_fault)));
    FORMER.get_or_init(|| faults.into());
    // Pools of workers end them with this signal, once their work is done.
    if ending::is_part_of_command() {
        let former = handle(SIGTERM, on_termination);
        if former.sa_sigaction != libc::SIG_DFL {
            restore(SIGTERM, &former);
        }
    }
}

fn restore(signal: c_int, action: &libc::sigaction) {
    // SAFETY: the action is one that the process had.
    unsafe { libc::sigaction(signal, action, ptr::null_mut()) };
}

extern "C" fn on_termination(signal: c_int, _: &siginfo_t, _: &mut ucontext_t) {
    let mid_call = || Termination::Unjudged("the program was terminated inside a CUDA call".into());
    ending::interrupt(|host| (End::CutShort, host.map_or_else(mid_call, |_| Termination::Exited(0))));
    // SAFETY: ends the process as the signal would have.
    unsafe {
        libc::signal(signal, libc::SIG_DFL);
        libc::raise(signal);
    }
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

/// Interrupts the main thread to learn where it is. Works once.
pub fn locate_main_thread() -> Backtrace {
    extern "C" fn answer(_: c_int, _: &siginfo_t, context: &mut ucontext_t) {
        LOCATED.get_or_init(|| Backtrace::walk(cpu::position(context).map(|(instruction, _)| instruction)));
    }
    handle(libc::SIGRTMAX(), answer);
    // SAFETY: the main thread's id is the process's.
    unsafe { libc::syscall(libc::SYS_tgkill, libc::getpid(), libc::getpid(), libc::SIGRTMAX()) };
    let asked = Instant::now();
    while LOCATED.get().is_none() && asked.elapsed() < ANSWER_LIMIT {
        thread::sleep(Duration::from_millis(1));
    }
    LOCATED.get().cloned().unwrap_or(Backtrace::EMPTY)
}

/// Returns the action that it replaces.
fn handle(signal: c_int, handler: extern "C" fn(c_int, &siginfo_t, &mut ucontext_t)) -> libc::sigaction {
    // SAFETY: all zeros is a valid `sigaction`, and the handler has the type that SA_SIGINFO calls for.
    unsafe {
        let mut action: libc::sigaction = mem::zeroed();
        action.sa_sigaction = handler as usize;
        action.sa_flags = libc::SA_SIGINFO | libc::SA_ONSTACK | libc::SA_NODEFER | libc::SA_RESTART;
        let mut former = mem::zeroed();
        libc::sigaction(signal, &action, &mut former);
        former
    }
}

extern "C" fn on_fault(signal: c_int, info: &siginfo_t, context: &mut ucontext_t) {
    if signal == SIGTRAP && cpu::set_stepping(context, false) {
        return Host::with(|host| host.guard.end_step());
    }
    if let Some(first) = WALKING.take() {
        return first.end_run(&Backtrace::so_far());
    }
    // SAFETY: a fault that the kernel raised carries its address.
    let address = (matches!(signal, SIGSEGV | SIGBUS) && info.si_code > 0).then(|| unsafe { info.si_addr() } as usize);
    let position = cpu::position(context);
    let fatal = FatalSignal {
        signal,
        access: address.map(|address| (Address(address as u64), cpu::was_write(context))),
        overflow: address.zip(position).is_some_and(|(address, (_, stack))| address.abs_diff(stack) < STACK_REACH),
    };
    let backtrace = || {
        WALKING.set(Some(fatal));
        let backtrace = Backtrace::walk(position.map(|(instruction, _)| instruction));
        WALKING.set(None);
        backtrace
    };
    let Some((address, write)) = fatal.access else { return fatal.end_run(&backtrace()) };
    if Host::is_locked_here() {
        return if !guard::open_page(address.0) {
            fatal.end_run(&backtrace())
        };
    }
    match Host::with(|host| host.guard.fault(address.0, write, || cpu::access_size(context))) {
        PageFault::Reserved(first) => {
            let backtrace = backtrace();
            Host::with(|host| host.report_access(Address(first), write, &backtrace));
        }
        PageFault::Neighbour { step: true } => _ = cpu::set_stepping(context, true),
        PageFault::Neighbour { step: false } => {
            cpu::set_stepping(context, false);
            Host::with(|host| host.session.observer.see_host(false));
        }
        PageFault::Other { changes } if RETRIED.replace(Some((address, changes))) != Some((address, changes)) => {}
        PageFault::Other { .. } => fatal.end_run(&backtrace()),
    }
}

impl FatalSignal {
    /// A process of a command is then left to meet the signal as it would have without us.
    fn end_run(self, backtrace: &Backtrace) {
        heap::bypassed(|| self.report(backtrace));
        FORMER
            .wait()
            .iter()
            .filter(|(signal, _)| *signal == self.signal)
            .for_each(|(signal, old)| restore(*signal, old));
        // A bad access is made again when this returns.
        if self.access.is_none() {
            // SAFETY: always safe to call.
            unsafe { libc::raise(self.signal) };
        }
    }

    fn report(self, backtrace: &Backtrace) {
        let how = self.describe();
        ending::interrupt(|host| {
            let Some(host) = host else { return (End::CutShort, Termination::Died(how + " inside a CUDA call")) };
            let stack = host.stacks.stack(backtrace, &host.files);
            if let Some(buffer) = heap::foreign_pointer().and_then(|pointer| host.session.buffers.at(Address(pointer)))
            {
                host.session.observer.host_free(buffer, &stack);
            } else if let Some((address, write)) = self.access.filter(|_| !self.overflow) {
                host.report_access(address, write, backtrace);
            }
            let place = stack.first().map(|line| format!(" at {line}"));
            (End::CutShort, Termination::Died(how + &place.unwrap_or_default()))
        });
    }

    fn describe(self) -> String {
        match (self.signal, self.access) {
            _ if self.overflow => "overflowed its stack".into(),
            (SIGSEGV, Some((address, _))) => format!("crashed with a segmentation fault (address {address})"),
            (SIGSEGV, None) => "crashed with a segmentation fault".into(),
            (SIGBUS, _) => "crashed with a bus error".into(),
            (SIGFPE, _) => "crashed on an integer division".into(),
            (SIGABRT, _) => cxx::exception().map_or("aborted".into(), |kind| format!("threw an uncaught `{kind}`")),
            _ => "crashed on an illegal instruction".into(),
        }
    }
}
