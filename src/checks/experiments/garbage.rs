//! `uninitialized-read`: an error when unwritten bytes affect a result, and a note when what they
//! affect is thrown away. Garbage that affects nothing is not reported.
//!
//! The bytes that an experiment shows to depend on garbage are *tainted*. They count as unwritten, so
//! a kernel that reads them is tried in its turn, and the first read is reported when any reach the host.

use std::collections::BTreeMap;

use rustc_hash::{FxHashMap, FxHashSet};

use super::garbage_words::{reaches_host, unset_or_cleared, unset_variable};
use super::refill::{self, Effect, Source};
use super::sandbox::{Sandbox, spread};
use crate::checks::host::{Contents, filled_by_host};
use crate::checks::kernel::{MemoryObject, Targets, UnsetHeapRead, UnsetRead};
use crate::checks::log::{FindingId, FindingLog};
use crate::evidence::{
    Action, Address, Buffer, BufferId, Buffers, ByteSet, Footprint, Footprints, Laboratory, Memory, Moment, Origin,
    Shape, Site, Stack,
};
use crate::findings::{Finding, Severity};

/// The work that the experiments on one kernel may take, in instructions of a warp.
const BUDGET: u64 = 1 << 24;
/// The experiments on one kernel and shape. After them, earlier answers are used.
const MOST_TRIES: usize = 8;
/// The host's accesses to tainted bytes are watched if those lie in no more runs than this.
const MOST_WATCHED: usize = 256;

/// An experiment that has been run. Later launches may be given other buffers in the same places.
struct Tried {
    source: Source,
    given: Vec<BufferId>,
    /// For a buffer, the unwritten bytes that were read; otherwise how many reads there were.
    read: ByteSet,
    count: u64,
    effect: Option<Effect>,
}

/// A read of garbage whose effect has not reached the host.
struct Suspect {
    id: FindingId,
    /// How grave it is if that happens.
    severity: Severity,
    /// Whether an experiment showed the effect.
    is_shown: bool,
    /// Whether a library made the read, so that its results are known to follow from it.
    is_operand: bool,
    /// Whether all that follows from it is tainted, and not just what a sample of the blocks made of it.
    is_whole: bool,
    is_reported: bool,
}

/// Bytes that a launch wrote, and that still have no real value.
pub(in crate::checks) struct Spread {
    pub buffer: BufferId,
    pub bytes: ByteSet,
    /// The read that is to blame if they reach the host. With none, they are as if never written.
    pub cause: Option<FindingId>,
}

/// A launch that has ended, before its writes are noted.
#[derive(Clone, Copy)]
pub(in crate::checks) struct Reader<'a> {
    pub targets: &'a Targets,
    pub footprints: &'a Footprints,
    pub contents: &'a Contents,
    pub buffers: &'a Buffers,
    /// Whether it died, so that its memory is gone.
    pub has_died: bool,
    /// The objects that its threads strayed from, each with the finding that accounts for garbage read there.
    pub overrun: &'a [(MemoryObject, FindingId)],
}

#[derive(Default)]
pub(in crate::checks) struct Garbage {
    suspects: Vec<Suspect>,
    tainted: FxHashMap<BufferId, BTreeMap<FindingId, ByteSet>>,
    tried: FxHashMap<(Address, Shape), Vec<Tried>>,
    budgets: FxHashMap<Address, u64>,
    /// The kernels that have been tried on the gaps of a managed or pinned buffer.
    gap_readers: FxHashMap<BufferId, FxHashSet<Address>>,
    /// Whether the host's accesses to managed and pinned memory can be watched.
    pub sees_host: bool,
}

