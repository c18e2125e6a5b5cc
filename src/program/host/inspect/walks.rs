//! Spares a call in a loop the walk of its stack, which takes longer than many a CUDA call.
//!
//! A stack is the same as before if it is as deep, and each return address is still where it was.

use std::sync::{LazyLock, Mutex};

use rustc_hash::FxHashMap;

use super::frames::{self, Frame};
use super::stacks::Backtrace;
use crate::program::host::threads::locked;

/// The most walks that are kept for one depth of the stack, and the most depths.
const MOST_WALKS: usize = 32;
const MOST_DEPTHS: usize = 256;

struct Walk {
    frames: Vec<Frame>,
    backtrace: Backtrace,
}

/// Whether the frame's call has left its return address just below the frame, as on x86-64, and it is still there.
///
/// # Safety
/// The frame must have been found on a stack that still reaches as far.
unsafe fn is_current(frame: &Frame) -> bool {
    // SAFETY: passed on from the caller.
    unsafe { (frame.stack_pointer as *const u64).sub(1).read_volatile() == frame.instruction + 1 }
}

impl Backtrace {
    /// [`Backtrace::walk`], for a function that the program has called. It must not be used in a signal's handler.
    #[inline(never)]
    pub fn of_call() -> Self {
        static WALKS: LazyLock<Mutex<FxHashMap<u64, Vec<Walk>>>> = LazyLock::new(Mutex::default);
        let here = 0;
        let depth = std::hint::black_box(&raw const here) as u64;
        // SAFETY: the frames are tried from the innermost on, so each is reached only if its callee is on this stack.
        let holds = |walk: &&Walk| walk.frames.iter().all(|frame| unsafe { is_current(frame) });
        if let Some(walk) = locked(&WALKS).get(&depth).and_then(|walks| walks.iter().rev().find(holds)) {
            return walk.backtrace.clone();
        }
        let backtrace = Self::walk(None);
        let frames: Vec<_> = frames::walk().into_iter().filter(|frame| frame.stack_pointer > depth).collect();
        let mut all = locked(&WALKS);
        if all.len() == MOST_DEPTHS {
            all.clear();
        }
        let walks = all.entry(depth).or_default();
        if walks.len() == MOST_WALKS {
            walks.remove(0);
        }
        walks.extend((!frames.is_empty()).then(|| Walk { frames, backtrace: backtrace.clone() }));
        backtrace
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[inline(never)]
    fn wrapper() -> Backtrace {
        std::hint::black_box(Backtrace::of_call())
    }

    #[test]
    fn callers_of_one_function_are_told_apart() {
        let mut rounds = Vec::new();
        while rounds.len() < std::hint::black_box(3) {
            rounds.push([wrapper(), wrapper()]);
        }
        assert_ne!(rounds[2][0], rounds[2][1]);
        assert_eq!(rounds[0], rounds[2]);
    }
}
