//! Every way in which a program can end leads here, so that its findings are reported.

use std::cell::Cell;
use std::ffi::{c_int, c_void};
use std::sync::OnceLock;
use std::sync::atomic::{AtomicBool, AtomicU32, Ordering::Relaxed};
use std::time::{Duration, Instant};
use std::{panic, process, ptr, thread};

use super::api::stdio;
use super::{HELD, Host, signals};
use crate::checks::End;
use crate::evidence::Stack;
use crate::program::keeper::leave;
use crate::program::message::{Message, Progress, Termination};
use crate::program::worker::tell;
use crate::runtime::{Control, Stop};

/// How often the supervisor hears of progress.
const TICK: Duration = Duration::from_millis(100);

/// The id of the process that runs the program. One that the program forks must not report.
static WORKER: AtomicU32 = AtomicU32::new(0);

/// The time limit, once it has passed.
static TIME_LIMIT: OnceLock<Duration> = OnceLock::new();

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
        tell(&Message::Ended(Box::default(), Termination::Unjudged(reason)));
        leave();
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
    interrupt(|_| (if finished { End::Finished } else { End::CutShort }, Termination::Exited(status)))
}

#[unsafe(export_name = "__wrap__Exit")]
extern "C" fn exited_as_in_c99(status: c_int) -> ! {
    exited(status)
}

#[unsafe(export_name = "__wrap_quick_exit")]
extern "C" fn exited_quickly(status: c_int) -> ! {
    exited(status)
}

/// Ends the run from wherever this thread is, even in the middle of a call.
pub fn interrupt(ending: impl FnOnce(&mut Host) -> (End, Termination)) -> ! {
    if ENDING.replace(true) || process::id() != WORKER.load(Relaxed) {
        // SAFETY: nothing is left to do but die, which the keeper then reports.
        unsafe { libc::signal(libc::SIGABRT, libc::SIG_DFL) };
        process::abort();
    }
    let finish = |host: &mut Host| {
        let (end, termination) = ending(host);
        host.finish(&end, termination)
    };
    // SAFETY: the call that has the host locked is never resumed.
    match unsafe { HELD.get().as_mut() } {
        Some(host) => finish(host),
        None => Host::with(finish),
    }
}

/// Tells the supervisor how far the program is, and ends it when its time is up.
pub fn watch(timeout: Option<Duration>, control: &Control, main_thread: libc::pthread_t) -> ! {
    let (started, timeout) = (Instant::now(), timeout.unwrap_or(Duration::MAX));
    while let Some(left) = timeout.checked_sub(started.elapsed()) {
        thread::sleep(left.min(TICK));
        let (done, blocks) = (control.blocks_done.load(Relaxed), control.blocks.load(Relaxed));
        tell(&Message::Progress(if blocks > 0 { Progress::Kernel { done, blocks } } else { Progress::Host }));
    }
    TIME_LIMIT.get_or_init(|| timeout);
    // A thread that is in a call, or makes one, now ends the run itself.
    control.cancel();
    let trail = signals::locate(main_thread);
    Host::with(|host| {
        let stack = host.stacks.stack(&trail, &host.files);
        host.stop(Stop::Hang, stack)
    })
}

/// Whether the program's time is up.
pub fn is_overdue() -> bool {
    TIME_LIMIT.get().is_some()
}

impl Host {
    /// Ends the run because the call at `stack` cannot go on.
    pub(super) fn stop(&mut self, stop: Stop, stack: Stack) -> ! {
        let (end, termination) = match (stop, TIME_LIMIT.get()) {
            (Stop::Hang, Some(&limit)) => (
                End::Hung(limit, stack),
                Termination::Died(format!("was stopped after {limit:?}; `--timeout` gives it longer")),
            ),
            (Stop::Hang, None) => (
                End::Hung(self.started.elapsed(), stack),
                Termination::Died("was stopped in a kernel that cannot finish".into()),
            ),
            (Stop::Unsupported { what, at }, _) => {
                let stop = Stop::Unsupported { what, at: at.or(stack.first().cloned()) };
                (End::CutShort, Termination::Unjudged(stop.to_string()))
            }
            (Stop::Unavailable(reason), _) => (End::CutShort, Termination::Unjudged(reason)),
        };
        self.finish(&end, termination)
    }

    fn finish(&mut self, end: &End, termination: Termination) -> ! {
        ENDING.set(true);
        self.guard.retire();
        let diagnosis = self.session.observer.diagnose(end, &[], &self.session.buffers);
        tell(&Message::Ended(Box::new(diagnosis), termination));
        stdio::flush_with(&self.session.take_output());
        leave()
    }
}