impl Garbage {
    /// Finds out what a launch's reads of unwritten memory and variables led to.
    pub fn examine(
        &mut self,
        reader: Reader,
        reads: Vec<UnsetRead>,
        in_heap: Option<UnsetHeapRead>,
        lab: &mut dyn Laboratory,
        log: &mut FindingLog,
    ) -> Vec<Spread> {
        let (launch, mut spread) = (&reader.targets.launch, Vec::new());
        for UnsetRead { finding, object, blocks } in reads {
            let source = match object {
                MemoryObject::Buffer(id) => Source::Buffer(id),
                MemoryObject::Shared(index) => Source::Shared(reader.targets.shared[index].symbol.clone()),
                MemoryObject::Local | MemoryObject::Nothing => continue,
            };
            if let Some(id) = object.buffer().filter(|&id| reader.buffers[id].memory.is_host_visible()) {
                self.gap_readers.entry(id).or_default().insert(launch.function);
            }
            let effect = self.effect(reader, &source, &blocks, finding.count, lab);
            spread.extend(self.follow(reader, &source, finding, effect, log));
        }

        if let Some(read) = in_heap.filter(|_| !launch.kernel.library) {
            let finding = unset_variable(launch, &Source::Heap, &launch.kernel.site(read.site).stack);
            // An experiment starts with an empty heap.
            let effect = (!read.uses_older_blocks).then(|| self.effect(reader, &Source::Heap, &[read.block], 0, lab));
            match effect.flatten() {
                None if read.is_older_and_blank => _ = log.file(finding.rated(Severity::Warning)),
                effect => spread.extend(self.follow(reader, &Source::Heap, finding, effect, log)),
            }
        }

        // No trace shows reads of a thread's own variables, so the code raises the suspicion.
        let is_local_load =
            |site: &Site| matches!((&site.action, &site.origin), (Action::Load { .. }, Some(Origin::Local { .. })));
        let kernel = &launch.kernel;
        let is_explained = |object| reader.overrun.iter().any(|overrun| overrun.0 == object);
        let private = [
            (Source::Registers, kernel.reads_unset.is_some()),
            (Source::Local, !is_explained(MemoryObject::Local) && kernel.sites.iter().any(is_local_load)),
        ];
        for (source, _) in private.into_iter().filter(|&(_, suspected)| suspected && !kernel.library) {
            let mut ends = vec![0, launch.shape.grid.count() - 1];
            ends.dedup();
            let Some(effect) = self.effect(reader, &source, &ends, 0, lab) else { continue };
            let stack = effect.load.map(|site| &kernel.site(site).stack).or(kernel.reads_unset.as_ref());
            let finding = unset_variable(launch, &source, &stack.cloned().unwrap_or_default());
            spread.extend(self.follow(reader, &source, finding, Some(effect), log));
        }
        spread
    }

    /// Looks at what a launch read in managed or pinned memory that nothing was seen to write. The host may have stored
    /// the zeros that are there, so if they matter it is only a note.
    pub fn examine_zeros(&mut self, reader: Reader, id: BufferId, lab: &mut dyn Laboratory) -> Option<Finding> {
        let (launch, buffer, read) =
            (&reader.targets.launch, &reader.buffers[id], &reader.footprints.get(&id)?.consumed);
        let left = reader.contents.left_to_host(id).filter(|left| left.overlaps(read))?;
        self.gap_readers.entry(id).or_default().insert(launch.function).then_some(())?;
        let bytes = &left.intersection(read);
        (!filled_by_host(buffer, bytes, Moment::BeforeLaunch, lab)).then_some(())?;
        let budget = self.budgets.entry(launch.function).or_insert(BUDGET);
        let (defined, blocks) = (ByteSet::from(0..buffer.size).without(bytes), spread(launch, refill::MOST_BLOCKS));
        let effect = Sandbox::new(lab, reader.buffers, Moment::BeforeLaunch)
            .spend(budget, |sandbox| refill::effect(launch, (&Source::Buffer(id), &defined), &blocks, sandbox));
        let is_harmless = |effect: Effect| {
            effect.read.overlaps(bytes) && effect.harm.is_none() && effect.computed.values().all(ByteSet::is_empty)
        };
        (!effect.is_some_and(is_harmless)).then(|| unset_or_cleared(reader.targets, buffer))
    }

