//! What is known of a kernel from its code alone.

use std::fmt::{self, Display, Formatter};
use std::sync::Arc;

use super::{Indexing, Location, Space, Stack, TextureMiss, TextureOrigin};

/// An index into [`Kernel::sites`].
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub struct SiteId(pub u32);

/// A `__global__` function.
#[derive(Debug, Default)]
pub struct Kernel {
    /// The name as in the source, without parameters: `peak<float>`.
    pub name: String,
    /// The name in PTX.
    pub symbol: String,
    pub location: Option<Location>,
    /// Whether the kernel is NVIDIA's, from CUB or Thrust, rather than the user's.
    pub library: bool,
    pub parameters: Vec<Parameter>,
    /// The sites of the kernel and of every function it can call.
    pub sites: Vec<Site>,
    pub indexing: Indexing,
    /// The axes of `threadIdx` that the code reads.
    pub thread_axes: Axes,
    /// The axes of `blockIdx` that the code reads.
    pub block_axes: Axes,
    /// The bytes of `__shared__` variables whose size is fixed.
    pub static_shared: u64,
    /// The most threads in a block, from `__launch_bounds__`.
    pub max_threads: Option<u32>,
    /// The first place where the code can use a register that it has not set.
    pub reads_unset: Option<Stack>,
    /// The loads that find the function for a virtual call.
    pub virtual_loads: Vec<SiteId>,
    /// For a kernel that is given a lambda, the class or namespace of the function that the lambda is written in.
    pub lambda_scope: Option<String>,
    pub around_launches: super::AroundLaunches,
    /// Whether it can call `printf`.
    pub prints: bool,
    /// What it does that no site shows. A trace of such a kernel does not hold all of its accesses.
    pub unseen: Option<Unseen>,
}

impl Kernel {
    pub fn site(&self, id: SiteId) -> &Site {
        &self.sites[id.0 as usize]
    }

    /// Whether it may reach global memory through a pointer that is neither an argument nor a variable's name.
    pub fn may_follow_pointers(&self) -> bool {
        let is_global = |site: &Site| site.size > 0 && site.space.is_none_or(|space| space == Space::Global);
        let is_open = |site: &Site| matches!(site.origin, None | Some(Origin::Texture(_)));
        self.unseen.is_some() || self.sites.iter().any(|site| is_global(site) && is_open(site))
    }

    /// Whether a site is a library's own, in its own kernel. Libraries signal through memory in ways that the
    /// memory model does not describe, so what such sites do among themselves is not checked for races.
    pub fn trusts(&self, site: &Site) -> bool {
        self.library && !site.is_users()
    }

    /// Whether a shared array is the user's own. In a library's kernel it is if only a functor uses it.
    pub fn is_users_array(&self, symbol: &str) -> bool {
        let sites =
            || self.sites.iter().filter(|site| matches!(&site.origin, Some(Origin::Shared(own)) if **own == *symbol));
        !self.library || sites().all(Site::is_users) && sites().any(|site| !matches!(site.action, Action::Load { .. }))
    }

    /// Whether to look for races: in a library's kernel, only if a functor of the user's accesses global memory
    /// or a shared array of its own.
    pub fn may_race(&self) -> bool {
        let is_global = |site: &Site| {
            site.size > 0
                && site.space.is_none_or(|space| space == Space::Global)
                && !matches!(site.origin, Some(Origin::Shared(_) | Origin::Local { .. }))
        };
        let is_own = |site: &Site| matches!(&site.origin, Some(Origin::Shared(symbol)) if self.is_users_array(symbol));
        !self.library || self.sites.iter().filter(|site| site.is_users()).any(|site| is_global(site) || is_own(site))
    }

    /// Whether it is a library's kernel whose blocks wait for one another, as those of a scan wait for earlier ones.
    pub fn looks_back(&self) -> bool {
        let signals = |site: &Site| site.signals() || matches!(site.action, Action::Fence { .. });
        self.sites.iter().any(|site| self.trusts(site) && signals(site))
    }

    /// Whether the checks follow when its asynchronous copies end.
    pub fn follows_copies(&self) -> bool {
        !self.library && self.unseen.is_none() && self.sites.iter().any(|site| site.deferred)
    }

    /// Whether the order of a trace matters across blocks.
    pub fn needs_ordered_trace(&self) -> bool {
        self.orders_accesses() || self.uses_heap()
    }

    /// Whether it calls `malloc` or `free`.
    pub fn uses_heap(&self) -> bool {
        self.sites.iter().any(|site| matches!(site.action, Action::Malloc | Action::Free))
    }

    /// Whether threads can order one another through memory: by a fence, a release or a counted
    /// barrier.
    pub fn publishes(&self) -> bool {
        self.sites.iter().any(Site::publishes)
    }

