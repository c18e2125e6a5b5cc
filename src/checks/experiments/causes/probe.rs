//! Runs a few blocks of a launch again, to see where their threads go.

use crate::checks::experiments::sandbox::{Sandbox, accesses};
use crate::evidence::{Buffers, Experiment, Laboratory, Launch, Moment, ReplayEnd, Shape, SiteId, Space};

/// The work that one run may take, and all the runs for one question, in instructions of a warp.
const MOST_WORK: u64 = 1 << 20;
const BUDGET: u64 = 1 << 22;
/// How far threads may stray from a buffer before the run ends.
const MARGIN: u64 = 64 << 20;
/// The dynamic shared memory that a run has at least, so that a lack of it does not end the run.
const SHARED: u64 = 32 << 10;
/// A position along an axis that no guard is expected to let through.
const FAR: u32 = 1 << 24;

/// One access of one thread.
#[derive(Clone, Copy)]
pub(super) struct Visit {
    pub site: SiteId,
    pub block: [u32; 3],
    pub thread: [u32; 3],
    pub phase: u32,
    pub space: Space,
    pub address: u64,
}

pub(super) struct Probe<'a> {
    sandbox: Sandbox<'a>,
}

impl<'a> Probe<'a> {
    /// A GPU whose kernel `has_died` gives no memory back, so on either device the blocks then run on zeros.
    pub fn new(lab: &'a mut dyn Laboratory, buffers: &'a Buffers, has_died: bool) -> Self {
        let mut sandbox = Sandbox::new(lab, buffers, (!has_died).then_some(Moment::BeforeLaunch));
        sandbox.budget = BUDGET;
        Self { sandbox }
    }

    /// Gives the next question a budget of its own.
    pub fn renew_budget(&mut self) {
        self.sandbox.budget = BUDGET;
    }

    pub fn buffers(&self) -> &'a Buffers {
        self.sandbox.buffers
    }

    /// Every access of these blocks, each thread's in order, if they run to their end.
    pub fn visits(&mut self, launch: &Launch, blocks: &[[u32; 3]]) -> Option<Vec<Visit>> {
        let (visits, end) = self.run(launch, blocks, [0; 3])?;
        (end == ReplayEnd::Finished).then_some(visits)
    }

    /// Whether threads that lie far beyond the launch along these axes are kept from a site.
    pub fn is_guarded(&mut self, launch: &Launch, site: SiteId, axes: &[usize]) -> Option<bool> {
        let (mut block, mut thread_offset) = ([0; 3], [0; 3]);
        for &axis in axes {
            match launch.kernel.block_axes[axis] {
                true => block[axis] = FAR / launch.shape.block.0[axis],
                false => thread_offset[axis] = FAR,
            }
        }
        self.avoids(launch, site, block, thread_offset)
    }

    /// The same for threads far beyond the side of the first block.
    pub fn stops_threads(&mut self, launch: &Launch, site: SiteId, axis: usize) -> Option<bool> {
        self.avoids(launch, site, [0; 3], along(axis, FAR))
    }

    fn avoids(&mut self, launch: &Launch, site: SiteId, block: [u32; 3], thread_offset: [u32; 3]) -> Option<bool> {
        let (visits, end) = self.run(launch, &[block], thread_offset)?;
        // A thread that faults on the way has met no guard either.
        Some(end == ReplayEnd::Finished && visits.iter().all(|visit| visit.site != site))
    }

    fn run(&mut self, launch: &Launch, blocks: &[[u32; 3]], offset: [u32; 3]) -> Option<(Vec<Visit>, ReplayEnd)> {
        let launch =
            &Launch { shape: Shape { shared: launch.shape.shared.max(SHARED), ..launch.shape }, ..launch.clone() };
        let experiment =
            Experiment { thread_offset: offset, margin: MARGIN, ..Experiment::of(launch, blocks, MOST_WORK) };
        let replay = self.sandbox.run(&experiment, |_, _, _| {}).filter(|replay| replay.end != ReplayEnd::GivenUp)?;
        let visits =
            accesses(&replay, &launch.kernel).filter(|access| access.space != Space::Local).map(|access| Visit {
                site: access.record.site,
                block: blocks[access.trace.block as usize],
                thread: launch.shape.block.position(access.thread().index.into()),
                phase: access.record.phase,
                space: access.space,
                address: access.addresses.start,
            });
        Some((visits.collect(), replay.end))
    }
}

/// The block that lies `distance` from the first along an axis.
pub(super) fn along(axis: usize, distance: u32) -> [u32; 3] {
    std::array::from_fn(|each| if each == axis { distance } else { 0 })
}
