//! Does garbage matter? Fill the unwritten bytes in several ways, and compare what the blocks then do.

use std::collections::BTreeMap;
use std::ops::Range;

use rustc_hash::{FxHashMap, FxHashSet};

use super::sandbox::{Sandbox, ThreadAccess, accesses};
use crate::checks::words::Thread;
use crate::evidence::{
    Action, Address, Buffer, BufferId, Buffers, ByteSet, Experiment, Fill, Launch, Replay, ReplayEnd, SiteId, Space,
    Step, each_lane,
};

/// Each is compared with zeros. As floats the bytes are NaN, large and very negative; as integers, -1,
/// large and very negative. So a `min`, a `max` or a test that hides one lets another through.
const PATTERNS: [Pattern; 4] = [Pattern::Byte(0xff), Pattern::Byte(0x4b), Pattern::Byte(0xcb), Pattern::Data];
/// The instructions that one block may run, and that more blocks are added up to.
const MOST_WORK: u64 = 1 << 21;
const AMPLE_WORK: u64 = 1 << 16;
/// Blocks that wait for one another must all run, up to this many.
pub(super) const MOST_BLOCKS: u64 = 256;

/// What is put in the unwritten bytes.
#[derive(Clone, Copy, PartialEq, Eq)]
enum Pattern {
    Byte(u8),
    /// The buffer's own data over again, as an earlier run may have left. It passes the tests that real input does.
    Data,
}

impl Pattern {
    /// Fills the gaps of a page that starts at `offset` in its buffer.
    fn fill(self, page: &mut [u8], offset: u64, defined: &ByteSet) {
        let end = offset + page.len() as u64;
        let runs = |present| {
            let runs = defined.runs_in(offset..end, present);
            runs.map(|run| (run.start - offset) as usize..(run.end - offset) as usize).collect::<Vec<_>>()
        };
        match self {
            Self::Byte(byte) => runs(false).into_iter().for_each(|gap| page[gap].fill(byte)),
            Self::Data => {
                let data = runs(true).into_iter().max_by_key(Range::len);
                for index in runs(false).into_iter().flatten() {
                    page[index] = data.as_ref().map_or(0, |data| page[data.start + index % data.len()]);
                }
            }
        }
    }
}

/// Where the unwritten bytes are.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub(in crate::checks) enum Source {
    Buffer(BufferId),
    /// A shared array, by its name in PTX.
    Shared(std::sync::Arc<str>),
    Local,
    Registers,
    /// What the launch gets from `malloc`.
    Heap,
}

/// What the unwritten bytes changed.
#[derive(Clone, Default)]
pub(super) struct Effect {
    /// Bytes of buffers that were worked out from them.
    pub computed: BTreeMap<BufferId, ByteSet>,
    /// Bytes to which they were only copied: by a thread that stored nothing else there, and beside
    /// real values, as the gaps of a struct are.
    pub copied: BTreeMap<BufferId, ByteSet>,
    pub carried: BTreeMap<BufferId, ByteSet>,
    /// How they can do harm at once, to follow "other garbage ".
    pub harm: Option<&'static str>,
    /// For local memory and the heap, the first load of bytes that nothing had stored.
    pub load: Option<SiteId>,
    /// For a buffer, the bytes that the tried blocks read.
    pub read: ByteSet,
}