    /// Whether the race checks must follow what it publishes. A library promises no order among the calls of
    /// a functor, so its own fences do not count.
    pub fn orders_accesses(&self) -> bool {
        let counts = |site: &Site| !self.trusts(site) || matches!(site.action, Action::Barrier { .. });
        self.may_race() && self.sites.iter().any(|site| site.publishes() && counts(site))
    }
}

/// The instructions of a kernel that touch memory, or wait for other threads, without being sites: `tex.grad`,
/// `wgmma`, `cp.async.bulk.tensor` and their like, and calls of code that is not in the module.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Unseen {
    /// The name of the first of them, for messages.
    pub name: String,
    /// Whether threads can wait for one another at one of them.
    pub synchronises: bool,
    /// Whether they can touch shared memory.
    pub shared: bool,
    /// Whether they can write outside shared memory.
    pub writes: bool,
    /// The objects outside shared memory that they can reach; `None` if that could be any.
    pub origins: Option<Vec<Origin>>,
}

impl Unseen {
    /// Instructions that reach nothing so far.
    pub fn named(name: String) -> Self {
        Self { name, synchronises: false, shared: false, writes: false, origins: Some(Vec::new()) }
    }
}

impl Display for Unseen {
    fn fmt(&self, f: &mut Formatter<'_>) -> fmt::Result {
        f.write_str(&self.name)
    }
}

/// Whether x, y and z are used.
pub type Axes = [bool; 3];

/// Where a parameter lies in [`Launch::arguments`](super::Launch::arguments).
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Parameter {
    pub offset: u32,
    pub size: u32,
}

/// An instruction that touches memory or synchronises.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct Site {
    pub action: Action,
    /// The user's lines that lead here through inlining. Library lines are left out.
    pub stack: Stack,
    /// The space that the instruction names; `None` for a generic address or no access.
    pub space: Option<Space>,
    /// The bytes that one thread touches; 0 for no access.
    pub size: u8,
    /// The bytes in one element of a vector access; otherwise `size`.
    pub element: u8,
    /// Whether the elements are floating-point, where the code shows it.
    pub float: bool,
    /// Whether it takes the whole word around a smaller element, as atomics on one or two bytes must.
    pub widened: bool,
    /// Whether it happens only when the thread's asynchronous copies end: the store of a `cp.async`, or an
    /// arrival at an `mbarrier` that waits for those.
    pub deferred: bool,
    /// Whether it is a lane's share of a matrix that the warp loads or stores as one. The lanes meet for
    /// that, so it is in order with all else that they do.
    pub by_warp: bool,
    /// Whether what it accesses is an `mbarrier`.
    pub mbarrier: bool,
    /// Whether it accesses the words that the driver keeps for `grid.sync()`, and so no memory of the program's.
    pub syncs_grid: bool,
    /// Whether it is a block's arrival there, and the block is sure to access nothing else until all have arrived.
    pub ends_grid_phase: bool,
    /// The object that the address was derived from, where that is certain.
    pub origin: Option<Origin>,
}

impl Site {
    /// A site that is no access.
    pub fn plain(action: Action, stack: Stack) -> Self {
        let (float, widened, deferred, by_warp, mbarrier, syncs_grid, ends_grid_phase) = Default::default();
        Self {
            action,
            stack,
            space: None,
            size: 0,
            element: 0,
            float,
            widened,
            deferred,
            by_warp,
            mbarrier,
            syncs_grid,
            ends_grid_phase,
            origin: None,
        }
    }

    /// The memory order and the scope of an access.
    pub fn ordering(&self) -> Option<(Order, Scope)> {
        match self.action {
            Action::Load { order, scope, .. }
            | Action::Store { order, scope, .. }
            | Action::Atomic { order, scope, .. } => Some((order, scope)),
            _ => None,
        }
    }

    /// Whether it is an atomic load or store, or an atomic that waits, which works across kernels.
    pub fn signals(&self) -> bool {
        match self.action {
            Action::Load { order: Order::Volatile, polls, .. } => polls,
            Action::Atomic { order, scope, polls, .. } => (polls || order.acquires()) && scope > Scope::Block,
            Action::Load { order, scope, .. } | Action::Store { order, scope, .. } => {
                order != Order::Plain && scope > Scope::Block
            }
            _ => false,
        }
    }

    /// Whether the checks would excuse a race among only such accesses, in a kernel that `publishes` or not. Stores must
    /// also bring the same value, and meet nothing but stores.
    pub fn is_excusable(&self, publishes: bool) -> bool {
        match self.action {
            Action::Store { order, .. } => order == Order::Plain || order == Order::Volatile && !publishes,
            Action::Load { order, look, .. } => order == Order::Plain && look == Some(Look::Rechecked),
            Action::Atomic { scope, .. } => scope != Scope::Block && !self.widened,
            _ => false,
        }
    }

