//! `unwritten-output` and `unread-input` from a launch that is too small.
//!
//! What such a launch leaves out is a mistake unless another launch takes it up. For an output, it must
//! also be used: copied, read by a kernel, or left where the host can read it.

use std::sync::Arc;

use rustc_hash::FxHashMap;

use super::enlarge::{self, Design, Finished, Reached, Side};
use super::sandbox::Sandbox;
use crate::checks::coverage;
use crate::checks::host::{Contents, filled_by_host};
use crate::checks::kernel::{MemoryObject, Targets};
use crate::checks::log::{FindingId, FindingLog};
use crate::checks::matrices::Layouts;
use crate::checks::words::{bare_name, name, unit};
use crate::evidence::{
    Address, Buffer, BufferId, Buffers, ByteSet, Call, Footprint, Footprints, Laboratory, Launch, Moment, Shape, Stack,
};
use crate::findings::{Cause, Finding, Mode, Severity, amount};

/// The work that the experiments on one kernel may take, in instructions of a warp.
const BUDGET: u64 = 1 << 23;
/// A kernel and shape that this many experiments have found large enough is left alone, until it is given more to do.
const MOST_IN_VAIN: usize = 4;
/// Even then, it is left alone after this many.
const MOST_IN_VAIN_AS_IT_GROWS: usize = 32;

/// How the elements that were left out came to be used.
enum Use {
    /// With how many bytes the copy took, and how many of those the launch had left out.
    Copied { stack: Stack, bytes: u64, lacking: u64 },
    /// With the name of the kernel or function.
    ReadBy(String, Stack),
}

/// What one launch left out of one buffer.
struct Shortfall {
    id: FindingId,
    launch: Arc<Launch>,
    /// A line of the kernel that touches the buffer.
    line: Stack,
    element: u64,
    /// The bytes that the launch did cover, with those that the same work covered before it.
    done: ByteSet,
    /// How many bytes the launch itself covered, and how many the buffer has.
    share: u64,
    size: u64,
    /// Whether a later launch of the kernel took up another part.
    is_chunked: bool,
    /// Whether the kernel's launches grow from one to the next.
    is_growing: bool,
    /// Its bytes shrink as later launches take them up.
    missing: Reached,
    /// Whether nothing had ever written the missing bytes.
    was_unset: bool,
    used: Option<Use>,
}

/// An experiment that has been run, for the same launch to reuse.
struct Tried {
    arguments: Vec<u8>,
    /// How many bytes the launch touched. If that changes, its guard depends on memory.
    touched: u64,
    reached: Vec<Reached>,
}

#[derive(Default)]
pub(in crate::checks) struct Shortfalls {
    open: Vec<Shortfall>,
    tried: FxHashMap<(Address, Shape), Vec<Tried>>,
    budgets: FxHashMap<Address, u64>,
    /// The part of a buffer that each kernel has covered, while no launch has covered all of it.
    parts: FxHashMap<(BufferId, Side), FxHashMap<Address, ByteSet>>,
}

fn covered(footprint: &Footprint, side: Side) -> ByteSet {
    if side == Side::Output { footprint.changed() } else { footprint.read.clone() }
}

impl Shortfalls {
    /// A launch has ended: it may take up, use or overwrite what earlier ones left out.
    pub fn follow(&mut self, launch: &Arc<Launch>, footprints: &Footprints) {
        for shortfall in &mut self.open {
            let Reached { buffer, side, bytes: missing, .. } = &mut shortfall.missing;
            let Some(footprint) = footprints.get(buffer) else { continue };
            let (touched, is_unused) = (covered(footprint, *side), shortfall.used.is_none());
            let is_same_kernel = launch.function == shortfall.launch.function;
            shortfall.is_growing |= is_same_kernel && launch.shape.threads() > shortfall.launch.shape.threads();
            // A kernel's own next launch may read a halo in the part that a still later one writes.
            let goes_on = is_same_kernel && is_unused && !touched.is_empty();
            if goes_on || touched.overlaps(missing) && !touched.overlaps(&shortfall.done) {
                missing.subtract(&touched);
                shortfall.is_chunked |= goes_on && !touched.overlaps(&shortfall.done);
                shortfall.done.add(&touched);
            } else if *side == Side::Output && is_unused {
                if footprint.consumed.overlaps(missing) {
                    shortfall.used = Some(Use::ReadBy(launch.kernel.name.clone(), Arc::clone(&launch.stack)));
                } else {
                    missing.subtract(&touched);
                }
            }
        }
        self.open.retain(|shortfall| !shortfall.missing.bytes.is_empty());
    }

