//! What earlier runs of a kernel have shown its histories to need, and not to need.

use std::collections::BTreeMap;
use std::sync::Arc;

use rustc_hash::{FxHashMap, FxHashSet};

use crate::checks::kernel::incident::Distance;
use crate::evidence::{BufferId, ByteSet, DoubtKind, SiteId};

/// A site, and how far its threads seem to be from those that they may race with.
pub type Suspect = (SiteId, Distance);

/// So many lines are likely to show a race, if that is what a doubt is about.
const SAMPLE: usize = 256;

/// The worst doubt about a suspect, and the first lines in which that was raised.
#[derive(Clone)]
struct Sample {
    kind: DoubtKind,
    lines: Vec<u64>,
}

/// The doubted accesses that a run has made in lines with no history.
#[derive(Default)]
pub struct Missed {
    /// The numbers of the lines with serious doubts.
    lines: ByteSet,
    samples: FxHashMap<Suspect, Sample>,
}

impl Missed {
    pub fn add(&mut self, suspect: Suspect, kind: DoubtKind, lines: impl Iterator<Item = u64>) {
        let sample = self.samples.entry(suspect).or_insert(Sample { kind, lines: Vec::new() });
        if kind > sample.kind {
            *sample = Sample { kind, lines: Vec::new() };
        }
        for line in lines {
            if kind == sample.kind && sample.lines.len() < SAMPLE && sample.lines.last() != Some(&line) {
                sample.lines.push(line);
            }
            if kind == DoubtKind::Serious {
                self.lines.insert(line..line + 1);
            }
        }
    }

    pub fn doubts(&self) -> impl Iterator<Item = (Suspect, DoubtKind)> {
        self.samples.iter().map(|(&suspect, sample)| (suspect, sample.kind))
    }
}

/// What a history must keep, and the worst doubt about each suspect that it must judge.
#[derive(Clone, Default)]
pub(in crate::checks) struct Needs {
    lines: ByteSet,
    suspects: FxHashMap<Suspect, DoubtKind>,
}

impl Needs {
    pub(super) fn has(&self, line: u64) -> bool {
        self.lines.touches(line..line + 1)
    }

    pub(super) fn doubts(&self) -> impl Iterator<Item = (Suspect, DoubtKind)> {
        self.suspects.iter().map(|(&suspect, &kind)| (suspect, kind))
    }

    /// Adds what a run has missed, whose doubts count as no worse than `limit`. A note needs only a sample.
    pub(super) fn add(&mut self, missed: &Missed, limit: DoubtKind) {
        for (&suspect, sample) in &missed.samples {
            let kind = sample.kind.min(limit);
            self.suspects.entry(suspect).and_modify(|worst| *worst = kind.max(*worst)).or_insert(kind);
            sample.lines.iter().for_each(|&line| self.lines.insert(line..line + 1));
        }
        if limit == DoubtKind::Serious {
            self.lines.add(&missed.lines);
        }
    }
}

#[derive(Clone, Default)]
pub(in crate::checks) struct KernelNeeds {
    pub(super) by_buffer: BTreeMap<BufferId, Arc<Needs>>,
    /// The sites whose harmless races have their note already.
    pub(super) noted: FxHashSet<SiteId>,
}

impl KernelNeeds {
    pub fn of_mut(&mut self, buffer: BufferId) -> &mut Needs {
        Arc::make_mut(self.by_buffer.entry(buffer).or_default())
    }

    /// Also drops the lines that were needed only for those notes.
    pub fn add_noted(&mut self, sites: impl Iterator<Item = SiteId>) {
        self.noted.extend(sites);
        let is_met =
            |((site, _), kind): (Suspect, DoubtKind)| kind == DoubtKind::Harmless && self.noted.contains(&site);
        self.by_buffer.retain(|_, needs| !needs.doubts().all(is_met));
    }
}
