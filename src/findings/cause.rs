//! The mistake behind a finding, as data. docs/causes.md says what evidence shows each.

use serde::{Deserialize, Serialize};

use crate::evidence::Location;

/// An axis of a grid or a block.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize, strum::Display)]
#[serde(rename_all = "lowercase")]
#[strum(serialize_all = "lowercase")]
pub enum Axis {
    X,
    Y,
    Z,
}

impl Axis {
    /// In the order of a `dim3`.
    pub const ALL: [Self; 3] = [Self::X, Self::Y, Self::Z];
}

/// Why a finding came about. A `line` is the one to change, where that is known.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(tag = "kind", rename_all = "kebab-case")]
pub enum Cause {
    /// The grid needs more blocks along `axis`. `rounded_down` when it has the elements divided by the block's side.
    GridTooSmall { axis: Axis, rounded_down: bool },
    /// The work is split among several launches, and one part has none.
    PartNotLaunched,
    /// A block needs more threads along `axis`.
    BlockTooSmall { axis: Axis },
    /// The grid's sides along x and y belong the other way round.
    GridAxesExchanged,
    /// A block has several threads along `axis`, and the kernel never reads that part of `threadIdx`.
    UnusedBlockAxis { axis: Axis },
    /// The grid has several blocks along `axis`, and the index does not depend on that part of `blockIdx`.
    UnusedGridAxis { axis: Axis },
    /// An index adds `blockIdx` to `threadIdx` without multiplying it by `blockDim`, so the blocks overlap.
    BlockIndexNotScaled { axis: Axis },
    /// A loop that starts at a thread's place in the grid steps by `used` elements, and the grid has `needed` threads.
    LoopStepTooShort { used: u64, needed: u64 },
    /// Threads whose position along `axis` is `limit` or more must do nothing, and no condition stops them.
    MissingGuard { axis: Axis, limit: Option<u64> },
    /// A guard or a loop lets through the index `limit`, which is one too many.
    OffByOne { limit: u64 },
    /// Every index is `by` too high.
    IndexShifted { by: i64 },
    /// An index steps `used` elements from row to row, and the rows have `needed`.
    WrongRowStride { used: u64, needed: u64 },
    /// An index outgrew 32 bits.
    IndexWrapped,
    /// An `unsigned` index was `meant` to be this negative number.
    UnsignedBelowZero { meant: i64 },
    /// Rows that are `pitch` bytes apart are taken to be `width` apart.
    WidthAsPitch { width: u64, pitch: u64 },
    /// A pitch in bytes is used as a number of elements.
    PitchInElements { pitch: u64 },
    /// Two arguments of the call or launch on `line`, counted from 0, belong the other way round.
    ArgumentsExchanged { line: Option<Location>, first: usize, second: usize },
    /// The grid and the block of a launch belong the other way round.
    GridAndBlockExchanged,
    /// A lambda reaches the members of an object of the host through `this`.
    CapturedThis,
    /// A kernel calls a virtual function of an object that the host built.
    HostVirtualCall,
    /// Thrust takes a raw device pointer for host memory.
    RawPointerToThrust,
    /// A size in bytes is given as a number of elements, each of `element` bytes.
    SizeInElements { line: Option<Location>, element: u64 },
    /// A size is that of a pointer, and `needed` bytes were meant.
    SizeOfPointer { line: Option<Location>, needed: u64 },
    /// The pointers of a copy call for the direction `right`, such as `cudaMemcpyDeviceToHost`.
    WrongDirection { right: String },
    /// A symbol call is given `&symbol`.
    AddressOfSymbol,
    /// The launch gives too little shared memory. The kernel was seen to use `needed` bytes, in elements of `element`.
    MissingSharedBytes { needed: u64, element: u64 },
    /// Several threads read, change and write one element.
    LostUpdate { line: Option<Location> },
    /// A block needs a barrier `after` one line and `before` another. They may be the same line.
    MissingBarrier { after: Location, before: Location },
    /// A loop needs a barrier `after` its last use of the memory, since its next pass comes to `before` again.
    MissingBarrierAtLoopEnd { after: Location, before: Location },
    /// The host must make this `call`, such as `cudaDeviceSynchronize()`, before it goes on.
    MissingWait { call: String },
    /// One line is run for several streams, and each time works on the same bytes.
    SamePartInEachStream,
    /// Nothing orders two nodes of a graph, or a kernel's children. No wait by the host can.
    MissingDependency,
    /// A kernel adds to a `buffer` of so many `bytes` that nothing cleared.
    AccumulatorNotZeroed { buffer: String, bytes: u64 },
    /// A NaN arises where 0 is divided by 0.
    ZeroOverZero,
    /// A mathematical `function`, such as `sqrtf`, has no finite value for its argument.
    OutsideDomain { function: String },
}
