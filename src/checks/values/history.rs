//! Who wrote each buffer and when, and what some launches found in memory. Bounded in size.

use std::collections::{BTreeMap, BTreeSet, VecDeque};
use std::ops::Range;
use std::sync::Arc;

use rustc_hash::FxHashMap;

use crate::checks::kernel::Layout;
use crate::evidence::{Buffer, BufferId, ByNonFinite, ByteSet, Launch, NumberType, Rows, Stack};

/// A buffer's first writes are never forgotten, since they tell how it got its starting values.
const FIRST_WRITES: usize = 8;
/// Of a scattered write that spans more bytes than this, only the span is kept.
const MOST_EXACT: u64 = 4 << 20;

/// Counts launches, copies and memsets.
pub(super) type Time = u64;

/// Copies of parts of memory, each with its address.
pub(super) type Inputs = Vec<(u64, Arc<[u8]>)>;

/// For infinity and for NaN, the launch that first stored the ones that have been passed on since.
pub(super) type FirstStores = ByNonFinite<Option<Arc<PastLaunch>>>;

/// A launch that has ended.
pub(super) struct PastLaunch {
    pub time: Time,
    pub launch: Arc<Launch>,
    /// Which of its kernel's launches it was, from 1.
    pub number: u64,
    pub touched: Vec<BufferId>,
    /// The buffers whose earlier contents it used.
    pub inputs: Vec<BufferId>,
    /// A block that stored infinity, and one that stored NaN.
    pub stored: ByNonFinite<Option<u64>>,
    /// Where those in its inputs came from.
    pub inherited: FirstStores,
}

pub(super) enum Writer {
    Launch(Arc<PastLaunch>),
    Upload(Stack),
    Memset(Stack),
    /// With the function's name.
    Library(&'static str, Stack),
    /// From another buffer.
    Copy {
        stack: Stack,
        source: BufferId,
        from: Rows,
        to: Rows,
    },
}

pub(super) struct Write {
    pub time: Time,
    pub writer: Writer,
    /// The offsets from the first byte written to the last.
    pub span: Range<u64>,
    /// Which of them were written, unless that is all of them or too many to keep.
    bytes: Option<ByteSet>,
}

impl Write {
    fn covers(&self, offset: u64) -> bool {
        self.span.contains(&offset) && self.bytes.as_ref().is_none_or(|bytes| bytes.touches(offset..offset + 1))
    }
}

#[derive(Default)]
pub(super) struct BufferHistory {
    writes: VecDeque<Write>,
    /// The times of the writes that have been dropped.
    forgotten: Option<Range<Time>>,
    /// The bytes whose values a kernel computed.
    pub output: ByteSet,
    /// As kernels' accesses suggest it.
    pub element: Option<NumberType>,
    /// The type of the floating-point numbers that may have been moved into it as plain bits.
    pub moved_in: Option<NumberType>,
    /// Whether kernels write it in a way that a device does not search for infinity and NaN.
    pub is_unscreened: bool,
    /// Its rows, if it has any.
    pub layout: Option<Layout>,
    pub first_stores: FirstStores,
    /// The latest launch that touched it or had it as an argument, and the latest that wrote it.
    pub last_user: Option<Arc<PastLaunch>>,
    pub last_writer: Option<Arc<PastLaunch>>,
    /// Whether it is the host's own memory, which the host may give back without a call.
    pub is_registered: bool,
    /// Whether something unseen may have written it.
    pub is_lost: bool,
    /// Whether a launch that touched it has been picked to be run again, however long ago that was.
    pub is_replayed: bool,
}

/// Nothing is known of who wrote a byte.
pub(super) struct Forgotten;

impl BufferHistory {
    pub fn last_change(&self) -> Time {
        self.writes.back().map_or(0, |write| write.time)
    }

    /// Whether it may hold infinity or NaN that a kernel stored.
    pub fn is_suspect(&self) -> bool {
        self.is_unscreened || self.first_stores.0.iter().any(Option::is_some)
    }

    pub fn float_type(&self) -> Option<NumberType> {
        self.element.filter(|ty| ty.is_float()).or(self.moved_in)
    }

    /// The writes to a byte before a time, oldest first.
    pub fn writes_to(&self, offset: u64, before: Time) -> impl DoubleEndedIterator<Item = &Write> {
        self.writes.iter().filter(move |write| write.time < before && write.covers(offset))
    }

