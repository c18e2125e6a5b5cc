//! Lets a command remove its temporary files before Ctrl-C, a closed terminal or `kill` ends it.

use std::ffi::c_int;
use std::sync::atomic::{AtomicI32, Ordering};

const SIGNALS: [c_int; 3] = [libc::SIGINT, libc::SIGHUP, libc::SIGTERM];

/// The signal that has come, or 0.
static PENDING: AtomicI32 = AtomicI32::new(0);

extern "C" fn remember(signal: c_int) {
    PENDING.store(signal, Ordering::Relaxed);
}

/// Whether the work that is being [`postponed_for`] should give up.
pub(super) fn is_pending() -> bool {
    PENDING.load(Ordering::Relaxed) != 0
}

/// Runs `work`. A signal that comes meanwhile has its effect only once that has returned.
pub(super) fn postponed_for<T>(work: impl FnOnce() -> T) -> T {
    // SAFETY: a handler is either one that was there before, or `remember`, which only stores a number.
    let handle = |signal, handler| unsafe { libc::signal(signal, handler) };
    let usual = SIGNALS.map(|signal| (signal, handle(signal, remember as *const () as libc::sighandler_t)));
    // `nohup` must go on working.
    usual.iter().filter(|(_, usual)| *usual == libc::SIG_IGN).for_each(|&(signal, usual)| _ = handle(signal, usual));
    let result = work();
    usual.iter().for_each(|&(signal, usual)| _ = handle(signal, usual));
    if is_pending() {
        // SAFETY: it takes a plain number.
        unsafe { libc::raise(PENDING.swap(0, Ordering::Relaxed)) };
    }
    result
}
