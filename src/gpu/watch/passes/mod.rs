//! The passes over one launch: screen, then trace if anything is doubted, then the untouched kernel
//! if the twin's results are not the real ones.

mod layout;
mod screen;
mod snapshot;

use std::collections::BTreeSet;

use self::layout::WorkspaceLayout;
use self::screen::{Screening, doubted_sites};
use super::Interruption;
use super::map::{OtherMemory, RegionMap};
use super::records::SlotDecoder;
use super::ring::Ring;
use super::twins::{Helpers, Twins, Watchable};
use super::workspace::Workspace;
use crate::evidence::{
    Action, BufferId, Buffers, ByNonFinite, ByteSet, CudaError, DoubtKind, DoubtedSite, Ending, Launch, LaunchObserver,
    SAMPLED_BLOCKS, SiteId, Unobserved,
};
use crate::gpu::layout::{Marks, Piece, Plan, Report, Slot, classes};
use crate::gpu::machine::{AddedLaunch, Machine};
use crate::runtime::Control;

/// A cell has 32 bits for its block and its phase together.
const MOST_BLOCKS: u64 = 1 << 31;
/// After this many launches in a row with nothing new, a kernel stops logging, which slows a small launch severalfold. If
/// a later one is doubted, it is traced in a second pass.
const PROVEN: u32 = 8;

fn non_finite(report: &Report) -> ByNonFinite<Option<u64>> {
    ByNonFinite([report.infinity, report.nan].map(|block| block.checked_sub(1)))
}

/// A launch that is ready to be watched.
pub struct Passes<'a, M: Machine> {
    space: &'a mut Workspace<M>,
    helpers: Helpers,
    kernel: &'a Watchable,
    launch: &'a Launch,
    buffers: &'a Buffers,
    control: &'a Control,
    map: RegionMap,
    /// Whether the launch can run only once, so that it is traced in full and not screened.
    live: bool,
    /// What the plans of all passes have in common.
    plan: Plan,
    places: WorkspaceLayout,
    pieces: Vec<Piece>,
}

impl<'a, M: Machine> Passes<'a, M> {
    /// A launch with more threads than this is unlikely to fit all its records in the log.
    const SMALL: u64 = 16 * M::SLOTS;
    /// This many records are traced before any site is dismissed, so that the sites which are not
    /// themselves doubted have their turn.
    const PATIENCE: u64 = 2 * M::SLOTS;

    pub(super) fn plan(
        space: &'a mut Workspace<M>,
        twins: &'a Twins,
        helpers: Helpers,
        launch: &'a Launch,
        buffers: &'a Buffers,
        around: &OtherMemory,
        control: &'a Control,
    ) -> Result<Self, Interruption> {
        let kernel = &twins.kernels[&launch.function];
        let module = &twins.modules[kernel.module];
        let map = RegionMap::new(&kernel.twin, launch, buffers, around)?;
        if map.dynamic_shared(launch) > around.room {
            return Err(Interruption::Unwatchable("it leaves no shared memory to watch it with"));
        }
        let live =
            kernel.twin.irreversible || module.has_heap && map.searches || launch.shape.grid.count() > MOST_BLOCKS;
        let (plan, places) = (Plan::default(), WorkspaceLayout::default());
        let mut passes =
            Self { space, helpers, kernel, launch, buffers, control, map, live, plan, places, pieces: Vec::new() };
        if live || passes.lay_out().is_err() {
            passes.live = true;
            passes.map.unscreen();
            passes.lay_out()?;
        }
        Ok(passes)
    }

    pub(super) fn run(mut self, observer: &mut dyn LaunchObserver) -> Result<Ending, Interruption> {
        if self.live { self.run_live(observer) } else { self.run_screened(observer) }
    }

    fn run_live(&mut self, observer: &mut dyn LaunchObserver) -> Result<Ending, Interruption> {
        let plan = Plan { flags: self.plan.flags | Plan::LIVE, samples: u64::MAX, ..self.plan };
        let ring = self.space.ring()?;
        self.trace(plan, ring, [Vec::new(), Vec::new()], &[], observer)?;
        Ok(Ending { non_finite: non_finite(&self.space.read(plan.report, 1)?[0]), ..Ending::default() })
    }

    fn run_screened(&mut self, observer: &mut dyn LaunchObserver) -> Result<Ending, Interruption> {
        let quiet = &self.kernel.quiet;
        let logs = observer.sampling() || self.launch.shape.threads() <= Self::SMALL && quiet.get() < PROVEN;
        let Screening { report, doubts, footprints } = self.screen_closely(if logs { M::SLOTS } else { 0 })?;
        let (wanted, mut suspects) = (observer.wanted(&footprints, self.buffers), doubted_sites(&doubts));
        let is_harmless = suspects.is_empty() && wanted.is_empty();
        // A loop of launches shows the same mistakes each time.
        let is_known =
            wanted.is_empty() && report.left == 0 && suspects.iter().all(|&suspect| observer.explained_before(suspect));
        quiet.set(if is_harmless || is_known { quiet.get().saturating_add(1) } else { 0 });
        let is_logged = logs && report.sampled <= M::SLOTS;
        let is_spared = (is_harmless || is_known && !is_logged) && !observer.sampling();

        if is_spared {
            // The footprints say all that the checks need.
        } else if is_harmless || is_logged {
            self.deliver_log(report.recorded, is_harmless, observer)?;
        } else {
            let ring = self.space.ring().or_else(|error| self.restore().and(Err(error.into())))?;
            for (buffer, bytes) in &wanted {
                suspects.extend(self.mark_wanted(*buffer, bytes)?);
            }
            let samples = if observer.sampling() { M::SLOTS } else { 0 };
            let plan = Plan { flags: self.plan.flags | Plan::TRACE, samples, ..self.plan };
            let moves = self.around_second_pass();
            self.trace(plan, ring, moves, &suspects, observer)?;
            self.space.machine.zero(self.plan.report, self.plan.blocks - self.plan.report)?;
        }
        if !is_harmless || self.plan.flags & Plan::PUBLISHES != 0 {
            self.clear_marks()?;
        }
        self.space.cleared();

        let mut sites = (0..doubts.len() as u32).map(SiteId);
        let is_mistaken = match is_spared {
            true => suspects.iter().any(|suspect| suspect.kind != DoubtKind::Harmless),
            false => !is_harmless && sites.any(|site| observer.explained(DoubtedSite::serious(site))),
        };
        let is_real = report.suppressed | report.muted | report.left == 0 && !is_mistaken;
        let doubted = doubts.iter().map(|doubts| doubts.iter().sum()).collect();
        let mut ending =
            Ending { footprints: Some(footprints), doubted, non_finite: non_finite(&report), ..Ending::default() };
        // A twin has more stack, so only the kernel itself shows whether its own is enough.
        if !is_real || self.kernel.twin.recursive {
            self.finish_untouched(&report, &mut ending)?;
        }
        self.space.snapshot = Some(std::mem::take(&mut self.pieces));
        Ok(ending)
    }

