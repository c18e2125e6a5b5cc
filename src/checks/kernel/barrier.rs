//! `divergent-barrier`: threads that are needed at a barrier are not there.
//!
//! A barrier does not wait for threads that have left the kernel, so returning early is fine
//! unless the others then read what the leavers were to write. Going around a barrier and
//! carrying on is not fine, and neither is waiting at a different one.

use super::context::LaunchContext;
use super::incident::{Example, Incident, Incidents, Kind, MemoryObject};
use crate::checks::words::Thread;
use crate::evidence::{Action, Kernel, Record, SiteId};
use crate::findings::{Finding, Mode};

/// Threads at one place.
#[derive(Clone, Copy)]
struct ThreadsAtSite {
    site: SiteId,
    first: Thread,
    phase: u32,
}

/// The barriers of one block, and the threads that have left it.
#[derive(Default)]
pub(super) struct Barriers {
    /// The first to arrive at the latest barrier.
    latest: Option<ThreadsAtSite>,
    /// The first to leave by each exit.
    exits: Vec<ThreadsAtSite>,
    /// The first barrier that some thread missed, and the exit that it took.
    missed: Option<(ThreadsAtSite, SiteId)>,
}

impl Barriers {
    pub fn arrive(&mut self, record: &Record, thread: Thread, kernel: &Kernel, incidents: &mut Incidents) {
        let arrivals = ThreadsAtSite { site: record.site, first: thread, phase: record.phase };
        match self.latest {
            Some(latest) if latest.phase == record.phase => {
                // The compiler may copy a barrier, so it is the lines that must match.
                if latest.site != record.site && kernel.site(latest.site).stack != kernel.site(record.site).stack {
                    let example = Example { thread, other: latest.first, ..Example::default() };
                    incidents.note(
                        Kind::DifferentBarrier(latest.site),
                        record.site,
                        MemoryObject::Nothing,
                        example,
                        record.mask.count_ones(),
                    );
                }
            }
            _ => {
                self.latest = Some(arrivals);
                (0..self.exits.len()).for_each(|index| self.miss(arrivals, self.exits[index], kernel, incidents));
            }
        }
    }

    pub fn exit(&mut self, record: &Record, thread: Thread, kernel: &Kernel, incidents: &mut Incidents) {
        let exited = ThreadsAtSite { site: record.site, first: thread, phase: record.phase };
        match self.exits.iter_mut().find(|exits| exits.site == record.site) {
            Some(exits) if exits.phase == record.phase => exits.first = exits.first.min(thread),
            Some(_) => {}
            None => self.exits.push(exited),
        }
        if let Some(latest) = self.latest.filter(|latest| latest.phase == record.phase) {
            self.miss(latest, exited, kernel, incidents);
        }
    }

    fn miss(&mut self, barrier: ThreadsAtSite, exited: ThreadsAtSite, kernel: &Kernel, incidents: &mut Incidents) {
        self.missed.get_or_insert((barrier, exited.site));
        if matches!(&kernel.site(exited.site).action, Action::Exit { past } if past.contains(&barrier.site)) {
            let example = Example { thread: exited.first, other: barrier.first, phase: barrier.phase, offset: 0 };
            incidents.note(Kind::SkippedBarrier(exited.site), barrier.site, MemoryObject::Nothing, example, 1);
        }
    }

    /// A barrier before `phase` that opened without some threads, and the exit that they took.
    pub fn first_missed(&self, phase: u32) -> Option<(SiteId, SiteId)> {
        self.missed.filter(|(barrier, _)| barrier.phase < phase).map(|(barrier, exit)| (barrier.site, exit))
    }
}

/// One finding for the launch: once a barrier is missed, those after it are out of step too.
pub(super) fn describe(incidents: &Incidents, context: LaunchContext) -> Option<(Finding, Vec<Incident>)> {
    let chosen = |incident: &Incident| match incident.key.kind {
        Kind::SkippedBarrier(_) | Kind::DifferentBarrier(_) => !context.targets.trusted(),
        Kind::Stuck => matches!(context.site(incident.key.site).action, Action::Barrier { .. }),
        _ => false,
    };
    let group = incidents.groups(chosen, |_, _| true).pop()?;
    let stuck_elsewhere = incidents.iter().any(|incident| incident.key.kind == Kind::Stuck && !chosen(incident));
    let first = group
        .iter()
        .min_by_key(|incident| (incident.key.kind == Kind::Stuck, incident.example.phase, incident.key.kind))?;
    let stack = |site| &context.site(site).stack;
    let (thread, other) = (context.thread(first.example.thread), context.thread(first.example.other));
    let finding = |message: &str| {
        Finding::error(Mode::DivergentBarrier, message).times(group.iter().map(|incident| incident.count).sum())
    };
    let every_thread = "move the `__syncthreads()` out of the condition, so that every thread of the block reaches it";

    let finding = match first.key.kind {
        Kind::SkippedBarrier(_) => finding("only some threads of a block reach this `__syncthreads()`")
            .at(stack(first.key.site), format!("{other} waits here"))
            .note(format!("{thread} goes around it and carries on"))
            .note("CUDA leaves this undefined: it may work, give wrong values or hang, depending on the GPU and the compiler")
            .fix(every_thread),
        Kind::DifferentBarrier(site) => finding("threads of one block wait at different barriers")
            .at(stack(first.key.site), format!("{thread} waits here"))
            .at(stack(site), format!("while {other} waits here"))
            .note("a GPU lets both groups go on as if they had met, so work that one barrier was to wait for may not be done")
            .fix(every_thread),
        // Threads at a barrier that wait for others who are stuck elsewhere are not to blame.
_ if stuck_elsewhere => return None,
        _ => finding("threads wait for good at a barrier that the others never reach").at(stack(first.key.site), format!("{thread} waits here")).fix(every_thread),
    };
    Some((finding.launched(context.launch()), group))
}

/// If a read finds shared memory unwritten because threads left before a barrier, the finding for that.
pub(super) fn left_unwritten(read: &Incident, context: LaunchContext) -> Option<Finding> {
    let Kind::UnwrittenAfterExit(barrier, exit) = read.key.kind else { return None };
    let message =
        format!("threads leave before a barrier, and their part of {} is never written", context.name(read.key.object));
    let finding = Finding::error(Mode::DivergentBarrier, message)
        .about(context.known_name(read.key.object))
        .at(&context.site(barrier).stack, "only some threads of the block come here")
        .at(&context.site(read.key.site).stack, format!("{}, which nothing wrote", context.describe_access(read)))
        .line(context.line(exit), "the others have left here")
        .launched(context.launch())
        .note("a barrier does not wait for threads that have left the kernel, so nothing stalls and no error is raised")
        .fix("let every thread fill its part of shared memory and reach the barrier; guard only the accesses to global memory");
    Some(finding)
}
