//! The lines at which earlier launches have shown threads to race or to miss one another. A device need not show that again.

use std::collections::BTreeSet;

use super::LaunchChecker;
use super::incident::Kind;
use super::targets::Targets;
use crate::evidence::{Address, DoubtKind, DoubtedSite, Location};

/// Each such line of a kernel, with each kind of doubt that is explained there.
#[derive(Default)]
pub(in crate::checks) struct KnownLines(BTreeSet<(Address, Option<Location>, DoubtKind)>);

fn key(targets: &Targets, DoubtedSite { site, kind }: DoubtedSite) -> (Address, Option<Location>, DoubtKind) {
    (targets.launch.function, targets.site(site).stack.first().cloned(), kind)
}

impl KnownLines {
    pub fn add(&mut self, ended: &LaunchChecker) {
        for incident in ended.incidents.iter() {
            if let Kind::Race(..)
            | Kind::Excused(..)
            | Kind::SkippedBarrier(_)
            | Kind::DifferentBarrier(_)
            | Kind::NotInMask
            | Kind::AbsentLane = incident.key.kind
            {
                for kind in DoubtKind::ALL.into_iter().filter(|&kind| incident.key.kind.explains(kind)) {
                    self.0.extend(incident.sites().map(|site| key(&ended.targets, DoubtedSite { site, kind })));
                }
            }
        }
    }

    pub fn explain(&self, targets: &Targets, suspect: DoubtedSite) -> bool {
        self.0.contains(&key(targets, suspect))
    }
}
