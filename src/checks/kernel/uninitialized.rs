//! `uninitialized-read`: a kernel reads bytes that nothing wrote.

use super::access::{LaneRun, kind};
use super::context::LaunchContext;
use super::incident::{Incident, Incidents, Kind, MemoryObject};
use crate::checks::padding::ScalarSizes;
use crate::evidence::{Action, ByteSet, Load, Site, each_lane};
use crate::findings::{Finding, Mode, TouchKind};

/// The bytes of an object that have been given a value.
pub(super) struct Defined {
    pub bytes: ByteSet,
    pub widths: ScalarSizes,
}

impl Defined {
    /// Follows an access to an object of `size`. If lanes read what nothing wrote, gives the first
    /// of them and how many there are.
    #[inline]
    pub fn touch(&mut self, site: &Site, run: LaneRun, size: u64) -> Option<(usize, u32)> {
        let fate = match site.action {
            Action::Load { fate, .. } => fate,
            Action::Atomic { replaces: false, .. } => Load { computed: u32::MAX, ..Load::default() },
            _ => {
                self.bytes.insert(run.bytes());
                return None;
            }
        };
        if self.bytes.covers(run.bytes()) {
            return None;
        }
        let mut guilty = each_lane(run.mask()).filter(|&lane| self.matters(site, fate, run.offset(lane), size));
        let found = guilty.next().map(|first| (first, 1 + guilty.count() as u32));
        if kind(site) == TouchKind::Atomic {
            self.bytes.insert(run.bytes());
        }
        found
    }

    /// Whether one thread's load takes in unwritten bytes that are more than padding in passing.
    fn matters(&self, site: &Site, fate: Load, start: u64, size: u64) -> bool {
        let element = u64::from(site.element);
        self.bytes.runs_in(start..start + u64::from(site.size), false).flatten().any(|offset| {
            let byte = offset - start;
            let scalar = start + byte / element * element;
            let computed = fate.computed >> byte & 1 == 1;
            (computed && !self.bytes.touches(scalar..scalar + element))
                || ((computed || fate.copied >> byte & 1 == 1) && !self.widths.is_padding_at(offset, &self.bytes, size))
        })
    }
}

/// A finding for each object, with the incidents behind it.
pub(super) fn describe(incidents: &Incidents, context: LaunchContext) -> Vec<(Finding, Vec<Incident>)> {
    let groups =
        incidents.groups(|incident| incident.key.kind == Kind::Uninitialized, |a, b| a.key.object == b.key.object);
    groups.into_iter().map(|group| (finding(&group, context), group)).collect()
}

/// Whether a read is part of an update: an atomic, or a line that also writes the object.
pub(super) fn accumulates(read: &Incident, context: LaunchContext) -> bool {
    let site = context.site(read.key.site);
    kind(site) == TouchKind::Atomic
        || context
            .targets
            .aimed_at(read.key.object)
            .any(|other| kind(other) == TouchKind::Write && other.stack == site.stack)
}

fn finding(group: &[Incident], context: LaunchContext) -> Finding {
    let object = group[0].key.object;
    let (kernel, name) = (context.kernel(), context.name(object));
    let accumulates = accumulates(&group[0], context);
    let message = match accumulates {
        true => format!("{kernel} builds on {name}, which was never given a starting value"),
        false => format!("{kernel} reads elements of {name} that nothing wrote"),
    };
    let finding = context
        .label(Finding::error(Mode::UninitializedRead, message), group, |incident| context.describe_access(incident))
        .launched(context.launch());
    let MemoryObject::Buffer(id) = object else {
        return finding.note("shared memory is not cleared: a block finds there whatever an earlier block left").fix(
            "write every element that will be read, zero where there is no data, and then call `__syncthreads()`",
        );
    };
    let buffer = &context.buffers[id];
    let (finding, partly_filled) =
        context.contents.explain_gaps(finding.allocated(buffer), buffer, context.targets.widths(object));
    let finding = finding
        .note("`cudaMalloc` does not clear memory; it often reads as zero in a fresh process, and as old data later");
    match (partly_filled, accumulates) {
        (true, _) => finding,
        (_, true) => finding.fix(format!("clear {name} with `cudaMemset` before the launch")),
        _ => finding.fix(format!("copy the input to {name} with `cudaMemcpy` before the launch")),
    }
}
