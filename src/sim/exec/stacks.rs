//! Each thread's stack.

use std::ops::Range;

use crate::evidence::WARP;
use crate::sim::code::{Function, Program, STACK_SLACK, Slot};
use crate::sim::registers::Registers;

/// The local memory of a warp's lanes, and the calls that they are in.
#[derive(Debug, Default)]
pub struct Stacks {
    /// Each lane's local memory, one after another.
    bytes: Vec<u8>,
    pub calls: Vec<Calls>,
}

/// The calls that one lane is in.
#[derive(Clone, Debug, Default, Hash)]
pub struct Calls {
    pub open: Vec<OpenCall>,
    /// The registers of functions that have been entered again.
    pub saved: Vec<u32>,
    /// What the open calls take of the stack on a GPU.
    pub stack_bytes: u64,
}

#[derive(Clone, Copy, Debug, Hash)]
pub struct OpenCall {
    pub pc: u32,
    pub callee: usize,
    pub recursive: bool,
}

impl Stacks {
    pub fn prepare(&mut self, program: &Program) {
        let size = match &program.functions[..] {
            [kernel] if kernel.frame_size == 0 => 0,
            functions => WARP * (functions[0].frame_size + 2 * STACK_SLACK) as usize,
        };
        if self.bytes.len() != size {
            self.bytes = vec![0; size];
        }
        self.calls.clear();
    }

    /// The bytes that each lane has.
    #[inline(always)]
    pub fn stride(&self) -> usize {
        self.bytes.len() / WARP
    }

    pub fn bytes(&self) -> &[u8] {
        &self.bytes
    }

    pub fn bytes_mut(&mut self) -> &mut [u8] {
        &mut self.bytes
    }

    /// Where a slot of a function's frame lies in [`bytes`](Self::bytes).
    pub fn slot(&self, registers: &Registers, function: &Function, slot: &Slot, lane: usize) -> Range<usize> {
        self.at(registers.row(function.frame)[lane], slot, lane)
    }

    fn at(&self, frame: u32, slot: &Slot, lane: usize) -> Range<usize> {
        let start = lane * self.stride() + (frame + slot.start) as usize;
        start..start + slot.len()
    }

    /// Copies parameters or results from the slots of one frame to those of another.
    pub fn pass(&mut self, lane: usize, from: (u32, &[Slot]), to: (u32, &[Slot])) {
        for (source, target) in from.1.iter().zip(to.1) {
            let (source, target) = (self.at(from.0, source, lane), self.at(to.0, target, lane));
            self.bytes.copy_within(source.start..source.start + source.len().min(target.len()), target.start);
        }
    }

    /// Grows every lane's stack so that a frame can end at `end`.
    pub fn reserve(&mut self, end: u32) {
        let (old, needed) = (self.stride(), (end + STACK_SLACK) as usize);
        if needed > old {
            let stride = needed.next_power_of_two();
            let mut bytes = vec![0; WARP * stride];
            bytes.chunks_mut(stride).zip(self.bytes.chunks(old)).for_each(|(to, from)| to[..old].copy_from_slice(from));
            self.bytes = bytes;
        }
    }
}
