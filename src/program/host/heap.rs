//! Remembers the size that was asked for each of the program's heap blocks.
//!
//! The executable puts these functions in the place of glibc's, so every library goes through them, and
//! `new` and `std::vector` do too. A block is therefore forgotten wherever it is freed.

use std::cell::Cell;
use std::collections::BTreeMap;
use std::ffi::{c_int, c_void};
use std::ops::Range;
use std::sync::atomic::{AtomicBool, Ordering::Relaxed};
use std::sync::{Mutex, PoisonError};

unsafe extern "C" {
    safe fn __libc_malloc(size: usize) -> *mut c_void;
    safe fn __libc_calloc(count: usize, size: usize) -> *mut c_void;
    safe fn __libc_memalign(alignment: usize, size: usize) -> *mut c_void;
    fn __libc_realloc(block: *mut c_void, size: usize) -> *mut c_void;
    fn __libc_free(block: *mut c_void);
}

/// The size of each block, by its address. The table itself lies in Rust's own heap.
static BLOCKS: Mutex<BTreeMap<u64, u64>> = Mutex::new(BTreeMap::new());

static IS_RECORDING: AtomicBool = AtomicBool::new(false);

thread_local! {
    /// Set while this thread has the table locked, in case a signal's handler then allocates.
    static IS_LOCKED_HERE: Cell<bool> = const { Cell::new(false) };
}

/// Records blocks from now on, in this process but not in those that it forks.
pub(super) fn start_recording() {
    extern "C" fn stop() {
        IS_RECORDING.store(false, Relaxed);
    }
    // SAFETY: the handler only sets a flag.
    unsafe { libc::pthread_atfork(None, None, Some(stop)) };
    IS_RECORDING.store(true, Relaxed);
}

fn with_blocks<T>(work: impl FnOnce(&mut BTreeMap<u64, u64>) -> Option<T>) -> Option<T> {
    if !IS_RECORDING.load(Relaxed) || IS_LOCKED_HERE.replace(true) {
        return None;
    }
    let result = work(&mut BLOCKS.lock().unwrap_or_else(PoisonError::into_inner));
    IS_LOCKED_HERE.set(false);
    result
}

/// The live block that holds `address`.
pub(super) fn block_at(address: u64) -> Option<Range<u64>> {
    let block = with_blocks(|blocks| blocks.range(..=address).next_back().map(|(&start, size)| start..start + size));
    block.filter(|block| block.contains(&address))
}

fn record(block: *mut c_void, size: usize) -> *mut c_void {
    if !block.is_null() {
        with_blocks(|blocks| blocks.insert(block as u64, size as u64));
    }
    block
}

fn forget(block: *mut c_void) -> *mut c_void {
    if !block.is_null() {
        with_blocks(|blocks| blocks.remove(&(block as u64)));
    }
    block
}

pub fn malloc(size: usize) -> *mut c_void {
    record(__libc_malloc(size), size)
}

pub fn calloc(count: usize, size: usize) -> *mut c_void {
    record(__libc_calloc(count, size), count.wrapping_mul(size))
}

pub fn aligned_alloc(alignment: usize, size: usize) -> *mut c_void {
    record(__libc_memalign(alignment, size), size)
}

pub fn posix_memalign(out: &mut *mut c_void, alignment: usize, size: usize) -> c_int {
    if !alignment.is_power_of_two() || alignment < size_of::<usize>() {
        return libc::EINVAL;
    }
    let block = aligned_alloc(alignment, size);
    if block.is_null() {
        return libc::ENOMEM;
    }
    *out = block;
    0
}

/// # Safety
/// As for C's `realloc`.
pub unsafe fn realloc(block: *mut c_void, size: usize) -> *mut c_void {
    // SAFETY: passed on from the caller.
    record(unsafe { __libc_realloc(forget(block), size) }, size)
}

/// # Safety
/// As for C's `free`.
pub unsafe fn free(block: *mut c_void) {
    // SAFETY: passed on from the caller.
    unsafe { __libc_free(forget(block)) }
}
