//! The passes over one launch: screen, then trace if anything is doubted, then the untouched kernel
//! if the twin's results are not the real ones.

mod layout;
mod snapshot;

use std::collections::BTreeSet;

use self::layout::WorkspaceLayout;
use super::map::{OtherMemory, RegionMap};
use super::records::SlotDecoder;
use super::ring::Ring;
use super::twins::{Helpers, Twins, Watchable};
use super::workspace::Workspace;
use super::{Interruption, footprints, helper_job};
use crate::evidence::{
    Action, BufferId, Buffers, ByNonFinite, ByteSet, CudaError, DoubtedSite, Ending, Footprints, Launch,
    LaunchObserver, SAMPLED_BLOCKS, Site, SiteId, Space, Unobserved,
};
use crate::gpu::layout::{Doubts, INBOX_ROWS, Marks, MixedRow, Move, Piece, Plan, Report, Slot, classes, flags};
use crate::gpu::machine::{AddedLaunch, Machine};
use crate::runtime::Control;

/// A cell has 32 bits for its block and its phase together.
const MOST_BLOCKS: u64 = 1 << 31;
/// After this many launches in a row with nothing new, a kernel stops logging, which slows a small launch severalfold. If
/// a later one is doubted, it is traced in a second pass.
const PROVEN: u32 = 8;
/// Where the results lie in the inbox.
const RESULTS: usize = INBOX_ROWS * size_of::<MixedRow>();

/// What the first pass has found.
struct Screening {
    report: Report,
    doubts: Vec<Doubts>,
    footprints: Footprints,
}

