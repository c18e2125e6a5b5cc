//! How much stack and heap a program has allowed its kernels.

use rustc_hash::FxHashMap;

use crate::sim::code::Program;
use crate::sim::facts;

/// The limits, and what is taken of the heap.
#[derive(Debug)]
pub struct Budget {
    /// Bytes for each thread.
    pub stack: u64,
    /// The most that a driver may have raised that to by itself.
    raised_stack: u64,
    /// Bytes for all calls of `malloc`.
    pub heap: u64,
    /// The size of each live block of the heap, by its address.
    blocks: FxHashMap<u64, u64>,
    used: u64,
}

/// As much as any program can ask for, since a replay does not know what this one has.
impl Default for Budget {
    fn default() -> Self {
        Self { stack: facts::FRAME, raised_stack: 0, heap: facts::HEAP, blocks: FxHashMap::default(), used: 0 }
    }
}

impl Budget {
    /// The stack that a launch has. A driver makes room for each of a kernel's functions once, and never takes that back.
    pub fn stack_for(&mut self, program: &Program) -> u64 {
        let needed = program.functions.iter().map(|function| u64::from(function.stack_bytes)).sum();
        self.raised_stack = self.raised_stack.max(needed);
        self.stack.max(self.raised_stack)
    }

    /// Calls `allocate`, if the heap has `size` bytes left.
    pub fn malloc(&mut self, size: u64, allocate: impl FnOnce() -> Option<u64>) -> Option<u64> {
        let used = self.used.checked_add(size).filter(|&used| used <= self.heap)?;
        let address = allocate()?;
        self.used = used;
        self.blocks.insert(address, size);
        Some(address)
    }

    /// Gives a block's bytes back, and returns its address.
    pub fn free(&mut self, address: u64) -> u64 {
        self.used -= self.blocks.remove(&address).unwrap_or(0);
        address
    }
}
