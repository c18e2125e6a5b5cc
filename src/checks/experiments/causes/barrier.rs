//! Where does a missing barrier belong? Run the racing block again, and see in what order one thread takes the lines.

use std::collections::{BTreeMap, BTreeSet};

use super::explanation::Explanation;
use super::probe::{Probe, Visit};
use crate::checks::kernel::BadAccess;
use crate::evidence::{Action, Launch, Location, Stack};
use crate::findings::{Cause, Finding};

/// Corrects a finding that asks for a barrier, given its races.
pub(super) fn place(finding: &mut Finding, launch: &Launch, races: &[BadAccess], probe: &mut Probe) -> Option<()> {
    let earliest = races.iter().min_by_key(|race| race.phase)?;
    let visits = probe.visits(launch, &[launch.shape.grid.position(earliest.thread.block)])?;
    let mut by_thread = BTreeMap::<_, Vec<Visit>>::new();
    visits.into_iter().for_each(|visit| by_thread.entry(visit.thread).or_default().push(visit));
    let site = |id| launch.kernel.site(id);
    // The compiler copies code, so an access is known by its line, its object and what it does.
    let is_at = |visit: &Visit, id| {
        let (one, other) = (site(visit.site), site(id));
        (&one.stack, &one.origin, &one.action) == (&other.stack, &other.origin, &other.action)
    };

    let is_store = |&id: &_| matches!(site(id).action, Action::Store { .. });
    // A line that reads what it also writes, within one pass, needs a barrier in its middle first.
    let races_itself = |race: &BadAccess| {
        let mut users = BTreeMap::<u64, (BTreeSet<[u32; 3]>, bool)>::new();
        for visits in by_thread.values() {
            let on_line = |visit: &&Visit| visit.phase == race.phase && site(visit.site).stack == site(race.site).stack;
            let visits: Vec<_> = visits.iter().filter(on_line).collect();
            for visit in visits.split_inclusive(|visit| is_store(&visit.site)).next().unwrap_or_default() {
                let (threads, is_written) = users.entry(visit.address).or_default();
                threads.insert(visit.thread);
                *is_written |= is_store(&visit.site);
            }
        }
        users.values().any(|(threads, is_written)| *is_written && threads.len() > 1)
    };

    let order = |race: &BadAccess| {
        let sites = [race.site, race.other?.0];
        by_thread.values().find_map(|visits| {
            let in_phase = |id| visits.iter().position(|visit| visit.phase == race.phase && is_at(visit, id));
            let mut ends = [(in_phase(sites[0])?, sites[0]), (in_phase(sites[1])?, sites[1])];
            ends.sort_unstable();
            let [(first_at, first), (second_at, second)] = ends;
            let ever = |id| visits.iter().position(|visit| is_at(visit, id));
            // On one line, it takes a second store to one place between two barriers to show a second pass.
            let stores_again = |id| {
                let mut places = BTreeSet::new();
                visits
                    .iter()
                    .any(|visit| visit.phase == race.phase && is_at(visit, id) && !places.insert(visit.address))
            };
            let is_one_line = site(first).stack == site(second).stack;
            let crosses_passes = ever(second) < ever(first)
                || is_one_line && sites.into_iter().filter(is_store).any(stores_again) && !races_itself(race);
            Some(((second_at, usize::MAX - first_at), first, second, crosses_passes))
        })
    };
    // The barrier goes before the first access that comes too early, and after all that this must wait for.
    let (_, first, second, crosses_passes) =
        races.iter().filter(|race| race.phase == earliest.phase).filter_map(order).min()?;
    let (after, before) = parting(&site(first).stack, &site(second).stack)?;
    if !crosses_passes {
        finding.cause = Some(Cause::MissingBarrier { after, before });
        return Some(());
    }
    let note = format!(
        "one thread starts the loop's next pass, on line {}, while another is still on line {} of the pass before",
        before.line, after.line
    );
    let lines = if after == before {
        format!("line {}", after.line)
    } else {
        format!("lines {} and {}", before.line, after.line)
    };
    let is_one_warp = |race: &BadAccess| race.other.is_some_and(|(_, other)| other.warp() == race.thread.warp());
    let or = if races.iter().all(is_one_warp) { "; or `__syncwarp()`, if only one warp runs the loop" } else { "" };
    let fix = format!(
        "put `__syncthreads()` at the end of the loop around {lines}, where every thread of the block reaches it{or}"
    );
    Explanation::new(Cause::MissingBarrierAtLoopEnd { after, before }, note, fix).apply(finding);
    Some(())
}

/// The lines of two stacks in the innermost function that both pass through.
fn parting(one: &Stack, other: &Stack) -> Option<(Location, Location)> {
    let frames = || one.iter().rev().zip(other.iter().rev());
    let (one, other) = frames().find(|(one, other)| one != other).or(frames().next_back())?;
    Some((one.clone(), other.clone()))
}
