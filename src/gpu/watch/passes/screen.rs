//! The first pass over a launch, and the settings with which it doubts least.

use super::Passes;
use super::layout::WorkspaceLayout;
use crate::evidence::{Action, DoubtKind, DoubtedSite, Footprints, SiteId, WARP};
use crate::gpu::layout::{Doubts, INBOX_ROWS, MixedRow, Move, NARROWEST_TILE, Plan, Report, flags};
use crate::gpu::machine::Machine;
use crate::gpu::watch::{Interruption, footprints, helper_job};

/// Where the results lie in the inbox.
pub const RESULTS: usize = INBOX_ROWS * size_of::<MixedRow>();

/// What the first pass has found.
pub struct Screening {
    pub report: Report,
    pub doubts: Vec<Doubts>,
    pub footprints: Footprints,
}

impl Screening {
    fn all_serious(&self) -> u64 {
        self.doubts.iter().map(serious).sum()
    }
}

fn serious(doubts: &Doubts) -> u64 {
    doubts[DoubtKind::Serious as usize]
}

pub fn doubted_sites(doubts: &[Doubts]) -> Vec<DoubtedSite> {
    let of_site = |(site, doubts): (SiteId, &Doubts)| {
        let kinds = DoubtKind::ALL.map(|kind| (doubts[kind as usize] > 0).then_some(DoubtedSite { site, kind }));
        kinds.into_iter().flatten()
    };
    (0..).map(SiteId).zip(doubts).flat_map(of_site).collect()
}

impl<M: Machine> Passes<'_, M> {
    /// The first pass. It is repeated with other settings where they may spare a long trace, and the kernel keeps those.
    pub(super) fn screen_closely(&mut self, samples: u64) -> Result<Screening, Interruption> {
        let (mut screening, kernel) = (self.screen(samples)?, self.kernel);
        let (doubted, tiles) = (screening.all_serious(), screening.report.tiles);
        // A small launch costs little to repeat, and many more may follow.
        let bearable = if samples > 0 { 0 } else { Self::PATIENCE };
        if tiles >= NARROWEST_TILE && kernel.tile.get().is_none() && doubted > bearable {
            kernel.tile.set(Some(1 << tiles.ilog2()));
            screening = self.screen_again(samples)?;
            if screening.all_serious() > doubted {
                kernel.tile.set(Some(WARP as u32));
                screening = self.screen_again(samples)?;
            }
        }

        let sites = self.map.compared.iter().flat_map(|&object| &kernel.twin.objects[object].sites).copied();
        let stores = sites.filter(|&site| matches!(self.launch.kernel.site(site).action, Action::Store { .. }));
        let doubted: u64 = stores.map(|site| serious(&screening.doubts[site.0 as usize])).sum();
        if doubted > 0 && !kernel.compares_values.replace(true) && doubted >= Self::PATIENCE {
            screening = self.screen_again(samples)?;
        }
        Ok(screening)
    }

    fn screen_again(&mut self, samples: u64) -> Result<Screening, Interruption> {
        self.restore()?;
        self.clear_marks()?;
        self.screen(samples)
    }

    /// It logs the first `samples` records, which for a small launch are all.
    fn screen(&mut self, samples: u64) -> Result<Screening, Interruption> {
        let flags = self.plan.flags | Plan::SCREEN | flags([(self.kernel.compares_values.get(), Plan::VALUES)]);
        let tile = self.kernel.tile.get().map_or(self.plan.tile, u32::ilog2);
        let (plan, pages) = (Plan { flags, samples, tile, ..self.plan }, self.map.pages);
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
        let doubts = bytemuck::cast_slice(&from(plan.doubted)[..self.launch.kernel.sites.len() * size_of::<Doubts>()]);
        let footprints = footprints::read(&self.map.shadows, from(plan.pages), &mixed);
        Ok(Screening { report, doubts: doubts.to_vec(), footprints })
    }
}