    /// Finds out whether a launch that covered only part of some buffer was too small.
    pub fn examine(
        &mut self,
        (launch, targets): (&Arc<Launch>, &Targets),
        footprints: &Footprints,
        contents: &Contents,
        (buffers, lab): (&Buffers, &mut dyn Laboratory),
        log: &mut FindingLog,
    ) {
        let (mut is_partial, mut touched) = (false, 0);
        for (&id, footprint) in footprints {
            for side in [Side::Output, Side::Input] {
                let bytes = covered(footprint, side);
                let count = bytes.len();
                touched += count;
                if count >= buffers[id].payload() {
                    self.parts.remove(&(id, side));
                } else if count > 0 {
                    is_partial = true;
                    self.parts.entry((id, side)).or_default().entry(launch.function).or_default().add(&bytes);
                }
            }
        }
        if !is_partial || launch.kernel.library {
            return;
        }

        let tried = self.tried.entry((launch.function, launch.shape)).or_default();
        let budget = self.budgets.entry(launch.function).or_insert(BUDGET);
        // The same arguments may by now mean other buffers.
        let is_current = |tried: &Tried| tried.reached.iter().all(|each| buffers[each.buffer].freed.is_none());
        let same =
            |tried: &&Tried| tried.arguments == launch.arguments && tried.touched == touched && is_current(tried);
        let in_vain = || tried.iter().filter(|each| each.reached.is_empty());
        let is_settled = in_vain().filter(|each| each.touched >= touched).count() >= MOST_IN_VAIN
            || in_vain().count() >= MOST_IN_VAIN_AS_IT_GROWS;
        let reached = match tried.iter().find(same) {
            Some(earlier) => earlier.reached.clone(),
            None if *budget == 0 || is_settled => return,
            None => {
                let reached = Sandbox::new(lab, buffers, Moment::Now)
                    .spend(budget, |sandbox| enlarge::reach(Finished { launch, footprints, contents }, sandbox));
                tried.push(Tried { arguments: launch.arguments.clone(), touched, reached: reached.clone() });
                reached
            }
        };

        for mut missing in reached {
            let (buffer, side) = (missing.buffer, missing.side);
            let own = footprints.get(&buffer).map(|footprint| covered(footprint, side)).unwrap_or_default();
            let mut done = own.clone();
            // Other launches of the kernel share its work, and so does a kernel that keeps to another part.
            for (&function, part) in self.parts.get(&(buffer, side)).into_iter().flatten() {
                if function == launch.function || !part.overlaps(&own) {
                    done.add(part);
                }
            }
            missing.bytes.subtract(&done);
            let is_known = |open: &Shortfall| {
                (open.launch.function, open.missing.buffer, open.missing.side) == (launch.function, buffer, side)
                    && missing.bytes.is_subset(&open.missing.bytes)
                    && (missing.changes_nothing || !open.is_ahead_of_front())
            };
            if missing.bytes.is_empty() || self.open.iter().any(is_known) {
                continue;
            }
            let object = MemoryObject::Buffer(buffer);
            self.open.push(Shortfall {
                id: log.suspect(Finding::error(Mode::UnwrittenOutput, "").launched(launch)),
                launch: Arc::clone(launch),
                line: if side == Side::Output { targets.writing_line(buffer) } else { targets.reading_line(buffer) },
                element: targets.widths(object).element(),
                done,
                share: own.len(),
                size: buffers[buffer].payload(),
                is_chunked: false,
                is_growing: self
                    .tried
                    .keys()
                    .any(|(function, shape)| *function == launch.function && shape.threads() < launch.shape.threads()),
                was_unset: contents.defined(&buffers[buffer]).is_some_and(|defined| !defined.overlaps(&missing.bytes)),
                missing,
                used: None,
            });
        }
    }

    /// A copy or memset writes `bytes`.
    pub fn overwrite(&mut self, buffer: BufferId, bytes: &ByteSet) {
        for shortfall in self.outputs(buffer).filter(|shortfall| shortfall.used.is_none()) {
            shortfall.missing.bytes.subtract(bytes);
        }
        self.open.retain(|shortfall| !shortfall.missing.bytes.is_empty());
        [Side::Output, Side::Input].into_iter().for_each(|side| self.forget_parts(buffer, side, bytes));
    }