fn doubted_sites(doubts: &[Doubts]) -> Vec<DoubtedSite> {
    let doubted = (0..).map(SiteId).zip(doubts).filter(|(_, doubts)| doubts.count() > 0);
    doubted.map(|(site, doubts)| DoubtedSite { site, is_harmless: doubts.serious == 0 }).collect()
}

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
        self.trace(plan, ring, [Vec::new(), Vec::new()], (&[], false), observer)?;
        Ok(Ending { non_finite: non_finite(&self.space.read(plan.report, 1)?[0]), ..Ending::default() })
    }

    fn run_screened(&mut self, observer: &mut dyn LaunchObserver) -> Result<Ending, Interruption> {
        let quiet = &self.kernel.quiet;
        let logs = observer.sampling() || self.launch.shape.threads() <= Self::SMALL && quiet.get() < PROVEN;
        let Screening { report, doubts, footprints } = self.screen_closely(if logs { M::SLOTS } else { 0 })?;
        let (wanted, mut suspects) = (observer.wanted(&footprints, self.buffers), doubted_sites(&doubts));
        let is_harmless = suspects.is_empty() && wanted.is_empty();
        // A loop of launches shows the same mistakes each time.
        let is_known = wanted.is_empty()
            && report.suppressed | report.left == 0
            && suspects.iter().all(|&suspect| observer.explained_before(suspect));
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
                suspects.extend(self.mark_wanted(*buffer, bytes)?.into_iter().map(DoubtedSite::serious));
            }
            let samples = if observer.sampling() { M::SLOTS } else { 0 };
            let plan = Plan { flags: self.plan.flags | Plan::TRACE, samples, ..self.plan };
            let moves = self.around_second_pass();
            self.trace(plan, ring, moves, (&suspects, report.suppressed != 0), observer)?;
            self.space.machine.zero(self.plan.report, self.plan.blocks - self.plan.report)?;
        }
        if !is_harmless || self.plan.flags & Plan::PUBLISHES != 0 {
            self.clear_marks()?;
        }
        self.space.cleared();

        let mut sites = (0..doubts.len() as u32).map(SiteId);
        let is_mistaken = match is_spared {
            true => suspects.iter().any(|suspect| !suspect.is_harmless),
            false => !is_harmless && sites.any(|site| observer.explained(DoubtedSite::serious(site))),
        };
        let is_real = report.suppressed | report.muted | report.left == 0 && !is_mistaken;
        let doubted = doubts.iter().map(|doubts| doubts.count()).collect();
        let mut ending =
            Ending { footprints: Some(footprints), doubted, non_finite: non_finite(&report), ..Ending::default() };
        // A twin has more stack, so only the kernel itself shows whether its own is enough.
        if !is_real || self.kernel.twin.recursive {
            self.finish_untouched(&report, &mut ending)?;
        }
        self.space.snapshot = Some(std::mem::take(&mut self.pieces));
        Ok(ending)
    }

    /// The first pass, and once more if comparing the values of stores may spare a long trace.
    fn screen_closely(&mut self, samples: u64) -> Result<Screening, Interruption> {
        let first = self.screen(samples)?;
        let sites = self.launch.kernel.sites.iter().zip(&first.doubts);
        let is_global_store =
            |site: &Site| matches!(site.action, Action::Store { .. }) && site.space != Some(Space::Shared);
        let doubted: u64 = sites.filter(|(site, _)| is_global_store(site)).map(|(_, doubts)| doubts.serious).sum();
        if doubted == 0 || self.kernel.compares_values.replace(true) || doubted < Self::PATIENCE {
            return Ok(first);
        }
        self.restore()?;
        self.clear_marks()?;
        self.screen(samples)
    }

    fn clear_marks(&mut self) -> Result<(), CudaError> {
        self.space.machine.zero(self.plan.blocks, self.plan.cells - self.plan.blocks)
    }

    /// The first pass. It logs the first `samples` records, which for a small launch are all.
    fn screen(&mut self, samples: u64) -> Result<Screening, Interruption> {
        let flags = self.plan.flags | Plan::SCREEN | flags([(self.kernel.compares_values.get(), Plan::VALUES)]);
        let (plan, pages) = (Plan { flags, samples, ..self.plan }, self.map.pages);
        let WorkspaceLayout { table, mixed, inbox, .. } = self.places;
        let sweep = helper_job(self.helpers.sweeper, pages.div_ceil(8).max(1), 256, &[table, pages, mixed, inbox]);
        let jobs = [self.moving(Move::Save), Some(self.prepare(plan)?), Some(sweep)];
        self.space.machine.run(&jobs.into_iter().flatten().collect::<Vec<_>>(), self.control, &mut || false)??;

        let report: Report = bytemuck::pod_read_unaligned(&self.space.received()[RESULTS..][..size_of::<Report>()]);
        let count = report.mixed as usize;
        let mixed = match count {
            ..=INBOX_ROWS => bytemuck::cast_slice(&self.space.received()[..RESULTS])[..count].to_vec(),
            _ => self.space.read(mixed, count)?,
        };
        let from = |address: u64| &self.space.received()[RESULTS + (address - plan.report) as usize..];
        let doubts = bytemuck::cast_slice(from(plan.doubted))[..self.launch.kernel.sites.len()].to_vec();
        Ok(Screening { report, doubts, footprints: footprints::read(&self.map.shadows, from(plan.pages), &mixed) })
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
    fn mark_wanted(&mut self, buffer: BufferId, bytes: &ByteSet) -> Result<Vec<SiteId>, CudaError> {
        let Some(shadow) = self.map.shadows.iter().find(|shadow| shadow.buffer == buffer) else {
            return Ok(Vec::new());
        };
        let sites = shadow.objects.iter().flat_map(|&object| &self.kernel.twin.objects[object].sites).copied();
        let readers: Vec<_> =
            sites.filter(|&site| !matches!(self.launch.kernel.site(site).action, Action::Store { .. })).collect();
        let runs = || bytes.runs().map(|run| shadow.marks(run));
        let Some(all) = runs().reduce(|all, run| all.start..run.end) else { return Ok(Vec::new()) };
        let address = self.places.marks + all.start * size_of::<Marks>() as u64;
        let mut marks: Vec<Marks> = self.space.read(address, (all.end - all.start) as usize)?;
        let added = classes(readers.iter().copied());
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
        (suspects, has_strays): (&[DoubtedSite], bool),
        observer: &mut dyn LaunchObserver,
    ) -> Result<(), Interruption> {
        let twin = self.prepare(Plan { slots: ring.slots(), reader: ring.reader(), ..plan })?;
        let jobs = [before, vec![twin], after].concat();
        let mut decoder = SlotDecoder::new(&self.launch.kernel, observer);
        let (mut open, mut listening) = (suspects.to_vec(), true);
        let outcome = self.space.machine.run(&jobs, self.control, &mut || {
            let heard = listening && ring.drain(|slot| decoder.push(slot));
            decoder.deliver(observer, self.buffers);
            // A line that races is explained, but its stray accesses may be yet to come. Those are worth the cost.
            let spent = decoder.decoded + if has_strays { 0 } else { decoder.surcharge };
            if heard && spent > Self::PATIENCE && !open.is_empty() {
                open.retain(|&suspect| !observer.explained(suspect));
                listening = !open.is_empty();
                let marks = |suspects: &[DoubtedSite]| classes(suspects.iter().map(|suspect| suspect.site));
                let dead = marks(suspects) & !marks(&open);
                ring.dismiss(if listening { dead } else { Marks::MAX });
            }
            heard
        });
        ring.dismiss(Marks::MAX);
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
