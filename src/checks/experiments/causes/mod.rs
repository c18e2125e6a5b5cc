//! Names the mistake behind a stray access, a race or a read of unwritten memory.
//!
//! This work is done once for each finding, however often its launch is repeated.

mod barrier;
mod exchange;
mod explanation;
mod index;
mod pattern;
mod probe;

use std::collections::BTreeMap;
use std::sync::Arc;

use self::explanation::Explanation;
use self::index::Index;
use self::pattern::AccessPattern;
use self::probe::Probe;
use super::shortfall::Shortfalls;
use super::unchanged::UnchangedStores;
use super::{links, marks};
use crate::checks::coverage;
use crate::checks::host::Contents;
use crate::checks::kernel::{BadAccess, LaunchChecker};
use crate::checks::log::{FindingId, FindingLog};
use crate::checks::source::Sources;
use crate::evidence::{Action, Address, Buffer, BufferId, Buffers, Footprints, Laboratory, Launch};
use crate::findings::{Cause, Mode, Severity};

/// The accesses of one finding whose pattern is looked for.
const MOST_ACCESSES: usize = 3;

/// A launch that has ended with new findings.
#[derive(Clone, Copy)]
pub(in crate::checks) struct FaultyLaunch<'a> {
    pub launch: &'a Arc<Launch>,
    pub checker: &'a LaunchChecker,
    pub footprints: &'a Footprints,
    pub buffers: &'a Buffers,
    pub sources: &'a Sources,
    pub shortfalls: &'a Shortfalls,
    pub has_died: bool,
}

#[derive(Default)]
pub(in crate::checks) struct Causes {
    /// The reads of unwritten buffers, which what the host does later may explain.
    unset_reads: Vec<(FindingId, Arc<Launch>, BufferId)>,
    /// For launches that seem too small, whose findings are worded only when the run ends.
    shortfalls: Vec<(FindingId, Explanation)>,
    /// Findings, each with an earlier one of its launch that has the same cause.
    repeats: Vec<(FindingId, FindingId)>,
    unchanged: UnchangedStores,
}

impl Causes {
    /// Explains the findings that came after the first `known`. Returns the buffers whose gaps follow from one.
    pub fn examine(
        &mut self,
        ended: FaultyLaunch,
        lab: &mut dyn Laboratory,
        log: &mut FindingLog,
        known: usize,
    ) -> Vec<(BufferId, FindingId)> {
        let is_store = |site| matches!(ended.launch.kernel.site(site).action, Action::Store { .. });
        let mut blamed = Vec::new();
        let mut named: Vec<(Cause, FindingId)> = Vec::new();
        // The first finding that asks for a barrier before each line.
        let mut barriers = BTreeMap::new();
        // A GPU keeps no earlier copy of so large a buffer either.
        let is_memory_gone = ended.has_died || ended.launch.given(ended.buffers).any(|it| it.size > u32::MAX.into());
        for id in log.since(known).filter(|_| !ended.launch.kernel.library) {
            let finding = log.finding(id);
            let mut accesses = ended.checker.accesses_behind(finding);
            let raced = accesses.first().filter(|one| accesses.iter().all(|other| other.object == one.object));
            if let Some(raced) = raced.and_then(|race| race.object.buffer())
                && (finding.mode, finding.severity) == (Mode::GlobalRace, Severity::Error)
                && !is_memory_gone
                && marks::excuse(finding, (ended.launch, ended.footprints), raced, (ended.buffers, lab))
                    .or_else(|| links::excuse(finding, ended.launch, &ended.buffers[raced], (ended.buffers, lab)))
                    .is_some()
            {
                continue;
            }
            if matches!(finding.mode, Mode::GlobalRace | Mode::SharedRace) && !accesses.is_empty() {
                self.unchanged.add(id, ended.launch.function);
            }
            let mut probe = Probe::new(lab, ended.buffers, is_memory_gone);
            let explanation = match (finding.mode, &finding.cause) {
                (_, Some(Cause::MissingBarrier { .. })) => {
                    barrier::place(finding, ended.launch, &accesses, &mut probe);
                    if let Some(Cause::MissingBarrier { before, .. }) = &finding.cause {
                        let first = *barriers.entry(before.clone()).or_insert(id);
                        self.repeats.extend((first != id).then_some((id, first)));
                    }
                    None
                }
                (_, Some(Cause::SizeInElements { .. })) => None,
                (_, Some(Cause::LostUpdate { .. })) | (Mode::OutOfBounds, _) => {
                    ended.explain_index(&accesses, &mut probe)
                }
                (Mode::GlobalRace, _) => {
                    // Only a store's own pattern can show why two threads write one element.
                    accesses.retain(|bad| is_store(bad.site) && bad.other.is_some_and(|(other, _)| is_store(other)));
                    ended.explain_index(&accesses, &mut probe)
                }
                (Mode::UnwrittenOutput, _) => {
                    // An index that sends threads to the wrong elements also leaves the right ones out.
                    match named.iter().find(|(cause, _)| misplaces_threads(cause)) {
                        Some(&(_, first)) => self.repeats.push((id, first)),
                        None => self.shortfalls.extend(ended.explain_shortfall(id, &mut probe).map(|it| (id, it))),
                    }
                    None
                }
                (Mode::UninitializedRead, None | Some(Cause::AccumulatorNotZeroed { .. })) => {
                    accesses.first().and_then(|read| read.object.buffer()).and_then(|buffer| {
                        self.unset_reads.push((id, Arc::clone(ended.launch), buffer));
                        let (cause, note) = coverage::width_as_pitch(
                            &ended.buffers[buffer],
                            &ended.footprints.get(&buffer)?.read,
                            "the kernel",
                        )?;
                        Some(Explanation::new(cause, note, coverage::PITCHED))
                    })
                }
                _ => None,
            };
            if let Some(cause) =
                explanation.as_ref().and_then(|it| it.cause.clone()).filter(|_| finding.mode != Mode::UninitializedRead)
            {
                let stores = accesses.iter().filter(|bad| is_store(bad.site));
                let first = named.iter().find(|(earlier, _)| *earlier == cause).map(|&(_, first)| first);
                self.repeats.extend(first.map(|first| (id, first)));
                if misplaces_threads(&cause) {
                    blamed.extend(stores.filter_map(|bad| Some((bad.object.buffer()?, first.unwrap_or(id)))));
                }
                named.push((cause, id));
            }
            explanation.into_iter().for_each(|explanation| explanation.apply(finding));
        }
        self.unchanged.examine(ended.checker, (ended.buffers, (!is_memory_gone).then_some(lab)), log);
        blamed
    }

