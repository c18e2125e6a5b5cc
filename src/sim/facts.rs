//! What the simulated device is like: an H100, with less memory.

use crate::evidence::{Dim3, Limits};

/// What a launch may ask for.
pub const LIMITS: Limits = Limits {
    architecture: 90,
    ptx_version: 90,
    threads: 1024,
    block: Dim3([1024, 1024, 64]),
    grid: Dim3([i32::MAX as u32, 65535, 65535]),
    shared: 48 << 10,
};

/// The bytes that can be allocated at once. They take host memory only when touched.
pub const MEMORY: u64 = 16 << 30;
/// The bytes from which a kernel's `malloc` takes. A GPU has far fewer until the program asks for more.
pub const HEAP: u64 = 1 << 30;
/// The bytes of local variables in one function.
pub const FRAME: u64 = 512 << 10;
/// The bytes of stack that a thread's calls may use.
pub const STACK: u32 = 128 << 10;
/// The bytes of shared memory that a kernel can opt in to.
pub const SHARED_OPT_IN: u64 = 227 << 10;
/// The bytes at the start of each block's shared memory that CUDA keeps for itself.
pub const SHARED_RESERVED: u64 = 1 << 10;

/// Streaming multiprocessors.
pub const MULTIPROCESSORS: u32 = 132;
/// The threads that one multiprocessor holds.
pub const THREADS_PER_MULTIPROCESSOR: u32 = 2048;
/// The blocks that one multiprocessor holds.
pub const BLOCKS_PER_MULTIPROCESSOR: u32 = 32;
/// The bytes of shared memory in one multiprocessor.
pub const SHARED_PER_MULTIPROCESSOR: u64 = SHARED_OPT_IN + SHARED_RESERVED;
/// The rate at which `clock()` counts, in kHz.
pub const CLOCK_RATE: u32 = 1_000_000;

/// How many blocks of `threads` threads and `shared` bytes one multiprocessor holds at once.
pub fn occupancy(threads: u32, shared: u64) -> u32 {
    let by_threads = THREADS_PER_MULTIPROCESSOR / 32 / threads.div_ceil(32).max(1);
    let by_shared = SHARED_PER_MULTIPROCESSOR / shared.saturating_add(SHARED_RESERVED);
    BLOCKS_PER_MULTIPROCESSOR.min(by_threads).min(by_shared as u32)
}

/// How many such blocks the whole device holds at once.
pub fn resident_blocks(threads: u32, shared: u64) -> u32 {
    MULTIPROCESSORS * occupancy(threads, shared)
}
