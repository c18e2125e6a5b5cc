//! The lines at which earlier launches have shown threads to race or to miss one another. A device need not show that again.

use std::collections::BTreeMap;

use super::LaunchChecker;
use super::incident::Kind;
use super::targets::Targets;
use crate::evidence::{Address, DoubtedSite, Location, SiteId};

/// For each such line of a kernel, whether it has shown only harmless races.
#[derive(Default)]
pub(in crate::checks) struct KnownLines(BTreeMap<(Address, Option<Location>), bool>);

fn line(targets: &Targets, site: SiteId) -> (Address, Option<Location>) {
    (targets.launch.function, targets.site(site).stack.first().cloned())
}

impl KnownLines {
    pub fn add(&mut self, ended: &LaunchChecker) {
        for incident in ended.incidents.iter() {
            let is_harmless = match incident.key.kind {
                Kind::Race(..)
                | Kind::SkippedBarrier(_)
                | Kind::DifferentBarrier(_)
                | Kind::NotInMask
                | Kind::AbsentLane => false,
                Kind::Excused(..) => true,
                _ => continue,
            };
            incident.sites().for_each(|site| *self.0.entry(line(&ended.targets, site)).or_insert(true) &= is_harmless);
        }
    }

    pub fn explain(&self, targets: &Targets, suspect: DoubtedSite) -> bool {
        self.0.get(&line(targets, suspect.site)).is_some_and(|&was_harmless| suspect.is_harmless || !was_harmless)
    }
}
