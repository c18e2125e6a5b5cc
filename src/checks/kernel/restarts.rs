//! When a launch starts over because its histories have let go of too much, and what they must keep from then on.

use std::collections::BTreeMap;
use std::sync::Arc;

use super::LaunchChecker;
use super::incident::Kind;
use super::race::KernelNeeds;
use crate::evidence::Address;

/// After so many restarts, a kernel's histories keep everything.
const MOST_RESTARTS: u32 = 4;

#[derive(Default)]
pub(in crate::checks) struct Restarts {
    /// For each kernel: how often it has started over, and what its runs have shown.
    by_kernel: BTreeMap<Address, (u32, Arc<KernelNeeds>)>,
    /// The batches of the running launch so far, and how many there were when it first needed a second run.
    batches: u64,
    needed_since: Option<u64>,
}

impl Restarts {
    /// See [`LaunchObserver::offer_second_run`](crate::evidence::LaunchObserver::offer_second_run).
    pub fn offer(&mut self, running: &mut LaunchChecker) {
        (self.batches, self.needed_since) = (0, None);
        let (restarts, needs) = self.by_kernel.entry(running.targets.launch.function).or_default().clone();
        // What is known of the heap cannot be undone.
        running.global.needs = (restarts < MOST_RESTARTS && running.global.heap.is_empty()).then_some(needs);
    }

    /// Whether to start over now, after one more batch. A launch first goes on, to learn of more lines. Unless it has a
    /// race to report should time run out, it goes only twice as far as it had come when the need arose.
    pub fn is_due(&mut self, running: &LaunchChecker, has_ended: bool) -> bool {
        self.batches += 1;
        let incomplete = || running.global.histories().filter(|(_, history)| history.needs_second_run());
        if running.global.needs.is_none() || incomplete().next().is_none() {
            self.needed_since = None;
            return false;
        }
        let has_gone_far = self.batches >= 2 * *self.needed_since.get_or_insert(self.batches);
        let is_due = has_ended || has_gone_far && incomplete().any(|(_, history)| !history.has_race());
        if is_due {
            let (restarts, needs) = self.by_kernel.entry(running.targets.launch.function).or_default();
            *restarts += 1;
            incomplete().for_each(|(id, history)| history.hand_on(Arc::make_mut(needs).of_mut(id)));
        }
        is_due
    }

    /// Takes in the notes of a launch that has run to its end.
    pub fn learn(&mut self, ended: &LaunchChecker) {
        let excused = || ended.incidents.iter().filter(|incident| matches!(incident.key.kind, Kind::Excused(..)));
        if excused().next().is_some()
            && let Some((_, needs)) = self.by_kernel.get_mut(&ended.targets.launch.function)
        {
            Arc::make_mut(needs).add_noted(excused().flat_map(|incident| incident.sites()));
        }
    }
}