    /// The answer of an experiment: a new one, or that of an earlier launch which read no more garbage.
    fn effect(
        &mut self,
        reader: Reader,
        source: &Source,
        blocks: &[u64],
        count: u64,
        lab: &mut dyn Laboratory,
    ) -> Option<Effect> {
        let (launch, nothing) = (&reader.targets.launch, ByteSet::default());
        (!reader.has_died).then_some(())?;
        let given: Vec<_> = launch.given(reader.buffers).map(|buffer| buffer.id).collect();
        let (defined, read, count) = match *source {
            Source::Buffer(id) => {
                let defined = reader.contents.defined(&reader.buffers[id])?;
                (defined, reader.footprints.get(&id)?.consumed.without(defined), 0)
            }
            _ => (&nothing, ByteSet::default(), count),
        };
        let now = |tried: &Tried, id: BufferId| {
            tried.given.iter().position(|&then| then == id).and_then(|place| given.get(place)).copied().unwrap_or(id)
        };
        let applies = |tried: &&Tried| {
            let source_now = if let Source::Buffer(id) = tried.source {
                Source::Buffer(now(tried, id))
            } else {
                tried.source.clone()
            };
            source_now == *source && tried.read.is_subset(&read)
        };
        let is_exact = |tried: &&Tried| tried.count == count && read.is_subset(&tried.read);

        let tried = self.tried.entry((launch.function, launch.shape)).or_default();
        let budget = self.budgets.entry(launch.function).or_insert(BUDGET);
        let can_try = *budget > 0 && tried.len() < MOST_TRIES;
        if let Some(earlier) = tried.iter().rev().filter(applies).find(|tried| !can_try || is_exact(tried)) {
            let mut effect = earlier.effect.clone()?;
            for sets in [&mut effect.computed, &mut effect.copied, &mut effect.carried] {
                let moved = std::mem::take(sets).into_iter().filter_map(|(id, bytes)| {
                    let id = now(earlier, id);
                    Some((id, bytes.intersection(&reader.footprints.get(&id)?.changed())))
                });
                *sets = moved.collect();
            }
            return Some(effect);
        }
        can_try.then_some(())?;
        // A GPU keeps no earlier copy for a kernel that calls `malloc`, and none is needed if its input is unchanged.
        let keeps_input =
            reader.footprints.values().all(|each| each.updated.is_empty() && !each.read.overlaps(&each.written));
        let moment = if keeps_input { Moment::Now } else { Moment::BeforeLaunch };
        let effect = Sandbox::new(lab, reader.buffers, moment)
            .spend(budget, |sandbox| refill::effect(launch, (source, defined), blocks, sandbox));
        tried.push(Tried { source: source.clone(), given, read, count, effect: effect.clone() });
        effect
    }

