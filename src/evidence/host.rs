//! What is known of the host's code and memory.

use std::ops::Range;
use std::sync::Arc;

use super::{Address, Buffer, Buffers, ElementType, Kernel, Location, NumberType, Rows, Stack, Wait};

/// What the process that runs a program tells of its host code, between calls.
pub trait HostObserver {
    /// The program can use device memory without being seen.
    fn unwatched(&mut self, what: &Unwatched);

    /// A kernel that is not watched may read and write these buffers, and no others.
    fn unwatched_launch(&mut self, what: &Unwatched, reached: &[&Buffer]);

    /// The pinned and managed bytes that work the host has not waited for may still be using, and those that
    /// would make a finding if the host read them.
    fn reservations(&self, buffers: &Buffers) -> Vec<Reservation>;

    /// Every access to reserved bytes will be told from now on, or some may not be.
    fn see_host(&mut self, is_seen: bool);

    /// Whether any of this work uses memory, and the host has not waited for it.
    fn is_pending(&self, wait: Wait) -> bool;

    /// The program has ended without waiting for what `kernel`, launched at `stack`, printed.
    fn output_lost(&mut self, kernel: &str, stack: &Stack);

    /// Host code touched reserved bytes, crashed on an address, or has changed a variable's placeholder.
    fn host_access(&mut self, access: HostAccess, buffers: &Buffers);

    /// Host code gave a buffer to `free` or `delete`, which crashed.
    fn host_free(&mut self, buffer: &Buffer, stack: &Stack);
}

/// A load or store by host code.
pub struct HostAccess {
    pub address: Address,
    pub write: bool,
    pub stack: Stack,
    /// Whether it is made during a call to Thrust.
    pub in_thrust: bool,
}

/// Work that the checks do not see, with a few words that name it.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Unwatched {
    /// The calls or kernels of one of NVIDIA's libraries.
    Library(String),
    /// All or part of a kernel of the program's own.
    Kernel(String),
}

impl Unwatched {
    /// For all or part of `kernel`, whoever wrote that.
    pub fn in_kernel(kernel: &Kernel, what: String) -> Self {
        if kernel.library { Self::Library(what) } else { Self::Kernel(what) }
    }

    pub fn name(&self) -> &str {
        let (Self::Library(name) | Self::Kernel(name)) = self;
        name
    }
}

/// Addresses whose use by the host is to be told.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Reservation {
    pub addresses: Range<u64>,
    /// Whether reads count as well as writes, as they do where the device writes.
    pub written: bool,
    /// Whether an access counts that only reaches into them. A C library may read more than it uses.
    pub counts_overlap: bool,
}

/// What is known of the host's memory that a call is given.
#[derive(Clone, Debug, Default)]
pub struct HostArguments {
    /// For an allocation, the variable that is to keep the pointer. Its element is what it points to.
    pub variable: Option<HostVariable>,
    pub pointer: Option<OutPointer>,
    /// For an allocation, whether a garbage collector is to free it.
    pub is_collected: bool,
    /// For a call that is given a pointer on the stack in place of a symbol, where that points.
    pub not_a_symbol: Option<Address>,
    /// For a copy, the objects that its destination and its source start in, unless they are CUDA's.
    pub to: Option<HostObject>,
    pub from: Option<HostObject>,
}

/// The pointer that an allocation is to set.
#[derive(Clone, Copy, Debug)]
pub struct OutPointer {
    /// Where the program keeps it.
    pub at: Address,
    /// What it holds before the call, and so after one that fails.
    pub value: Address,
}

/// A variable of the host's code, or a member or element of one.
#[derive(Clone, Debug)]
pub struct HostVariable {
    pub name: String,
    pub declared: Option<Location>,
    pub element: Option<Arc<ElementType>>,
}

/// A whole variable or heap block, whose bounds are known exactly.
#[derive(Clone, Debug)]
pub struct HostObject {
    pub addresses: Range<u64>,
    pub storage: Storage,
    /// The variable that it is, or for a heap block, one that points to it.
    pub variable: Option<HostVariable>,
}

/// Where an object of the host lies.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Storage {
    Heap,
    Stack,
    Static,
}

impl HostObject {
    pub fn size(&self) -> u64 {
        self.addresses.end - self.addresses.start
    }

    /// Whether its variable's type has a pointer at this address.
    pub fn has_pointer_at(&self, address: Address) -> bool {
        let element = self.variable.as_ref().and_then(|variable| variable.element.as_ref());
        let offset = address.0 - self.addresses.start;
        element.is_some_and(|element| element.pointers().any(|pointer| pointer == offset % element.size))
    }

    /// Whether it would have as many elements as a buffer of `double` if they were `float`, or the other way round.
    pub fn fits_other_precision(&self, buffer: &Buffer) -> bool {
        match buffer.element.as_ref().and_then(|element| element.number()) {
            Some(NumberType::Double) => 2 * self.size() == buffer.size,
            Some(NumberType::Float) => self.size() == 2 * buffer.size,
            _ => false,
        }
    }

    /// Whether rows that start in it also end in it.
    pub fn holds(&self, rows: Rows) -> bool {
        rows.width == 0 || rows.span() <= self.addresses.end - rows.start.0
    }

    /// As many of the rows as it holds, or if that is none, as much of the first.
    pub fn part_of(&self, rows: Rows) -> Rows {
        let room = self.addresses.end - rows.start.0;
        match room.checked_sub(rows.width) {
            Some(rest) => Rows { height: rows.height.min((rest / rows.pitch.max(1)) + 1), ..rows },
            None => Rows { width: room, height: rows.height.min(1), ..rows },
        }
    }
}