    /// A library reads `bytes`.
    pub fn read_by_library(&mut self, buffer: BufferId, bytes: &ByteSet, call: &Call) {
        for shortfall in self.outputs(buffer).filter(|shortfall| shortfall.missing.bytes.overlaps(bytes)) {
            shortfall.used.get_or_insert_with(|| Use::ReadBy(call.api.into(), Arc::clone(&call.stack)));
        }
    }

    /// A copy reads `bytes`. Says whether it takes any that a launch left out.
    pub fn copy(&mut self, buffer: BufferId, bytes: &ByteSet, stack: &Stack) -> bool {
        self.forget_parts(buffer, Side::Output, bytes);
        let mut takes_missing = false;
        for shortfall in self.outputs(buffer).filter(|shortfall| shortfall.missing.bytes.overlaps(bytes)) {
            let lacking = bytes.without(&shortfall.done).len();
            shortfall.used.get_or_insert(Use::Copied { stack: Arc::clone(stack), bytes: bytes.len(), lacking });
            takes_missing = true;
        }
        takes_missing
    }

    /// The finding that accounts for what is missing from a buffer, if a launch left out what has been used.
    pub fn explanation(&self, buffer: BufferId) -> Option<FindingId> {
        let explains = |each: &&Shortfall| {
            each.missing.buffer == buffer && each.used.is_some() && each.severity() != Severity::Note
        };
        self.open.iter().find(explains).map(|shortfall| shortfall.id)
    }

    /// The buffer that a suspected launch left part of, and whether the kernel's guard wanted more of it.
    pub fn subject(&self, id: FindingId) -> Option<(BufferId, bool)> {
        let own = self.open.iter().filter(|each| each.id == id).min_by_key(|each| each.missing.side)?;
        Some((own.missing.buffer, own.missing.guarded))
    }

    /// Something unseen may have done what is missing.
    pub fn lose_track(&mut self, buffer: BufferId) {
        self.open.retain(|shortfall| shortfall.missing.buffer != buffer || shortfall.used.is_some());
    }

    /// The last look at some buffers: the host may have done the rest itself.
    pub fn leaving(&mut self, leaving: &[BufferId], buffers: &Buffers, lab: &mut dyn Laboratory) {
        for shortfall in self.open.iter_mut().filter(|each| each.was_unset && each.used.is_none()) {
            let buffer = &buffers[shortfall.missing.buffer];
            if leaving.contains(&buffer.id) {
                shortfall.was_unset = !filled_by_host(buffer, &shortfall.missing.bytes, Moment::Now, lab);
            }
        }
    }

    pub fn free(&mut self, buffer: BufferId) {
        [Side::Output, Side::Input].into_iter().for_each(|side| drop(self.parts.remove(&(buffer, side))));
    }

    /// Whether a launch may be reported for what it left out of a buffer that has been freed.
    pub fn may_report(&self, buffer: &Buffer) -> bool {
        self.open.iter().any(|each| each.missing.buffer == buffer.id && each.matters(buffer, true))
    }

    pub fn forget(&mut self, buffer: BufferId) {
        self.free(buffer);
        self.open.retain(|each| each.missing.buffer != buffer);
    }

    fn outputs(&mut self, buffer: BufferId) -> impl Iterator<Item = &mut Shortfall> {
        self.open.iter_mut().filter(move |each| (each.missing.buffer, each.missing.side) == (buffer, Side::Output))
    }

    fn forget_parts(&mut self, buffer: BufferId, side: Side, bytes: &ByteSet) {
        self.parts.get_mut(&(buffer, side)).into_iter().flatten().for_each(|(_, part)| part.subtract(bytes));
    }

    /// Reports each launch once. Unless the program `has_finished`, a later launch could still have come.
    pub fn conclude(&self, has_finished: bool, buffers: &Buffers, layouts: &Layouts, log: &mut FindingLog) {
        let matters = |each: &&Shortfall| each.matters(&buffers[each.missing.buffer], has_finished);
        let mut due: Vec<_> = self.open.iter().filter(matters).collect();
        due.sort_by_key(|each| (each.id, each.severity(), each.missing.side));
        due.dedup_by_key(|each| each.id);
        due.into_iter().for_each(|each| log.confirm_as(each.id, each.finding(&buffers[each.missing.buffer], layouts)));
    }
}

impl Shortfall {
    fn matters(&self, buffer: &Buffer, has_finished: bool) -> bool {
        let is_seen = self.missing.side == Side::Input || buffer.memory.is_host_visible();
        self.used.is_some() || is_seen && has_finished
    }

