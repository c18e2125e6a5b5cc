//! The checks on what threads do inside one launch.

mod access;
mod barrier;
mod block;
mod global;
mod incident;
mod plan;
mod race;
mod sample;
mod scene;
mod stray;
mod uninitialized;
mod verdict;
mod warp;

use rayon::prelude::*;
use rustc_hash::FxHashMap;

pub(super) use incident::Object;
pub(super) use plan::Plan;
pub(super) use scene::Scene;
pub(super) use verdict::Verdict;

use self::block::Block;
use self::global::{Context, Global};
use self::incident::{Incident, Incidents, Kind};
use self::race::Clocks;
use self::sample::Sample;
use super::host::Contents;
use super::ledger::Ledger;
use crate::evidence::{BufferId, Buffers, ByteSet, Footprints, Launch, Origin, SharedArray, SiteId, Trace};
use crate::findings::Touch;

/// A batch with fewer records is not worth handing to other cores.
const WORTH_SHARING: usize = 512;

/// The state of the checks during a launch.
pub(super) struct Watch {
    pub plan: Plan,
    /// Clocks that have seen nothing, from which each block's are made.
    clocks: Clocks,
    global: Global,
    blocks: FxHashMap<u64, Box<Block>>,
    incidents: Incidents,
    sample: Sample,
    /// Where some thread was last seen.
    pub latest: Option<SiteId>,
}

impl Watch {
    pub fn new(launch: &Launch, shared: &[SharedArray], buffers: &Buffers, sampled: bool) -> Self {
        let plan = Plan::new(launch, shared, buffers);
        let clocks = if plan.trusted() { Clocks::default() } else { Clocks::new(&launch.kernel) };
        Self {
            plan,
            global: Global::new(clocks.fresh()),
            clocks,
            blocks: FxHashMap::default(),
            incidents: Incidents::default(),
            sample: if sampled { Sample::open() } else { Sample::default() },
            latest: None,
        }
    }

    pub fn follow(&mut self, batch: &[Trace], buffers: &Buffers, contents: &Contents) {
        self.sample.take(batch);
        self.latest = batch.iter().rev().find_map(|trace| Some(trace.records.last()?.site)).or(self.latest);

        let mut by_block: Vec<_> = batch.iter().collect();
        by_block.sort_by_key(|trace| trace.block);
        let mut resume =
            |number| self.blocks.remove(&number).unwrap_or_else(|| Box::new(Block::new(self.clocks.fresh())));
        let mut blocks: Vec<_> =
            by_block.chunk_by(|a, b| a.block == b.block).map(|traces| (resume(traces[0].block), traces)).collect();

        let (plan, global) = (&self.plan, &mut self.global);
        let mut follow_global =
            || batch.iter().for_each(|trace| global.follow(trace, Context { plan, buffers, contents }));
        let follow_block =
            |(block, traces): &mut (Box<Block>, &[&Trace])| traces.iter().for_each(|trace| block.follow(trace, plan));
        if batch.iter().map(|trace| trace.records.len()).sum::<usize>() < WORTH_SHARING {
            follow_global();
            blocks.iter_mut().for_each(follow_block);
        } else {
            rayon::join(follow_global, || blocks.par_iter_mut().for_each(follow_block));
        }

        self.incidents.absorb(&mut self.global.incidents);
        for (mut block, traces) in blocks {
            self.incidents.absorb(&mut block.incidents);
            if block.is_finished(&self.plan) {
                self.global.retire(traces[0].block);
            } else {
                self.blocks.insert(traces[0].block, block);
            }
        }
    }

    pub fn is_sampling(&self) -> bool {
        self.sample.is_open()
    }

    pub fn explains(&self, site: SiteId) -> bool {
        let line = |site| self.plan.site(site).stack.first();
        let mut named = self
            .incidents
            .iter()
            .filter(|incident| incident.key.kind != Kind::SameValue)
            .flat_map(|incident| incident.sites());
        named.any(|named| line(named) == line(site))
    }

    /// A pointer to the end of one buffer can equal the start of the next. If the kernel only looked
    /// back from it, and never touched the next buffer, it did not stray. Returns the buffers that
    /// were used in this way, of which the footprints know nothing.
    pub fn excuse_end_pointers(&mut self, footprints: &Footprints, buffers: &Buffers) -> Vec<BufferId> {
        let meant = |incident: &Incident| {
            let Object::Buffer(next) = incident.key.object else { return None };
            let Some(Origin::Argument(offset)) = self.plan.site(incident.key.site).origin else { return None };
            let only_back =
                incident.key.kind == Kind::Outside && incident.furthest < 0 && !footprints.contains_key(&next);
            buffers.ending_at(self.plan.launch.pointer(offset)?).filter(|_| only_back).map(|buffer| buffer.id)
        };
        self.incidents.extract(|incident| meant(incident).is_some()).iter().filter_map(meant).collect()
    }

    /// Files the findings of the launch so far.
    pub fn judge(&self, scene: Scene, ledger: &mut Ledger) -> Verdict {
        if self.incidents.iter().next().is_none() && scene.ending.fault.is_none() {
            return Verdict::default();
        }
        verdict::reach(&self.incidents, &self.sample, scene, ledger)
    }

    pub fn touches(&self, scene: Scene) -> Vec<Touch> {
        self.sample.touches(scene)
    }

    /// The footprints that the trace showed, and the bytes that several threads wrote.
    pub fn take_footprints(&mut self) -> (Footprints, Vec<(BufferId, ByteSet)>) {
        self.global.take()
    }
}
