//! `uninitialized-read`: a kernel reads bytes that nothing wrote.

use super::access::{LaneRun, kind};
use super::barrier;
use super::context::LaunchContext;
use super::incident::{Incident, Incidents, MemoryObject};
use crate::evidence::{Action, ByteSet, Memory, Piece, Site, Word, each_lane};
use crate::findings::{Cause, Finding, Mode, TouchKind};

/// Whether an access depends on what memory held.
#[inline]
pub(super) fn uses_value(site: &Site) -> bool {
    matches!(site.action, Action::Load { .. } | Action::Atomic { replaces: false, .. })
}

/// The bytes of an object that have been given a value.
pub(super) struct Defined(pub ByteSet);

impl Defined {
    /// Follows an access. If lanes read what nothing wrote, gives the first of them and how many there are.
    #[inline]
    pub fn touch(&mut self, site: &Site, run: LaneRun) -> Option<(usize, u32)> {
        let mut found = None;
        if uses_value(site) && !self.0.covers(run.bytes()) {
            let lacks = |&lane: &usize| !self.0.covers(run.offset(lane)..run.offset(lane) + u64::from(site.size));
            let mut lanes = each_lane(run.mask()).filter(lacks);
            found = lanes.next().map(|first| (first, 1 + lanes.count() as u32));
        }
        if kind(site) != TouchKind::Read {
            self.0.insert(run.bytes());
        }
        found
    }

    /// Follows an access and says so, unless some lane reads what nothing wrote.
    pub fn touch_all(&mut self, site: &Site, words: &[Word]) -> bool {
        let is_sound = !uses_value(site) || self.0.covers_words(words);
        if is_sound && kind(site) != TouchKind::Read {
            words.add_to(&mut self.0);
        }
        is_sound
    }
}

/// Reads of unwritten bytes that nothing else accounts for. Whether they matter takes an experiment.
pub(in crate::checks) struct UnsetRead {
    /// What to report if they do.
    pub finding: Finding,
    pub object: MemoryObject,
    /// The blocks that were seen to make them, in rising order.
    pub blocks: Vec<u64>,
}

/// A finding for each object, with the incidents behind it.
pub(super) fn describe(incidents: &Incidents, context: LaunchContext) -> Vec<(Finding, Vec<Incident>)> {
    let groups = incidents.groups(|incident| incident.key.kind.is_unset_read(), |a, b| a.key.object == b.key.object);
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

/// Whether an update can bring in anything but the element's own value.
fn adds_other_data(read: &Incident, context: LaunchContext) -> bool {
    let own = context.site(read.key.site);
    let is_other_load = |site: &Site| matches!(site.action, Action::Load { .. }) && site.origin != own.origin;
    kind(own) == TouchKind::Atomic || context.launch().kernel.sites.iter().any(is_other_load)
}

fn finding(group: &[Incident], context: LaunchContext) -> Finding {
    if let Some(finding) = group.iter().find_map(|read| barrier::left_unwritten(read, context)) {
        return finding.times(context.total(group));
    }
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
    let finding = finding.note(match buffer.memory {
        Memory::Device => {
            "`cudaMalloc` does not clear memory; it often reads as zero in a fresh process, and as old data later"
        }
        Memory::Managed | Memory::Pinned => {
            "this memory is not cleared when it is allocated, though it often reads as zero"
        }
        Memory::Variable => "a `__constant__` variable is zero until something is copied to it",
    });
    let fix = match buffer.memory {
        _ if !finding.fix.is_empty() => return finding,
        Memory::Variable => format!("copy its values to {name} with `cudaMemcpyToSymbol` before the launch"),
        _ if partly_filled => {
            format!("write every element of {name} that is read, or read only those that are written")
        }
        // Clearing what a kernel only works on in place would hide that its input is missing.
        _ if accumulates && adds_other_data(&group[0], context) => {
            let cause = Cause::AccumulatorNotZeroed { buffer: context.bare_name(object), bytes: buffer.size };
            let fix = format!(
                "clear {name} with `cudaMemset` before the launch, or copy its starting values there if they are not zero"
            );
            return finding.caused_by(cause).fix(fix);
        }
        Memory::Device => format!("copy the input to {name} with `cudaMemcpy` before the launch"),
        _ => format!("fill {name} itself on the host before the launch"),
    };
    finding.fix(fix)
}
