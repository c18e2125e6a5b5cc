//! What happened in a run, as plain data: the host's calls and the kernels' events.
//!
//! Devices produce evidence and checks consume it; the observers' traits are all they know of each other.

mod array;
mod buffer;
mod bytes;
mod call;
mod dataflow;
mod effect;
mod element;
mod error;
mod experiment;
mod graph;
mod host;
mod indexing;
mod kernel;
mod launch;
mod library;
mod location;
mod number;
mod observer;
mod texture;
mod trace;

pub use array::{Array, BadArrayCopy, ChannelKind, Geometry, TexelFormat, TexelLayout};
pub use buffer::{Address, Buffer, BufferId, Buffers, Memory, SHORTEST_RED_ZONE};
pub use bytes::{ByteSet, Piece, Word};
pub use call::{Call, Direction, Event, LaunchRequest, Op, Rows, Stream, Transfer};
pub use dataflow::{Dataflow, Dependence, Followed, Operation, OperationKind, Place, ThreadValue, ValueId};
pub use effect::{Movement, Wait};
pub use element::{ElementType, Field, FieldKind};
pub use error::CudaError;
pub use experiment::{Experiment, Fill, Laboratory, MemoryCopy, Moment, Replay, ReplayEnd, byte_in};
pub use graph::{AroundLaunches, GroupKind, Nesting};
pub use host::{
    HostAccess, HostArguments, HostObject, HostObserver, HostVariable, OutPointer, Reservation, Storage, Unwatched,
};
pub use indexing::{Factor, FactorSource, Formula, Indexing, Linear, Term};
pub use kernel::{Action, Axes, Kernel, Look, Order, Origin, Parameter, Scope, Site, SiteId, Unseen, WarpOp};
pub use launch::{Dim3, Ending, Footprint, Footprints, Image, Launch, Limits, Shape, SharedArray};
pub use library::{DeviceMemory, LibraryCall, Operand, OperandUse, Routine, RoutineFn, Strided};
pub use location::{Location, Stack};
pub use number::{ByNonFinite, NonFinite, Number, NumberType};
pub use observer::{CallObserver, DoubtKind, DoubtedSite, LaunchObserver, SAMPLED_BLOCKS, Unobserved};
pub use texture::{
    AddressMode, Resource, Sampler, Texture, TextureKind, TextureMiss, TextureOp, TextureOrigin, Textures,
};
pub use trace::{HEAP_RED_ZONE, Lanes, Record, Space, Step, Trace, WARP, each_lane};
