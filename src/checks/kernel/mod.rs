//! The checks on what threads do inside one launch.

mod access;
mod barrier;
mod block;
mod context;
mod copies;
mod filing;
mod folding;
mod global;
mod heap;
mod host_objects;
mod incident;
mod known_lines;
mod layout;
mod race;
mod restarts;
mod sample;
mod stray;
mod targets;
mod textures;
mod touched;
mod uninitialized;
mod warp;

use rayon::prelude::*;
use rustc_hash::FxHashMap;

pub(super) use context::LaunchContext;
pub(super) use filing::LaunchFindings;
pub(super) use heap::{Heap, UnsetHeapRead};
pub(super) use incident::{BadAccess, MemoryObject};
pub(super) use known_lines::KnownLines;
pub(super) use layout::Layout;
pub(super) use restarts::Restarts;
pub(super) use targets::Targets;
pub(super) use uninitialized::UnsetRead;

use self::block::BlockChecker;
use self::global::{GlobalChecker, Surroundings};
use self::incident::{Incident, Incidents, Kind};
use self::race::{Clocks, Excuse};
use self::sample::AccessSample;
use super::host::Contents;
use super::log::FindingLog;
use crate::evidence::{BufferId, Buffers, ByteSet, DoubtedSite, Footprints, Launch, SharedArray, SiteId, Trace};
use crate::findings::{Finding, Mode, Touch};

/// A batch with fewer records is not worth handing to other cores.
const WORTH_SHARING: usize = 512;

/// The state of the checks during a launch.
pub(super) struct LaunchChecker {
    pub targets: Targets,
    /// Clocks that have seen nothing, from which each block's are made.
    clocks: Clocks,
    global: GlobalChecker,
    blocks: FxHashMap<u64, Box<BlockChecker>>,
    incidents: Incidents,
    sample: AccessSample,
    /// Where some thread was last seen.
    pub latest: Option<SiteId>,
}

impl LaunchChecker {
    pub fn new(launch: &Launch, shared: &[SharedArray], buffers: &Buffers, sampled: bool, heap: Heap) -> Self {
        let targets = Targets::new(launch, shared, buffers);
        let clocks = if targets.finds_races { Clocks::new(&launch.kernel) } else { Clocks::default() };
        Self {
            targets,
            global: GlobalChecker::new(clocks.fresh(), heap),
            clocks,
            blocks: FxHashMap::default(),
            incidents: Incidents::default(),
            sample: if sampled { AccessSample::open() } else { AccessSample::default() },
            latest: None,
        }
    }

    pub fn follow(&mut self, batch: &[Trace], buffers: &Buffers, contents: &Contents) {
        self.sample.take(batch);
        self.latest = batch.iter().rev().find_map(|trace| Some(trace.records.last()?.site)).or(self.latest);

        let mut by_block: Vec<_> = batch.iter().collect();
        by_block.sort_by_key(|trace| trace.block);
        let mut resume =
            |number| self.blocks.remove(&number).unwrap_or_else(|| Box::new(BlockChecker::new(self.clocks.fresh())));
        let mut blocks: Vec<_> =
            by_block.chunk_by(|a, b| a.block == b.block).map(|traces| (resume(traces[0].block), traces)).collect();

        let (targets, global) = (&self.targets, &mut self.global);
        let mut follow_global =
            || batch.iter().for_each(|trace| global.follow(trace, Surroundings { targets, buffers, contents }));
        let follow_block = |(block, traces): &mut (Box<BlockChecker>, &[&Trace])| {
            traces.iter().for_each(|trace| block.follow(trace, targets))
        };
        if batch.iter().map(|trace| trace.records.len()).sum::<usize>() < WORTH_SHARING {
            follow_global();
            blocks.iter_mut().for_each(follow_block);
        } else {
            rayon::join(follow_global, || blocks.par_iter_mut().for_each(follow_block));
        }

        self.incidents.absorb(&mut self.global.incidents);
        for (mut block, traces) in blocks {
            self.incidents.absorb(&mut block.incidents);
            if block.is_finished(&self.targets) {
                self.global.retire(traces[0].block);
            } else {
                self.blocks.insert(traces[0].block, block);
            }
        }
    }