/// Tries the blocks of a launch that may have read `source`. `defined` are a buffer's other bytes.
/// `None` if that proves nothing.
pub(super) fn effect(
    launch: &Launch,
    (source, defined): (&Source, &ByteSet),
    readers: &[u64],
    sandbox: &mut Sandbox,
) -> Option<Effect> {
    let run = |sandbox: &mut Sandbox, blocks: &[[u32; 3]], fill: Fill, pattern: Pattern, most_work| {
        let refill = |buffer: &Buffer, offset: u64, page: &mut [u8]| {
            if *source == Source::Buffer(buffer.id) {
                pattern.fill(page, offset, defined);
            }
        };
        sandbox.run(&Experiment { fill, ..Experiment::of(launch, blocks, most_work) }, refill)
    };
    let with_zeros = |sandbox: &mut Sandbox, blocks: &[[u32; 3]]| {
        run(sandbox, blocks, Fill::Nothing, Pattern::Byte(0), MOST_WORK)
            .filter(|replay| replay.end == ReplayEnd::Finished)
    };

    let grid = launch.shape.grid;
    let must_all_run = launch.kernel.publishes() && grid.count() <= MOST_BLOCKS;
    let mut blocks: Vec<_> = match must_all_run {
        true => (0..grid.count()).map(|block| grid.position(block)).collect(),
        false => vec![grid.position(*readers.last()?)],
    };
    let mut zeros = with_zeros(sandbox, &blocks)?;
    if !must_all_run && readers.len() > 1 {
        let count = ((AMPLE_WORK / zeros.work.max(1)).clamp(2, MOST_BLOCKS) as usize).min(readers.len());
        blocks = (0..count).map(|index| grid.position(readers[index * (readers.len() - 1) / (count - 1)])).collect();
        zeros = with_zeros(sandbox, &blocks)?;
    }

    let mut effect = Effect::default();
    if matches!(source, Source::Local | Source::Heap) {
        let Some(load) = unset_load(&zeros, launch, source) else { return Some(effect) };
        effect.load = Some(load);
    }
    if let Source::Buffer(id) = *source {
        let reads = accesses(&zeros, &launch.kernel).filter(|access| {
            access.space == Space::Global
                && !matches!(launch.kernel.site(access.record.site).action, Action::Store { .. })
        });
        effect.read = reads.filter_map(|access| access.offsets(&sandbox.buffers[id])).collect();
    }
    let mut comparison = Comparison::new(&zeros, launch, sandbox.buffers);
    let mut is_complete = true;
    for pattern in PATTERNS {
        let fill = match (source, pattern) {
            (Source::Buffer(_), Pattern::Data) if defined.is_empty() => continue,
            (Source::Buffer(_), _) => Fill::Nothing,
            (_, Pattern::Data) => continue,
            (Source::Shared(symbol), Pattern::Byte(byte)) => {
                let array = zeros.shared.iter().find(|array| array.symbol == *symbol)?;
                Fill::Shared { start: array.start, size: array.size, byte }
            }
            (Source::Local, Pattern::Byte(byte)) => Fill::Local(byte),
            (Source::Heap, Pattern::Byte(byte)) => Fill::Heap(byte),
            (Source::Registers, Pattern::Byte(byte)) => Fill::Registers(byte),
        };
        match run(sandbox, &blocks, fill, pattern, AMPLE_WORK + 4 * zeros.work) {
            Some(Replay { end: ReplayEnd::Fault(_), .. }) => effect.harm = Some("makes the kernel fault"),
            Some(other @ Replay { end: ReplayEnd::Finished, .. }) => {
                effect.harm = effect.harm.or((other.printed != zeros.printed).then_some("changes what it prints"));
                comparison.add(&other, pattern);
            }
            _ => is_complete = false,
        }
    }
    let has_effect = effect.harm.is_some() || !comparison.different.is_empty();
    comparison.sort_into(&mut effect);
    (is_complete || has_effect).then_some(effect)
}

fn unset_load(replay: &Replay, launch: &Launch, source: &Source) -> Option<SiteId> {
    let (mut allocated, mut stored) = (BTreeMap::new(), FxHashSet::default());
    for (trace, record) in
        replay.traces.iter().flat_map(|trace| trace.records.iter().map(move |record| (trace, record)))
    {
        if let Step::Malloc { addresses, sizes } = record.step {
            let blocks = each_lane(record.mask).map(|lane| [addresses, sizes].map(|row| trace.lane(row, lane)));
            allocated.extend(blocks.filter(|&[start, _]| start != 0).map(|[start, size]| (start, start + size)));
        }
    }
    let is_allocated = |address| allocated.range(..=address).next_back().is_some_and(|(_, &end)| address < end);
    let is_source = |access: &ThreadAccess| match source {
        Source::Heap => access.space == Space::Global && is_allocated(access.addresses.start),
        _ => access.space == Space::Local,
    };
    accesses(replay, &launch.kernel).filter(is_source).find_map(|access| {
        let owner = (access.space == Space::Local).then(|| access.thread());
        let mut bytes = access.addresses.clone().map(|address| (owner, address));
        if let Action::Store { .. } = launch.kernel.site(access.record.site).action {
            stored.extend(bytes);
            return None;
        }
        bytes.any(|byte| !stored.contains(&byte)).then_some(access.record.site)
    })
}