    /// Decides who is to blame for what a read changed, and returns those bytes.
    fn follow(
        &mut self,
        reader: Reader,
        source: &Source,
        finding: Finding,
        effect: Option<Effect>,
        log: &mut FindingLog,
    ) -> Vec<Spread> {
        let buffer = if let Source::Buffer(id) = *source { Some(&reader.buffers[id]) } else { None };
        let inherited =
            buffer.and_then(|buffer| self.causes(buffer.id, &reader.footprints.get(&buffer.id)?.consumed).next());
        let state = buffer.and_then(|buffer| reader.contents.state(buffer.id));
        let is_shown = effect.is_some();
        let is_whole = buffer.zip(effect.as_ref()).is_some_and(|(buffer, effect)| {
            let read = reader.footprints.get(&buffer.id).zip(reader.contents.defined(buffer));
            read.is_some_and(|(footprint, defined)| footprint.consumed.without(defined).is_subset(&effect.read))
        });
        let mut effect = effect.unwrap_or_else(|| {
            // With no experiment, only an input that nothing wrote at all is taken to spoil every result.
            let is_blank = buffer.and_then(|buffer| reader.contents.defined(buffer)).is_some_and(ByteSet::is_empty);
            let outputs = reader.footprints.iter().filter(|_| is_blank).map(|(&id, each)| (id, each.changed()));
            Effect {
                computed: outputs.collect(),
                harm: (is_blank && reader.has_died).then_some("may be why it died"),
                ..Effect::default()
            }
        });

        // Copying the gaps that a kernel chose to leave, or those of a struct, only leaves gaps elsewhere.
        if inherited.is_none() && state.is_some_and(|state| state.output.is_some()) {
            std::mem::take(&mut effect.copied)
                .into_iter()
                .for_each(|(id, bytes)| effect.carried.entry(id).or_default().add(&bytes));
        }
        let mut tainted: Vec<_> = effect.computed.into_iter().chain(effect.copied).collect();
        let mut gaps: Vec<_> = effect.carried.into_iter().collect();
        if inherited.is_some() {
            tainted.append(&mut gaps);
        }
        tainted.retain(|(_, bytes)| !bytes.is_empty());

        let mut cause = inherited;
        if cause.is_none() && (!is_shown || !tainted.is_empty() || effect.harm.is_some()) {
            let severity = match buffer {
                // It starts as zero, which may be meant. Not so if its upload counted elements for bytes.
                Some(buffer @ Buffer { memory: Memory::Variable, .. }) => {
                    let element = reader.targets.widths(MemoryObject::Buffer(buffer.id)).element();
                    let read = reader.footprints.get(&buffer.id).map_or(0, |footprint| footprint.read.len());
                    let is_short = |uploaded: u64| element > 1 && [buffer.size, read].contains(&(uploaded * element));
                    if state.is_some_and(|state| is_short(state.uploaded.len())) {
                        Severity::Warning
                    } else {
                        Severity::Note
                    }
                }
                _ if is_shown => Severity::Error,
                _ => Severity::Warning,
            };
            let id = log.suspect(finding);
            cause = Some(self.add(Suspect { id, severity, is_shown, is_operand: false, is_whole, is_reported: false }));
        }
        self.suspects.iter_mut().filter(|each| Some(each.id) == cause).for_each(|each| each.is_whole &= is_whole);
        if let (Some(id), Some(harm)) = (cause, effect.harm)
            && let Some(finding) = self.confirm(id, log)
        {
            let note =
                if is_shown { format!("tried with other garbage there, it {harm}") } else { format!("that {harm}") };
            finding.notes.push(note);
        }
        let spread = |cause| move |(buffer, bytes)| Spread { buffer, bytes, cause };
        tainted.into_iter().map(spread(cause)).chain(gaps.into_iter().map(spread(None))).collect()
    }

    /// A library has read garbage. `severity` is how grave it is if its results reach the host.
    pub fn suspect_operand(&mut self, finding: Finding, severity: Severity, log: &mut FindingLog) -> FindingId {
        let id = log.suspect(finding);
        self.add(Suspect { id, severity, is_shown: false, is_operand: true, is_whole: false, is_reported: false })
    }

    fn add(&mut self, suspect: Suspect) -> FindingId {
        let id = suspect.id;
        self.suspects.extend(self.suspects.iter().all(|known| known.id != id).then_some(suspect));
        id
    }

    /// The reads that are to blame for any of these bytes.
    pub fn causes<'a>(&'a self, buffer: BufferId, bytes: &'a ByteSet) -> impl Iterator<Item = FindingId> + 'a {
        self.tainted
            .get(&buffer)
            .into_iter()
            .flatten()
            .filter(|(_, tainted)| tainted.overlaps(bytes))
            .map(|(&id, _)| id)
    }

    pub fn tainted(&self, buffer: BufferId) -> impl Iterator<Item = (FindingId, &ByteSet)> {
        self.tainted.get(&buffer).into_iter().flatten().map(|(&id, bytes)| (id, bytes))
    }

    /// The buffers that have held tainted bytes.
    pub fn holders(&self) -> impl Iterator<Item = BufferId> {
        self.tainted.keys().copied()
    }