    /// Whether launches that grow leave out only elements that have their right values already.
    fn is_ahead_of_front(&self) -> bool {
        self.is_growing && self.missing.changes_nothing && !self.was_unset
    }

    /// Without a guard, a launch may be meant for the first part only. It hardly is if the host then
    /// takes what nothing wrote, or if some of its threads repeat others' work.
    /// Launches that go through an input and stop with more than one part to go may have found what they sought.
    fn severity(&self) -> Severity {
        let stops_early = || {
            let done = self.done.len();
            self.done.covers(0..done) && (self.share + 1..self.size.saturating_sub(self.share)).contains(&done)
        };
        match self.missing {
            Reached { side: Side::Input, .. } if stops_early() => Severity::Note,
            _ if self.is_ahead_of_front() || self.missing.design.is_some() => Severity::Note,
            Reached { guarded: true, side: Side::Output, .. } => Severity::Error,
            Reached { guarded: true, .. } => Severity::Warning,
            _ if self.was_unset || !coverage::unused_axes(&self.launch).is_empty() => Severity::Warning,
            _ => Severity::Note,
        }
    }

    fn finding(&self, buffer: &Buffer, layouts: &Layouts) -> Finding {
        let Self { launch, element, missing, .. } = self;
        let (kernel, name, unit) = (format!("`{}`", launch.kernel.name), name(buffer), unit(*element));
        let (done, all) = (self.done.len() / element, buffer.payload() / element);
        let (mode, verb) = match missing.side {
            Side::Output => (Mode::UnwrittenOutput, "write"),
            Side::Input => (Mode::UnreadInput, "read"),
        };
        let (lacking, among) = match self.used {
            Some(Use::Copied { bytes, lacking, .. }) => (lacking.div_ceil(*element), bytes / element),
            _ => (all.saturating_sub(done), all),
        };
        let part = format!("{lacking} of the {}", amount(among, unit));
        let message = match (&self.used, self.was_unset) {
            (Some(Use::Copied { .. }), true) => {
                format!("{part} copied back from {name} {} never written", if lacking == 1 { "was" } else { "were" })
            }
            (Some(Use::Copied { .. }), false) => format!("{kernel} never writes {part} copied back from {name}"),
            _ => format!("{kernel} never {verb}s {part} of {name}"),
        };

        let finding = Finding::error(mode, message)
            .about(bare_name(buffer))
            .rated(self.severity())
            .times(lacking)
            .launched(launch);
        let finding = finding.line(self.line.first(), format!("{kernel} {verb}s {done} of {}", amount(all, unit)));
        let finding = match &self.used {
            Some(Use::Copied { stack, .. }) => finding.at(stack, "copied back here"),
            Some(Use::ReadBy(reader, stack)) => finding.at(stack, format!("`{reader}` reads them")),
            None => finding,
        };
        let first = layouts.element_name(buffer, missing.bytes.first().unwrap_or(0), *element);
        let experiment = match missing.guarded {
            true => format!("tried with {}, the kernel's own guard lets it {verb} {first}", missing.growth),
            false => format!(
                "tried with {}, the kernel goes on to {verb} {first}; it has no guard to say where the data end",
                missing.growth
            ),
        };
        let effect = match (missing.side, self.was_unset) {
            (Side::Input, _) => "the result leaves those elements out, and nothing raises an error",
            (_, true) => "fresh device memory usually reads as zero, and nothing raises an error",
            _ if self.is_ahead_of_front() => {
                "it would only store what is there already, so this did no harm in this run"
            }
            (_, false) => "the rest keep the values that they had before the launch, and nothing raises an error",
        };
        if let Some(design) = missing.design {
            let why = match design {
                Design::Region => {
                    "the guard also admits blocks before the first, so the launch may be meant for one region"
                }
                Design::Windows => {
                    "the blocks read windows that overlap, and the output has no room for another result"
                }
            };
            let fix = format!("nothing, if that is meant; otherwise launch {}", missing.growth);
            return finding.allocated(buffer).note(experiment).note(why).fix(fix);
        }
        if self.is_chunked {
            let finding = finding.allocated(buffer).note(experiment).note(effect);
            let fix = "the work is split among several launches: make sure that there is one for every part, the last included";
            return finding.caused_by(Cause::PartNotLaunched).fix(fix);
        }
        let (notes, fix, cause) =
            coverage::explain(launch, missing.growth, missing.guarded, missing.is_one_short, done, all);
        finding.allocated(buffer).notes(notes).note(experiment).note(effect).caused_by(cause).fix(fix)
    }
}