/// Compares the results of runs with those of the run on zeros.
struct Comparison<'a> {
    zeros: &'a Replay,
    launch: &'a Launch,
    buffers: &'a Buffers,
    written: BTreeMap<BufferId, ByteSet>,
    /// The bytes that some run left different, and those that some run left with other than its pattern.
    different: BTreeMap<BufferId, ByteSet>,
    not_pattern: BTreeMap<BufferId, ByteSet>,
}

impl<'a> Comparison<'a> {
    fn new(zeros: &'a Replay, launch: &'a Launch, buffers: &'a Buffers) -> Self {
        let (written, different, not_pattern) = Default::default();
        let mut this = Self { zeros, launch, buffers, written, different, not_pattern };
        this.written = this.written_by(zeros);
        this
    }

    /// Each store and atomic of a run that lies in a buffer.
    fn writes(&self, replay: &Replay, mut visit: impl FnMut(Thread, BufferId, Range<u64>)) {
        for access in accesses(replay, &self.launch.kernel).filter(|access| access.space == Space::Global) {
            if !matches!(self.launch.kernel.site(access.record.site).action, Action::Load { .. })
                && let Some(buffer) = self.buffers.at(Address(access.addresses.start))
                && let Some(bytes) = access.offsets(buffer)
            {
                visit(access.thread(), buffer.id, bytes);
            }
        }
    }

    fn written_by(&self, replay: &Replay) -> BTreeMap<BufferId, ByteSet> {
        let mut written = BTreeMap::<_, ByteSet>::new();
        self.writes(replay, |_, buffer, bytes| written.entry(buffer).or_default().insert(bytes));
        written
    }

    fn add(&mut self, other: &Replay, pattern: Pattern) {
        let (theirs, nothing) = (self.written_by(other), ByteSet::default());
        for &buffer in self.written.keys().chain(theirs.keys().filter(|each| !self.written.contains_key(each))) {
            let [ours, theirs] = [&self.written, &theirs].map(|written| written.get(&buffer).unwrap_or(&nothing));
            // Garbage that decides whether a byte is written decides its value.
            let mut different = ours.without(theirs);
            different.add(&theirs.without(ours));
            let mut not_pattern = different.clone();
            let base = self.buffers[buffer].base.0;
            for offset in ours.without(&different).runs().flatten() {
                let [zero, byte] = [self.zeros, other].map(|replay| replay.byte(base + offset));
                if zero != byte {
                    different.insert(offset..offset + 1);
                }
                if matches!(pattern, Pattern::Byte(own) if (zero, byte) != (Some(0), Some(own))) {
                    not_pattern.insert(offset..offset + 1);
                }
            }
            self.not_pattern.entry(buffer).or_default().add(&not_pattern);
            if !different.is_empty() {
                self.different.entry(buffer).or_default().add(&different);
            }
        }
    }

    fn sort_into(self, effect: &mut Effect) {
        for (&buffer, different) in &self.different {
            let copied = different.without(&self.not_pattern[&buffer]);
            effect.computed.insert(buffer, different.without(&copied));
            effect.copied.insert(buffer, copied);
        }
        let mut by_thread = FxHashMap::<_, Vec<Range<u64>>>::default();
        self.writes(self.zeros, |thread, buffer, bytes| {
            if effect.copied.get(&buffer).is_some_and(|copied| !copied.is_empty()) {
                by_thread.entry((thread, buffer)).or_default().push(bytes);
            }
        });
        for ((_, buffer), mut stores) in by_thread {
            stores.sort_unstable_by_key(|bytes| bytes.start);
            let copied = &effect.copied[&buffer];
            for adjoining in stores.chunk_by(|a, b| b.start <= a.end) {
                let all = adjoining[0].start..adjoining.iter().map(|bytes| bytes.end).max().unwrap_or(0);
                if !self.different[&buffer].covers(all.clone()) {
                    copied.runs_in(all, true).for_each(|run| effect.carried.entry(buffer).or_default().insert(run));
                }
            }
        }
        for (buffer, carried) in &effect.carried {
            effect.copied.entry(*buffer).or_default().subtract(carried);
        }
    }
}
