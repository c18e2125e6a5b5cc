//! Every way in which a program can end leads here, so that its findings are reported.

use std::cell::Cell;
use std::ffi::{c_int, c_void};
use std::sync::atomic::{AtomicBool, AtomicU32, Ordering::Relaxed};
use std::{panic, process, ptr};

use super::state::Host;
use super::stdio;
use crate::checks::End;
use crate::evidence::{HostObserver, Stack};
use crate::program::message::{Message, Termination, report};
use crate::runtime::{Output, Stop};
use crate::worker::exit_now;

/// The id of the process that runs the program. One that the program forks must not report.
static WORKER: AtomicU32 = AtomicU32::new(0);

static MAIN_RETURNED: AtomicBool = AtomicBool::new(false);

thread_local! {
    /// Whether this thread is already reporting the end.
    static ENDING: Cell<bool> = const { Cell::new(false) };
}

unsafe extern "C" {
    fn on_exit(handler: extern "C" fn(c_int, *mut c_void), argument: *mut c_void) -> c_int;
}

/// To be called before the program is loaded, so that its destructors run before our handler.
pub fn install() {
    extern "C" fn after_destructors(status: c_int, _: *mut c_void) {
        stdio::close_all();
        exited(status);
    }
    WORKER.store(process::id(), Relaxed);
    // SAFETY: the handler has the type that `on_exit` calls for.
    unsafe { on_exit(after_destructors, ptr::null_mut()) };
    panic::set_hook(Box::new(|panic| {
        let reason = format!("pitfalls itself failed, which is a bug: it {}", panic.to_string().replace('\n', " "));
        report(Message::Ended(Termination::Unjudged(reason)));
        exit_now();
    }));
}

pub fn main_returned(status: c_int) -> ! {
    MAIN_RETURNED.store(true, Relaxed);
    // SAFETY: this is what follows `main` in any C program.
    unsafe { libc::exit(status) }
}

/// Where the link sends the program's `_exit`.
#[unsafe(export_name = "__wrap__exit")]
extern "C" fn exited(status: c_int) -> ! {
    if process::id() != WORKER.load(Relaxed) {
        // SAFETY: always safe to call.
        unsafe { libc::_exit(status) };
    }
    let finished = status == 0 || MAIN_RETURNED.load(Relaxed);
    let end = if finished { End::Finished } else { End::CutShort };
    interrupt(&end, |_| Termination::Exited(status))
}

#[unsafe(export_name = "__wrap__Exit")]
extern "C" fn exited_as_in_c99(status: c_int) -> ! {
    exited(status)
}

#[unsafe(export_name = "__wrap_quick_exit")]
extern "C" fn exited_quickly(status: c_int) -> ! {
    exited(status)
}

/// Ends the run from wherever this thread is. `how` is given the host, unless the thread was
/// interrupted in the middle of a call. The supervisor then keeps the findings that it already has.
pub fn interrupt(end: &End, how: impl FnOnce(Option<&mut Host>) -> Termination) -> ! {
    if ENDING.replace(true) || process::id() != WORKER.load(Relaxed) {
        // SAFETY: nothing is left to do but die, which the reaper then reports.
        unsafe { libc::signal(libc::SIGABRT, libc::SIG_DFL) };
        process::abort();
    }
    if Host::is_locked_here() {
        exit(how(None), &Output::default())
    }
    Host::with(|host| {
        let termination = how(Some(host));
        host.finish(end, termination)
    })
}

fn exit(termination: Termination, printed: &Output) -> ! {
    report(Message::Ended(termination));
    stdio::flush_with(printed);
    exit_now()
}

impl Host {
    /// Ends the run because the call at `stack` cannot go on.
    pub(super) fn stop(&mut self, stop: Stop, stack: Stack) -> ! {
        let hung = || Termination::Died("was stopped in a kernel that cannot finish".into());
        let reason = match stop {
            Stop::Hang => self.finish(&End::Hung, hung()),
            Stop::EndlessLoop { at } => self.finish(&End::Looping(at), hung()),
            Stop::OutOfTime => self.session.out_of_time(&stack),
            Stop::Unsupported { what, at } => Stop::Unsupported { what, at: at.or(stack.first().cloned()) }.to_string(),
            Stop::Unavailable(reason) => reason,
        };
        self.finish(&End::CutShort, Termination::Unjudged(reason))
    }

    fn finish(&mut self, end: &End, termination: Termination) -> ! {
        ENDING.set(true);
        let had_unseen_calls = self.guard.is_retired();
        self.guard.retire();
        if matches!(termination, Termination::Exited(_)) {
            self.session.finish();
        }
        let lost = self.output.printer.take().filter(|_| *end == End::Finished && !had_unseen_calls);
        let mut printed = self.output.take();
        if let Some((kernel, stack)) = lost {
            self.session.observer.output_lost(&kernel, &stack);
            printed.stdout.clear();
        }
        self.send_diagnosis(end);
        stdio::print(&printed);
        exit(termination, &self.session.take_output())
    }
}