    /// The tainted bytes of a managed or pinned buffer that count as a result only if the host is seen to read them.
    pub fn watched(&self, buffer: BufferId) -> impl Iterator<Item = (FindingId, &ByteSet)> {
        self.tainted(buffer).filter(|&(id, bytes)| {
            let is_open = |each: &Suspect| each.id == id && each.is_whole && !each.is_reported;
            self.sees_host && self.suspects.iter().any(is_open) && bytes.runs().nth(MOST_WATCHED).is_none()
        })
    }

    pub fn taint(&mut self, buffer: BufferId, bytes: &ByteSet, cause: FindingId) {
        self.tainted.entry(buffer).or_default().entry(cause).or_default().add(bytes);
    }

    /// Something writes `bytes`.
    pub fn overwrite(&mut self, buffer: BufferId, bytes: &ByteSet) {
        if let Some(tainted) = self.tainted.get_mut(&buffer) {
            tainted.values_mut().for_each(|each| each.subtract(bytes));
            tainted.retain(|_, each| !each.is_empty());
        }
    }

    pub fn forget(&mut self, buffer: BufferId) {
        self.tainted.remove(&buffer);
        self.gap_readers.remove(&buffer);
    }

    /// A launch has written over some bytes. Those that it built on are tainted anew by [`Self::examine`].
    pub fn overwrite_by_launch(&mut self, buffer: BufferId, footprint: &Footprint) {
        if self.tainted.contains_key(&buffer) {
            self.overwrite(buffer, &footprint.changed());
        }
    }

    /// The host takes `bytes` at a line, which gets the `label`. Returns a read that is to blame for some of them.
    pub fn deliver(
        &mut self,
        buffer: &Buffer,
        bytes: &ByteSet,
        (stack, label): (&Stack, &str),
        log: &mut FindingLog,
    ) -> Option<FindingId> {
        let causes: Vec<_> = self.causes(buffer.id, bytes).collect();
        for &id in &causes {
            let is_shown = self.suspects.iter().any(|suspect| suspect.id == id && suspect.is_shown);
            if let Some(finding) = self.confirm(id, log) {
                *finding = reaches_host(finding.clone(), buffer, is_shown).line(stack.first(), label);
            }
        }
        causes.first().copied()
    }

    /// Reports a suspect, and returns its finding unless it had been reported already.
    pub fn confirm<'l>(&mut self, id: FindingId, log: &'l mut FindingLog) -> Option<&'l mut Finding> {
        let suspect = self.suspects.iter_mut().find(|suspect| suspect.id == id)?;
        suspect.is_reported = true;
        (!log.is_confirmed(id)).then(|| log.confirm(id, suspect.severity))
    }

    /// Reports the rest. `is_wanted` says whether the program meant to use what a buffer now holds.
    pub fn conclude(&self, is_wanted: impl Fn(&Buffer) -> bool, buffers: &Buffers, log: &mut FindingLog) {
        for suspect in &self.suspects {
            if log.is_confirmed(suspect.id) {
                continue;
            }
            let holders = self.tainted.iter().filter(|(_, tainted)| tainted.contains_key(&suspect.id));
            let may_be_read = |buffer: &Buffer| {
                buffer.memory.is_host_visible() && self.watched(buffer.id).all(|(id, _)| id != suspect.id)
            };
            let wanted = holders.map(|(&id, _)| &buffers[id]).filter(|buffer| is_wanted(buffer) || may_be_read(buffer));
            let wanted = wanted.min_by_key(|buffer| buffer.id);
            let finding = log.confirm(suspect.id, if wanted.is_some() { suspect.severity } else { Severity::Note });
            *finding = match (wanted, suspect.is_shown || suspect.is_operand) {
                (Some(buffer), _) => reaches_host(finding.clone(), buffer, suspect.is_shown),
                (None, true) => finding
                    .clone()
                    .note("what is worked out from it never reaches the host, so it did no harm in this run"),
                (None, false) => finding
                    .clone()
                    .note("the launch could not be tried with other garbage, so it is not known whether this matters"),
            };
        }
    }
}