    /// How many accesses of each site may race, where only some were compared. See [`Ending::doubted`].
    ///
    /// [`Ending::doubted`]: crate::evidence::Ending::doubted
    pub fn doubted(&self) -> Vec<u64> {
        let mut counts = Vec::new();
        for (site, count) in self.global.histories().flat_map(|(_, history)| history.unjudged_counts()) {
            counts.resize(self.targets.launch.kernel.sites.len(), 0);
            counts[site.0 as usize] += count;
        }
        counts
    }

    pub fn has_seen_race(&self) -> bool {
        self.incidents.iter().any(|incident| matches!(incident.key.kind, Kind::Race(..) | Kind::Excused(..)))
    }

    pub fn is_sampling(&self) -> bool {
        self.sample.is_open()
    }

    /// The bytes whose accesses must be traced to tell whether a texture fetch came after a write.
    pub(super) fn maybe_stale(&self, footprints: &Footprints, buffers: &Buffers) -> Vec<(BufferId, ByteSet)> {
        textures::maybe_stale(&self.targets, footprints, buffers)
    }

    pub fn explains(&self, DoubtedSite { site, kind }: DoubtedSite) -> bool {
        let line = |site| self.targets.site(site).stack.first();
        let fitting = self.incidents.iter().filter(|incident| incident.key.kind.explains(kind));
        fitting.flat_map(|incident| incident.sites()).any(|named| line(named) == line(site))
    }

    /// Files the findings of the launch so far.
    pub fn judge(&self, context: LaunchContext, log: &mut FindingLog) -> LaunchFindings {
        let in_heap = self.global.heap.describe(context);
        if in_heap.is_empty() && self.incidents.iter().next().is_none() && context.ending.fault.is_none() {
            return LaunchFindings::default();
        }
        filing::file_all(&self.incidents, in_heap, &self.sample, context, log)
    }

    /// The accesses that a finding of this launch is about, with that of the lowest thread first.
    pub fn accesses_behind(&self, finding: &Finding) -> Vec<BadAccess> {
        let is_behind = |incident: &&Incident| {
            let mode = match (incident.key.kind, incident.key.object) {
                (Kind::Outside, _) => Mode::OutOfBounds,
                (Kind::Uninitialized, _) => Mode::UninitializedRead,
                (Kind::Race(..), object) => race::mode(object),
                _ => return false,
            };
            let line = self.targets.site(incident.key.site).stack.first();
            mode == finding.mode && finding.locations.iter().any(|label| Some(&label.location) == line)
        };
        let mut incidents: Vec<_> = self.incidents.iter().filter(is_behind).collect();
        incidents.sort_by_key(|incident| incident.rank());
        incidents.into_iter().map(BadAccess::from).collect()
    }

    /// The stores to a buffer that wrote what another thread also wrote there.
    pub fn repeated_stores(&self, buffer: BufferId) -> Vec<BadAccess> {
        let repeats = |incident: &&Incident| {
            matches!(incident.key.kind, Kind::Excused(_, Excuse::SameValue))
                && incident.key.object.buffer() == Some(buffer)
        };
        self.incidents.iter().filter(repeats).map(BadAccess::from).collect()
    }

    pub fn unset_heap_read(&self) -> Option<UnsetHeapRead> {
        self.global.heap.unset_read()
    }

    /// The heap as the next launch will find it.
    pub fn into_heap(self) -> Heap {
        self.global.heap.for_next_launch()
    }

    /// To be called when the launch has ended, before anything is put into words.
    pub fn doubt_layouts(&mut self, buffers: &Buffers) {
        self.targets.doubted_layouts = layout::doubted(&self.incidents, &self.targets, buffers);
    }

    pub fn layout(&self, buffer: BufferId, buffers: &Buffers) -> Option<Layout> {
        layout::of(MemoryObject::Buffer(buffer), &self.targets, buffers)
    }

    pub fn touches(&self, context: LaunchContext) -> Vec<Touch> {
        self.sample.touches(context)
    }

    /// See [`LaunchObserver::harmless_footprints`](crate::evidence::LaunchObserver::harmless_footprints).
    pub fn harmless_footprints(&self) -> Option<Footprints> {
        (self.incidents.iter().next().is_none() && !self.global.has_used_heap).then(|| self.global.footprints())
    }

    /// The footprints that the trace showed, and the bytes that several threads wrote.
    pub fn take_footprints(&mut self) -> (Footprints, Vec<(BufferId, ByteSet)>) {
        self.global.take()
    }
}