    /// Whether the verdict on a race of this kernel depends on its further launches.
    pub fn is_trying_race(&self, kernel: Address) -> bool {
        self.unchanged.is_trying(kernel)
    }

    /// The host fetches a buffer, which may show why a kernel found it unwritten.
    pub fn examine_fetch(
        &self,
        buffer: &Buffer,
        contents: &mut Contents,
        buffers: &Buffers,
        sources: &Sources,
        log: &mut FindingLog,
    ) {
        if let Some(&(id, ref launch, _)) = self.unset_reads.iter().find(|read| read.2 == buffer.id)
            && let Some((explanation, overwritten)) =
                exchange::input_for_output(launch, buffer, contents, buffers, sources)
        {
            explanation.apply(log.confirm(id, Severity::Error));
            [buffer.id, overwritten].into_iter().for_each(|buffer| contents.blame(buffer, id));
        }
    }

    pub fn conclude(&self, log: &mut FindingLog) {
        self.shortfalls.iter().for_each(|(id, explanation)| explanation.clone().apply(log.finding(*id)));
        self.repeats.iter().for_each(|&(id, first)| log.fold(id, first));
        self.unchanged.conclude(log);
    }
}

fn misplaces_threads(cause: &Cause) -> bool {
    use Cause::{ArgumentsExchanged, BlockIndexNotScaled, GridAxesExchanged, UnusedGridAxis, WrongRowStride};
    matches!(
        cause,
        GridAxesExchanged
            | ArgumentsExchanged { .. }
            | UnusedGridAxis { .. }
            | BlockIndexNotScaled { .. }
            | WrongRowStride { .. }
    )
}

impl FaultyLaunch<'_> {
    /// A launch that is large enough leaves elements out if its threads repeat one another, or its grid lies the wrong way.
    fn explain_shortfall(self, id: FindingId, probe: &mut Probe) -> Option<Explanation> {
        let (buffer, is_guarded) = self.shortfalls.subject(id)?;
        let is_flat = !self.launch.kernel.block_axes[1] && !self.launch.kernel.thread_axes[1];
        self.explain_index(&self.checker.repeated_stores(buffer), probe).or_else(|| {
            (is_guarded && !is_flat)
                .then(|| exchange::exchanged(self.launch, &self.buffers[buffer], self.sources, probe))?
        })
    }

    fn explain_index(self, accesses: &[BadAccess], probe: &mut Probe) -> Option<Explanation> {
        let Self { launch, footprints, buffers, sources, .. } = self;
        let in_buffers = accesses.iter().filter_map(|bad| Some((bad, &buffers[bad.object.buffer()?])));
        let accesses: Vec<_> = in_buffers.take(MOST_ACCESSES).collect();
        let &(first, buffer) = accesses.first()?;
        let wrapped = index::wrapped(launch, first, buffer).or_else(|| index::below_zero(launch, first, buffer));
        wrapped
            .or_else(|| index::started_again(launch, first, buffer, probe))
            .or_else(|| exchange::exchanged(launch, buffer, sources, probe))
            .or_else(|| {
                probe.renew_budget();
                let index = accesses.iter().find_map(|&(bad, buffer)| {
                    Some(Index {
                        launch,
                        footprints,
                        bad,
                        buffer,
                        pattern: AccessPattern::fit(launch, bad, buffer, probe)?,
                    })
                })?;
                index
                    .loops_overlap()
                    .or_else(|| index.blocks_overlap())
                    .or_else(|| index.misses_rows())
                    .or_else(|| index.misfit(probe))
            })
    }
}