    fn clear_marks(&mut self) -> Result<(), CudaError> {
        self.space.machine.zero(self.plan.blocks, self.plan.cells - self.plan.blocks)
    }

    /// The log of a launch that `is_harmless` serves only for pictures.
    fn deliver_log(
        &mut self,
        records: u64,
        is_harmless: bool,
        observer: &mut dyn LaunchObserver,
    ) -> Result<(), CudaError> {
        let mut decoder = SlotDecoder::new(&self.launch.kernel, observer);
        let slots = self.space.read::<Slot>(self.plan.slots, records as usize)?;
        let blocks: BTreeSet<_> = slots.iter().map(|slot| slot.block).collect();
        let end = blocks.into_iter().nth(SAMPLED_BLOCKS).filter(|_| is_harmless).unwrap_or(u64::MAX);
        slots.iter().filter(|slot| slot.block < end).for_each(|slot| decoder.push(slot));
        decoder.deliver(observer, self.buffers);
        Ok(())
    }

    /// Marks bytes as if the sites that can read them had been doubted there, and returns those sites.
    fn mark_wanted(&mut self, buffer: BufferId, bytes: &ByteSet) -> Result<Vec<DoubtedSite>, CudaError> {
        let Some(shadow) = self.map.shadows.iter().find(|shadow| shadow.buffer == buffer) else {
            return Ok(Vec::new());
        };
        let sites = shadow.objects.iter().flat_map(|&object| &self.kernel.twin.objects[object].sites).copied();
        let readers: Vec<_> = sites
            .filter(|&site| !matches!(self.launch.kernel.site(site).action, Action::Store { .. }))
            .map(DoubtedSite::serious)
            .collect();
        let runs = || bytes.runs().map(|run| shadow.marks(run));
        let Some(all) = runs().reduce(|all, run| all.start..run.end) else { return Ok(Vec::new()) };
        let address = self.places.marks + all.start * size_of::<Marks>() as u64;
        let mut marks: Vec<Marks> = self.space.read(address, (all.end - all.start) as usize)?;
        let added = classes(&readers) as Marks;
        runs().flatten().for_each(|index| marks[(index - all.start) as usize] |= added);
        self.space.machine.upload(address, bytemuck::cast_slice(&marks))?;
        Ok(readers)
    }

    /// A pass whose records come through the ring. It stops sending those that only `suspects` call
    /// for as the observer explains them. The jobs `before` and `after` run around it.
    fn trace(
        &mut self,
        plan: Plan,
        mut ring: Ring,
        [before, after]: [Vec<AddedLaunch>; 2],
        suspects: &[DoubtedSite],
        observer: &mut dyn LaunchObserver,
    ) -> Result<(), Interruption> {
        let twin = self.prepare(Plan { slots: ring.slots(), reader: ring.reader(), ..plan })?;
        let jobs = [before, vec![twin], after].concat();
        let mut decoder = SlotDecoder::new(&self.launch.kernel, observer);
        let (mut open, mut listening) = (suspects.to_vec(), true);
        let outcome = self.space.machine.run(&jobs, self.control, &mut || {
            let heard = listening && ring.drain(|slot| decoder.push(slot));
            decoder.deliver(observer, self.buffers);
            if heard && decoder.cost > Self::PATIENCE && !open.is_empty() {
                open.retain(|&suspect| !observer.explained(suspect));
                listening = !open.is_empty();
                let dead = classes(suspects) & !classes(&open);
                ring.dismiss(if listening { dead } else { u32::MAX });
            }
            heard
        });
        ring.dismiss(u32::MAX);
        if listening && outcome.is_ok() {
            ring.finish(|slot| decoder.push(slot));
            decoder.deliver(observer, self.buffers);
        }
        Ok(outcome??)
    }

    /// Runs the kernel as the program gave it, for its real values, output and fault.
    fn finish_untouched(&mut self, report: &Report, ending: &mut Ending) -> Result<(), Interruption> {
        self.restore()?;
        if report.suppressed != 0 {
            self.space.distrust();
        }
        ending.fault = self.space.machine.launch(self.launch, self.buffers, &mut Unobserved, self.control)??.fault;
        if report.left != 0 && ending.fault.is_none() {
            let name = &self.launch.kernel.name;
            ending.unwatched = Some(format!("part of `{name}`, since it uses memory that no watched call allocated"));
        }
        Ok(())
    }
}
