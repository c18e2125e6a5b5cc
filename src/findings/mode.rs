use serde::{Deserialize, Serialize};

/// A way in which CUDA programs fail. The names in kebab case are stable.
#[derive(
    Clone,
    Copy,
    Debug,
    PartialEq,
    Eq,
    Hash,
    PartialOrd,
    Ord,
    Serialize,
    Deserialize,
    strum::Display,
    strum::EnumString,
    strum::EnumIter,
    strum::IntoStaticStr,
)]
#[serde(rename_all = "kebab-case")]
#[strum(serialize_all = "kebab-case")]
pub enum Mode {
    /// Two threads touch the same global bytes, one writes, and nothing orders them.
    GlobalRace,
    /// The same in shared memory.
    SharedRace,
    /// An `extern __shared__` array is used past the bytes that the launch gave.
    MissingSharedMemory,
    /// Part of a result is never written.
    UnwrittenOutput,
    /// A launch is too small to reach part of its input.
    UnreadInput,
    /// All that is delivered of a kernel's output is zero.
    ZeroResult,
    /// NaN or infinity that was computed from finite values reaches the host.
    NotANumber,
    /// A call failed, and the program went on to use its result.
    UncheckedError,
    /// A thread outgrows its stack.
    StackOverflow,
    /// A symbol call gets something that is not a symbol.
    InvalidSymbol,
    /// A launch is refused.
    LaunchFailed,
    /// The build leaves this GPU or driver nothing to run.
    NoKernelImage,
    /// An access leaves its object.
    OutOfBounds,
    /// An address is not a multiple of the access size.
    MisalignedAccess,
    /// A kernel touches host memory.
    HostPointerOnDevice,
    /// Host code touches device memory.
    DevicePointerOnHost,
    /// A kernel reads bytes that nothing wrote.
    UninitializedRead,
    /// A copy or memset has the wrong direction or leaves its allocation.
    BadCopy,
    /// Memory is used after it was freed.
    UseAfterFree,
    /// What is freed is not a live allocation.
    InvalidFree,
    /// Threads that are needed at a barrier are not there.
    DivergentBarrier,
    /// Lanes that are needed at a warp operation are not there.
    BadWarpMask,
    /// The host uses memory with nothing ordering it after the device's work.
    MissingSync,
    /// Two streams use memory with nothing ordering them.
    StreamRace,
    /// A kernel's output is dropped with nobody having read it.
    ResultNotCopied,
    /// An assertion failed in a kernel.
    DeviceAssert,
    /// The time limit passed.
    Hang,
    /// A scenario's values are wrong and no other mode explains it.
    WrongValue,
    /// Memory is never freed.
    Leak,
}