    /// Whether it is a load or a store that orders nothing.
    pub fn is_plain(&self) -> bool {
        self.ordering().is_some_and(|(order, _)| order == Order::Plain)
    }

    fn publishes(&self) -> bool {
        match self.action {
            Action::Fence { .. } | Action::Barrier { counted: true } => true,
            Action::Store { order, .. } | Action::Atomic { order, .. } => order.releases(),
            _ => false,
        }
    }

    /// Whether it reads through a texture.
    pub fn is_fetch(&self) -> bool {
        matches!(self.origin, Some(Origin::Texture(TextureOrigin { texel: Some(_), .. })))
    }

    /// What an address stands for, if it is that of a texel which does not exist.
    pub fn texture_miss(&self, address: u64) -> Option<TextureMiss> {
        TextureMiss::at(address).filter(|_| matches!(self.origin, Some(Origin::Texture(_))))
    }

    /// Whether a line of the user's leads here.
    pub fn is_users(&self) -> bool {
        !self.stack.is_empty()
    }
}

/// What an instruction does.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub enum Action {
    /// `polls` when a loop repeats it, at the same address, until the value lets it out. It is a `look`
    /// when the value is a first guess for an atomic on the same bytes, or decides whether to make one.
    Load {
        order: Order,
        scope: Scope,
        polls: bool,
        look: Option<Look>,
    },
    Store {
        order: Order,
        scope: Scope,
    },
    /// `atom` or `red`. `returns` when the old value is used; `replaces` when, like a store, it
    /// neither returns that value nor builds on it; `polls` when a loop repeats it until that value lets it out.
    Atomic {
        order: Order,
        scope: Scope,
        returns: bool,
        polls: bool,
        replaces: bool,
    },
    /// `follows_wait` when it comes straight after a wait for a lock or a flag, and so has no data to publish.
    Fence {
        scope: Scope,
        follows_wait: bool,
    },
    /// With `commits`, the thread's latest asynchronous copies become a group. With `all_but`, it then
    /// waits for all its groups but that many of the latest.
    AwaitCopies {
        commits: bool,
        all_but: Option<u32>,
    },
    /// `__syncthreads` and its reducing forms, or with `counted`, a barrier for part of a block.
    Barrier {
        counted: bool,
    },
    /// `__syncwarp`.
    SyncWarp,
    /// A warp operation with a member mask.
    Warp(WarpOp),
    /// A way out of the kernel. Each branch to a shared `ret` is a site of its own. `past` lists
    /// the barriers from which this exit can be reached, and which were out of reach by the last
    /// code before it: leaving here without having met one means that it was skipped.
    Exit {
        past: Vec<SiteId>,
    },
    /// A call of `malloc`.
    Malloc,
    /// A call of `free`.
    Free,
    /// A call of `__assertfail`.
    Assert,
    /// `trap` or `brkpt`.
    Trap,
}

/// How a thread treats what it has read before an atomic, which may be out of date by then.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Look {
    /// The atomic checks again, as in `if (value > *best) atomicMax(best, value)`.
    Rechecked,
    /// The thread acts on it, as in `if (*seats > 0) atomicSub(seats, 1)`.
    Trusted,
}

/// The kinds of warp operation that go wrong in different ways.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum WarpOp {
    /// `down` for `__shfl_down_sync`. `guarded` when every use of the result is under a
    /// condition that does not depend on it, as in `if (lane + d < n) sum += other`.
    Shuffle { down: bool, guarded: bool },
    /// `vote`, `match` and `redux`.
    Collective,
    /// `wmma`, `mma`, `ldmatrix` and their like, which have no mask and need all 32 lanes.
    Matrix,
}

/// The memory order of an access.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Order {
    Plain,
    Volatile,
    /// An atomic that names no order, as `atomicAdd` does.
    Unstated,
    Relaxed,
    Acquire,
    Release,
    AcquireRelease,
}

impl Order {
    pub fn releases(self) -> bool {
        matches!(self, Self::Release | Self::AcquireRelease)
    }

    pub fn acquires(self) -> bool {
        matches!(self, Self::Acquire | Self::AcquireRelease)
    }
}

/// The threads with which an atomic or a fence works. `.cluster` counts as `Device`.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub enum Scope {
    Block,
    Device,
    /// The host too.
    System,
}

/// The object that an address was derived from.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub enum Origin {
    /// The pointer at this byte offset in the launch's arguments.
    Argument(u32),
    /// A `__device__` or `__constant__` variable, by its name in PTX.
    Variable(Arc<str>),
    /// A `__shared__` variable, by its name in PTX.
    Shared(Arc<str>),
    /// A local array: `size` bytes at `offset` in its function's frame.
    Local { offset: u32, size: u32 },
    /// The memory under a texture or a surface.
    Texture(TextureOrigin),
}
