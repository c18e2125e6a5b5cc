//! A kernel in the form in which it runs.

mod access;
mod follow;
mod meeting;

use std::ops::Range;
use std::sync::Arc;

pub use access::{Access, Atomic, Fetch, Locate, Update, Window};
pub use follow::{Element, Follow};
pub use meeting::{Barrier, Collective, Exchange, Reduction, Shuffle, Vote};

use super::registers::{Reg, Registers, Row};
use crate::evidence::{Location, Operation, SharedArray, SiteId};
use crate::ptx::{Builtin, Name, Type};
use crate::runtime::Stop;

/// The local address of a kernel's frame. The bytes on either side of a stack take small strays in silence.
pub const STACK_SLACK: u32 = 448;

/// A kernel and all that it can call.
pub struct Program {
    /// It starts with the kernel's first instruction.
    pub code: Vec<Instruction>,
    /// The kernel comes first.
    pub functions: Vec<Function>,
    pub constants: Arc<[Row]>,
    /// The rows of registers that a warp needs.
    pub rows: u32,
    /// The shared variables. The dynamic ones have no size yet.
    pub shared: Vec<SharedArray>,
    pub has_quiet_accesses: bool,
    /// The address at which dynamic shared memory starts.
    pub dynamic_shared: u64,
    /// What its [`Op::Follow`] steps refer to.
    pub operations: Vec<Operation>,
    /// In the order of the code.
    pub sources: Vec<SourceInstruction>,
    /// The carry flag, and then the registers of each function.
    pub registers: Vec<SourceRegister>,
}

impl Program {
    /// The shared variables of a launch with so many bytes of dynamic shared memory.
    pub fn shared_arrays(&self, dynamic: u64) -> Vec<SharedArray> {
        let size = |array: &SharedArray| if array.dynamic { dynamic } else { array.size };
        self.shared.iter().map(|array| SharedArray { size: size(array), ..array.clone() }).collect()
    }

    /// The PTX instruction that the step at `pc` is part of.
    pub fn source(&self, pc: u32) -> Option<&SourceInstruction> {
        let index = self.sources.partition_point(|source| source.steps.end <= pc);
        self.sources.get(index).filter(|source| source.steps.contains(&pc))
    }
}

/// One PTX instruction: the steps that it became, and the registers that it names, by their place in
/// [`Program::registers`].
pub struct SourceInstruction {
    pub steps: Range<u32>,
    /// Its first operand, unless that is an address.
    pub result: Vec<u32>,
    /// Its guard, its addresses and its member mask: what decides whether and where it acts.
    pub selectors: Vec<u32>,
    /// Its other operands.
    pub operands: Vec<u32>,
    pub line: Option<Location>,
}

/// One PTX register.
pub struct SourceRegister {
    pub reg: Reg,
    /// If it shares its rows with others: the steps before which they hold its value.
    pub live: Option<Range<u32>>,
}

/// Where a function's code and data lie.
#[derive(Clone, Debug)]
pub struct Function {
    pub name: Name,
    /// What a pointer to it holds.
    pub address: u64,
    pub entry: u32,
    /// Its own registers, which a recursive call must save.
    pub rows: Range<u32>,
    /// Holds the local address of its frame.
    pub frame: Reg,
    pub frame_size: u32,
    /// What a call of it takes of the stack on a GPU; 0 if the machine code does not say, as when it has been inlined.
    pub stack_bytes: u32,
    /// The least that a call of it from within itself can take.
    pub least_stack_bytes: u32,
    pub parameters: Vec<Slot>,
    pub returns: Vec<Slot>,
}

/// The bytes of stack that a recursive function needs for the way back.
pub const RETURN_ADDRESS: u32 = 8;

/// Bytes in a function's frame.
pub type Slot = Range<u32>;

pub struct Instruction {
    pub guard: Option<Condition>,
    pub site: Option<SiteId>,
    pub op: Op,
}

/// A predicate or its opposite.
#[derive(Clone, Copy, Debug)]
pub struct Condition {
    pub predicate: Reg,
    pub negated: bool,
}

impl Condition {
    #[inline(always)]
    pub fn lanes(self, registers: &Registers) -> u32 {
        let holds = registers.holds(self.predicate);
        if self.negated { !holds } else { holds }
    }
}

/// Works on the registers of the lanes in a mask, and on nothing else.
pub type Compute = Box<dyn Fn(&mut Registers, u32) + Send + Sync>;

// A tag of its own is quicker to tell apart than one hidden in the fields.
#[repr(u8)]
pub enum Op {
    Compute(Compute),
    Read(Reg, LaunchValue),
    Load(Box<Access>),
    Store(Box<Access>),
    Atomic(Box<Atomic>),
    Fetch(Box<Fetch>),
    Locate(Box<Locate>),
    Fence,
    Barrier(Box<Barrier>),
    Collective(Box<Collective>),
    /// `nanosleep`.
    Sleep(Reg),
    Branch(u32),
    /// `brx.idx`.
    Switch(Reg, Box<[u32]>),
    Call(Callee, Box<Call>),
    Builtin(Builtin, Box<Call>),
    Return,
    Exit,
    Trap,
    Unsupported(Box<Stop>),
    /// Only in code for a replay that records its dataflow.
    Follow(Box<Follow>),
}

/// A value that depends on the launch, on the thread or on the time.
#[derive(Clone, Copy, Debug)]
pub enum LaunchValue {
    Thread(usize),
    Block(usize),
    BlockSize(usize),
    GridSize(usize),
    Warp,
    Multiprocessor,
    Multiprocessors,
    WarpsPerMultiprocessor,
    DynamicShared,
    TotalShared,
    /// The clock, shifted right.
    Clock(u8),
    /// The address of the words with which a cooperative grid synchronises, shifted right.
    Workspace(u8),
    /// The kernel argument at an offset.
    Argument(u32, Type),
}

#[derive(Clone, Copy, Debug)]
pub enum Callee {
    /// An index into [`Program::functions`].
    Function(usize),
    Pointer(Reg),
}

/// The caller's side of a call.
#[derive(Debug)]
pub struct Call {
    /// An index into [`Program::functions`].
    pub caller: usize,
    pub arguments: Vec<Slot>,
    pub results: Vec<Slot>,
}
