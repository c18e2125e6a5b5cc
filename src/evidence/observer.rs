//! How devices and the runtime pass evidence to the checks.

use super::{
    Buffer, BufferId, Buffers, ByteSet, Call, CudaError, Ending, Footprints, Laboratory, Launch, Nesting, SharedArray,
    SiteId, Trace,
};

/// How many of a launch's lowest blocks its pictures show.
pub const SAMPLED_BLOCKS: usize = 4;

/// What a doubted access may turn out to be.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub enum DoubtKind {
    /// Part of a race that is proved to be harmless, so that a note explains it.
    Harmless,
    /// Part of a race, a read of what nothing wrote, or any other mistake but a stray access.
    Serious,
    /// It leaves its object, is misaligned or meets freed memory.
    Stray,
}

impl DoubtKind {
    pub const ALL: [Self; 3] = [Self::Harmless, Self::Serious, Self::Stray];
}

/// A site whose accesses a device has doubted.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct DoubtedSite {
    pub site: SiteId,
    pub kind: DoubtKind,
}

impl DoubtedSite {
    pub fn serious(site: SiteId) -> Self {
        Self { site, kind: DoubtKind::Serious }
    }
}

/// What a device tells of a running kernel: `begin`, and then any number of `trace` batches.
///
/// A device may leave out of the trace what it has proved harmless, if for each address it gives
/// either every access or none, and with them the steps that order those accesses.
pub trait LaunchObserver: Send {
    fn begin(&mut self, launch: &Launch, shared: &[SharedArray], buffers: &Buffers);

    /// The next records of the running launch. If its kernel [needs it](super::Kernel::needs_ordered_trace),
    /// the traces stand in an order in which they could have happened.
    fn trace(&mut self, batch: &[Trace], buffers: &Buffers);

    /// The device could run the launch that has just begun a second time. So accesses that are harmless so far need not
    /// be kept in case a later one is not.
    fn offer_second_run(&mut self) {}

    /// Whether the offer is taken up, which is asked after each batch. The trace so far is then forgotten, and the launch
    /// must start again.
    fn starts_over(&mut self, _has_ended: bool, _: &Buffers) -> bool {
        false
    }

    /// The bytes whose accesses must be traced even if no two threads contend for them.
    fn wanted(&self, _: &Footprints, _: &Buffers) -> Vec<(BufferId, ByteSet)> {
        Vec::new()
    }

    /// The footprints of the running launch, if its whole trace has shown nothing of note and no access
    /// outside them. A launch that does the same again need not be traced.
    fn harmless_footprints(&self) -> Option<Footprints> {
        None
    }

    /// Whether the trace so far has shown two threads to race, harmlessly or not.
    fn has_seen_race(&self) -> bool {
        false
    }

    /// Whether a finding of the running launch already names the line of a suspect. Once that holds
    /// for all of them, more of the trace would only raise counts.
    fn explained(&self, _: DoubtedSite) -> bool {
        false
    }

    /// The same for a finding of an earlier launch of the kernel, if no more can be learnt by seeing it again.
    fn explained_before(&self, _: DoubtedSite) -> bool {
        false
    }

    /// Whether harmless accesses, and the values loaded, are still of use for pictures.
    fn sampling(&self) -> bool {
        false
    }

    /// Whether the simulator should give the traces in the order in which they happened, even if the kernel needs none.
    fn wants_order(&self) -> bool {
        false
    }
}

/// For launches whose evidence comes another way, or is not wanted.
pub struct Unobserved;

impl LaunchObserver for Unobserved {
    fn begin(&mut self, _: &Launch, _: &[SharedArray], _: &Buffers) {}
    fn trace(&mut self, _: &[Trace], _: &Buffers) {}
}

/// What the runtime tells of the host's calls. The `call` of a launch follows its `end` or `refused`.
pub trait CallObserver {
    /// A call has returned. `buffers` already shows its effect.
    fn call(&mut self, call: &Call, buffers: &Buffers, lab: &mut dyn Laboratory);

    /// The calls that follow are a graph's nodes or a kernel's launches, or no longer are.
    fn nest(&mut self, _: Nesting, _: &Buffers) {}

    /// The last chance to read these buffers: they are about to be freed, or the program has ended.
    fn leaving(&mut self, _: &[BufferId], _: &Buffers, _: &mut dyn Laboratory) {}

    /// A buffer was freed long ago. Says whether it may be [forgotten](Buffers::forget), which is asked only once.
    fn forget(&mut self, _: &Buffer) -> bool {
        true
    }

    /// The device would not start this launch.
    fn refused(&mut self, launch: &Launch, error: CudaError);

    /// The running launch is over.
    fn end(&mut self, ending: Ending, buffers: &Buffers, lab: &mut dyn Laboratory);

    /// Nothing has given these bytes a value. It is told of a `__constant__` variable when it is loaded,
    /// and of pinned and managed memory just before a call that may be the first to use it.
    fn unset(&mut self, _: &Buffer, _bytes: ByteSet) {}

    /// Whether no launch has been given this buffer, or may have touched it.
    fn is_unused(&self, _: BufferId) -> bool {
        false
    }
}