    /// The write that gave a byte the value that it had just before a time, if any did.
    pub fn last_write(&self, offset: u64, before: Time) -> Result<Option<&Write>, Forgotten> {
        let write = self.writes_to(offset, before).next_back();
        let since = write.map_or(0, |write| write.time);
        match &self.forgotten {
            Some(times) if times.start < before && since < times.end => Err(Forgotten),
            _ => Ok(write),
        }
    }
}

/// How much is kept.
#[derive(Clone, Copy)]
pub(super) struct Capacity {
    /// For each buffer.
    pub writes: usize,
    /// Of launches' inputs, in all.
    pub bytes: u64,
}

pub(super) struct History {
    pub capacity: Capacity,
    /// That of the latest launch, copy or memset.
    pub now: Time,
    pub latest_launch: Time,
    /// The lines that launch through a list of pointers to arguments, whose types nothing checks.
    pub untyped: BTreeSet<Stack>,
    buffers: FxHashMap<BufferId, Box<BufferHistory>>,
    unused: BufferHistory,
    /// What launches found, with the bytes that each added to the total.
    inputs: BTreeMap<Time, (Inputs, u64)>,
    kept: u64,
}

impl History {
    pub fn new(capacity: Capacity) -> Self {
        let (untyped, unused, inputs) = Default::default();
        let forgotten = BufferHistory { forgotten: Some(0..Time::MAX), is_lost: true, ..BufferHistory::default() };
        let buffers = FxHashMap::from_iter([(BufferId::FORGOTTEN, Box::new(forgotten))]);
        Self { capacity, now: 0, latest_launch: 0, untyped, buffers, unused, inputs, kept: 0 }
    }

    pub fn of(&self, id: BufferId) -> &BufferHistory {
        self.buffers.get(&id).map_or(&self.unused, Box::as_ref)
    }

    pub fn of_mut(&mut self, id: BufferId) -> &mut BufferHistory {
        self.buffers.entry(id).or_default()
    }

    pub fn forget(&mut self, id: BufferId) {
        self.buffers.remove(&id);
    }

    /// Enters a write that happens now.
    pub fn write(&mut self, buffer: &Buffer, bytes: &ByteSet, writer: Writer) {
        let (time, most) = (self.now, self.capacity.writes);
        let (Some(span), history) = (bytes.extent(), self.of_mut(buffer.id)) else { return };
        let is_exact = span.end - span.start <= MOST_EXACT && !bytes.covers(span.clone());
        if bytes.covers(0..buffer.size) {
            history.first_stores = FirstStores::default();
        }
        // Most buffers are written once or twice, and a program may make very many.
        history.writes.reserve_exact(1);
        history.writes.push_back(Write { time, writer, span, bytes: is_exact.then(|| bytes.clone()) });
        if history.writes.len() > most
            && let Some(dropped) = history.writes.remove(FIRST_WRITES)
        {
            history.forgotten.get_or_insert(dropped.time..0).end = dropped.time + 1;
        }
    }

    pub fn inputs(&self, launch: Time) -> Option<&Inputs> {
        self.inputs.get(&launch).map(|(inputs, _)| inputs)
    }

    /// A copy of a whole buffer that a recent launch has kept, if it is still true.
    pub fn current_copy(&self, buffer: &Buffer) -> Option<Arc<[u8]>> {
        let (history, launch) = (self.of(buffer.id), self.of(buffer.id).last_user.as_ref()?);
        let is_current = history.last_change() < launch.time && !buffer.memory.is_host_visible();
        let is_whole =
            |(address, bytes): &&(u64, Arc<[u8]>)| (*address..address + bytes.len() as u64) == buffer.range();
        self.inputs(launch.time).filter(|_| is_current)?.iter().find(is_whole).map(|(_, bytes)| Arc::clone(bytes))
    }

    /// Keeps what the latest launch found, and drops the oldest to make room.
    pub fn keep(&mut self, inputs: Inputs) {
        let unshared = inputs.iter().filter(|(_, bytes)| Arc::strong_count(bytes) == 1);
        let added = unshared.map(|(_, bytes)| bytes.len() as u64).sum();
        self.kept += added;
        self.inputs.insert(self.latest_launch, (inputs, added));
        while self.kept > self.capacity.bytes
            && let Some((_, (_, freed))) = self.inputs.pop_first()
        {
            self.kept -= freed;
        }
    }
}
