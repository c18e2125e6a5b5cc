//! Was a launch too small? Run the blocks or threads that lie just beyond it, and see what they do.
//!
//! If the kernel's own guard lets them reach new elements, and further out turns them away, then the
//! kernel was meant for more than the launch gave it. If they do nothing, or only repeat the launch's
//! work, leaving those elements out is the kernel's choice.

use std::collections::{BTreeMap, BTreeSet};
use std::ops::Range;

use super::sandbox::{Sandbox, ThreadAccess, accesses};
use crate::checks::coverage::Growth;
use crate::checks::host::Contents;
use crate::checks::words::Thread;
use crate::evidence::{
    Action, Address, Buffer, BufferId, ByteSet, Experiment, Footprints, Kernel, Launch, Origin, Replay, ReplayEnd,
    Space,
};

/// The instructions that one set of added blocks may run.
const MOST_WORK: u64 = 1 << 20;
/// Those after which it is asked whether they are only repeating the launch's work.
const FIRST_LOOK: u64 = 1 << 13;
const WIDEST_NUMBER: u64 = 8;
/// The shared memory that a block can have on any GPU.
const USUAL_SHARED: u64 = 48 << 10;

/// Whether elements are a launch's results or its input.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub(super) enum Side {
    Output,
    Input,
}

/// Bytes that the launch left out, and that added threads reach. They are a sample of all that it left out.
#[derive(Clone)]
pub(super) struct Reached {
    pub buffer: BufferId,
    pub side: Side,
    pub bytes: ByteSet,
    pub growth: Growth,
    /// Whether the kernel has a guard that ends its work. Without one, only the launch says how much is meant.
    pub guarded: bool,
    /// Whether that guard turns away all that lies more than one block further out.
    pub is_one_short: bool,
    /// Whether the added threads only store what the buffer holds already.
    pub changes_nothing: bool,
    pub design: Option<Design>,
}

/// A sign that a guard is only for safety, so that the launch may be as large as was meant.
#[derive(Clone, Copy)]
pub(super) enum Design {
    /// The guard admits a block before the grid too, and several after it.
    Region,
    /// The blocks' inputs overlap, and their results fill the output.
    Windows,
}

/// What some added threads did.
#[derive(Default)]
struct Added {
    /// The bytes that the launch had not touched in that way.
    new: BTreeMap<(Side, BufferId), ByteSet>,
    /// The buffers that they stored inside, and those that they stored outside of.
    stored: BTreeSet<BufferId>,
    overran: BTreeSet<BufferId>,
    /// Those in which they changed a byte that the launch had not written.
    changed: BTreeSet<BufferId>,
    /// Those of which some thread read only what the launch had read.
    reread: BTreeSet<BufferId>,
    has_atomics: bool,
    /// Whether they went past the end of a shared array.
    outgrows_shared: bool,
    /// Whether their guard is on the thread's place in its block, and not on its place in the data.
    is_guard_of_block: bool,
    is_cut_short: bool,
    /// Whether they read outside an object, or what nothing wrote, or did not run to their end.
    lacks_input: bool,
    /// Whether several threads of one block had no room for their results.
    lacks_room: bool,
}

/// A launch that has ended, and what it did.
#[derive(Clone, Copy)]
pub(super) struct Finished<'a> {
    pub launch: &'a Launch,
    pub footprints: &'a Footprints,
    pub contents: &'a Contents,
}

/// What a larger launch would have reached. Empty if nothing, or if that cannot be found out.
pub(super) fn reach(finished: Finished, sandbox: &mut Sandbox) -> Vec<Reached> {
    let kernel = &finished.launch.kernel;
    let blocks = (0..3).filter(|&axis| kernel.block_axes[axis]).map(Growth::Blocks);
    let threads = (0..3).filter(|&axis| kernel.thread_axes[axis]).map(Growth::Threads);
    let mut unguarded = Vec::new();
    for growth in blocks.chain(threads) {
        let reached = finished.grow(growth, sandbox).unwrap_or_default();
        if reached.iter().any(|reached| reached.guarded) {
            return reached;
        } else if unguarded.is_empty() {
            unguarded = reached;
        }
    }
    unguarded
}

/// Whether each of the `blocks` of a replay made equally many accesses to global memory.
fn access_alike(replay: &Replay, kernel: &Kernel, blocks: usize) -> bool {
    let mut counts = vec![0_u64; blocks];
    let global = accesses(replay, kernel).filter(|access| access.space == Space::Global);
    global.for_each(|access| counts[access.trace.block as usize] += 1);
    counts.iter().all(|&count| count == counts[0])
}

impl Finished<'_> {
    /// Goes twice as far out each time, until the added threads stop or stray.
    fn grow(self, growth: Growth, sandbox: &mut Sandbox) -> Option<Vec<Reached>> {
        let mut latest = self.add(growth, 0, FIRST_LOOK, sandbox)?;
        if latest.is_cut_short {
            // Under the usual index, more threads in a block only do the work of the next block.
            let is_next_block = matches!(growth, Growth::Threads(axis) if self.launch.kernel.block_axes[axis]);
            let only_repeats = latest.new.is_empty() && (is_next_block || !latest.stored.is_empty());
            (!only_repeats).then_some(())?;
            latest = self.add_whole(growth, 0, sandbox)?;
        }
        let (nearest, reread) = (latest.new.clone(), latest.reread.clone());
        let Added { has_atomics, outgrows_shared, .. } = latest;
        (!nearest.is_empty()).then_some(())?;
        let (mut all, mut distance) = (Added { is_guard_of_block: true, ..Added::default() }, 0);
        loop {
            all.lacks_input |= latest.lacks_input;
            all.lacks_room |= latest.lacks_room;
            all.outgrows_shared |= latest.outgrows_shared;
            all.is_guard_of_block &= latest.is_guard_of_block;
            all.overran.extend(&latest.overran);
            all.stored.extend(&latest.stored);
            all.changed.extend(&latest.changed);
            let reads_on = latest.new.keys().any(|&(side, _)| side == Side::Input);
            latest.new.iter().for_each(|(&key, bytes)| all.new.entry(key).or_default().add(bytes));
            let is_open =
                |&buffer: &BufferId| all.new.contains_key(&(Side::Output, buffer)) && !all.overran.contains(&buffer);
            if all.lacks_input || all.lacks_room || !(reads_on || latest.stored.iter().any(is_open)) {
                break;
            }
            distance = 2 * distance + 1;
            latest =
                self.add_whole(growth, distance, sandbox).unwrap_or(Added { lacks_input: true, ..Added::default() });
        }

        // Shared arrays are sized by the block, so they would grow with a block that its own guard shows to be too small.
        let stops = !all.lacks_input && !all.lacks_room && (all.is_guard_of_block || !all.outgrows_shared);
        // A single value, such as a flag, sums up the input.
        let reads_on = all.new.keys().any(|&(side, _)| side == Side::Input);
        let is_summary = |buffer| reads_on && sandbox.buffers[buffer].size <= WIDEST_NUMBER;
        let is_result = |buffer| {
            all.new.contains_key(&(Side::Output, buffer)) && !all.overran.contains(&buffer) && !is_summary(buffer)
        };
        // What is read counts where it goes into a total or a block's one result. A thread that keeps
        // nothing may be loading a halo for others, unless the kernel has no shared memory or wants a larger block.
        let input_counts = has_atomics
            || !all.overran.is_empty()
            || all.stored.iter().any(|&buffer| !is_result(buffer))
            || (all.stored.is_empty() && (!self.has_shared() || all.is_guard_of_block));
        let guarded = |(&(side, buffer), bytes): (&(Side, BufferId), &ByteSet)| {
            let counts = if side == Side::Output { is_result(buffer) } else { input_counts };
            (stops && counts).then(|| Reached {
                buffer,
                side,
                bytes: bytes.clone(),
                growth,
                guarded: true,
                is_one_short: distance <= 1,
                changes_nothing: side == Side::Output && !all.changed.contains(&buffer),
                design: (side == Side::Input && !has_atomics && !all.overran.is_empty() && reread.contains(&buffer))
                    .then_some(Design::Windows),
            })
        };
        let mut reached: Vec<_> = all.new.iter().filter_map(guarded).collect();
        if reached.is_empty() && !outgrows_shared {
            return Some(self.continuing(nearest, growth));
        }
        if !reached.is_empty() && distance > 1 && self.admits_earlier_block(growth, &reached, sandbox) {
            reached.iter_mut().for_each(|each| each.design = Some(Design::Region));
        }
        Some(reached)
    }

    /// Whether the blocks just before the grid would also do new work in a buffer that has been `reached`.
    fn admits_earlier_block(self, growth: Growth, reached: &[Reached], sandbox: &mut Sandbox) -> bool {
        let Growth::Blocks(axis) = growth else { return false };
        let blocks = self.layer(Some((axis, u32::MAX)));
        let replay = sandbox.run(&Experiment::of(self.launch, &blocks, FIRST_LOOK), |_, _, _| {});
        replay.map(|replay| self.read(&replay, sandbox)).is_some_and(|added| {
            let is_new =
                |each: &Reached| each.side == Side::Output && added.new.contains_key(&(each.side, each.buffer));
            !added.lacks_input && !added.outgrows_shared && added.overran.is_empty() && reached.iter().any(is_new)
        })
    }

    /// With no guard, added threads always do something. It counts only if they carry on where the launch
    /// stopped, on the way through a buffer from its start, and have input to work on if the launch had.
    fn continuing(self, new: BTreeMap<(Side, BufferId), ByteSet>, growth: Growth) -> Vec<Reached> {
        let has_input = new.keys().any(|&(side, _)| side == Side::Input)
            || self.footprints.values().all(|footprint| footprint.read.is_empty());
        let has_output = new.keys().any(|&(side, _)| side == Side::Output);
        let continues = |&(side, buffer): &(Side, BufferId)| {
            let done =
                self.footprints.get(&buffer).map(|each| if side == Side::Output { &each.written } else { &each.read });
            done.is_some_and(|done| !done.is_empty() && done.covers(0..done.len()))
                && if side == Side::Output { has_input } else { !has_output }
        };
        let reached = |((side, buffer), bytes)| Reached {
            buffer,
            side,
            bytes,
            growth,
            guarded: false,
            is_one_short: false,
            changes_nothing: false,
            design: None,
        };
        new.into_iter().filter(|(key, _)| continues(key)).map(reached).collect()
    }

    fn has_shared(self) -> bool {
        self.launch.kernel.sites.iter().any(|site| site.space == Some(Space::Shared))
    }

    fn add_whole(self, growth: Growth, distance: u32, sandbox: &mut Sandbox) -> Option<Added> {
        self.add(growth, distance, MOST_WORK, sandbox).filter(|added| !added.is_cut_short)
    }

    /// The blocks at the start, middle and end of the grid, or of the layer at some place along an axis.
    fn layer(self, place: Option<(usize, u32)>) -> Vec<[u32; 3]> {
        let grid = self.launch.shape.grid.0;
        let mut blocks = vec![[0; 3], grid.map(|side| side / 2), grid.map(|side| side - 1)];
        if let Some((axis, place)) = place {
            blocks.iter_mut().for_each(|position| position[axis] = place);
        }
        blocks.dedup();
        blocks
    }

    /// Runs a few blocks' worth of threads that lie `distance` blocks beyond the launch.
    fn add(self, growth: Growth, distance: u32, work: u64, sandbox: &mut Sandbox) -> Option<Added> {
        let (grid, block) = (self.launch.shape.grid.0, self.launch.shape.block.0);
        let (mut launch, mut thread_offset) = (self.launch.clone(), [0; 3]);
        // Beyond this, the usual index would overflow an `int`.
        let fitting = |axis: usize, blocks: u32| blocks.checked_mul(block[axis]).filter(|&index| index < 1 << 30);
        let blocks = match growth {
            Growth::Blocks(axis) => {
                fitting(axis, grid[axis].checked_add(distance)?)?;
                self.layer(Some((axis, grid[axis] + distance)))
            }
            Growth::Threads(axis) => {
                thread_offset[axis] = fitting(axis, distance + 1)?;
                if self.has_shared() {
                    let room = USUAL_SHARED.saturating_sub(launch.kernel.static_shared);
                    launch.shape.shared = launch.shape.shared.max(room);
                }
                self.layer(None)
            }
        };
        let experiment = Experiment { thread_offset, ..Experiment::of(&launch, &blocks, work) };
        let replay = sandbox.run(&experiment, |_, _, _| {})?;
        // A guard on a place in the data stops later blocks sooner, which takes several blocks to see.
        let is_guard_of_block = matches!(growth, Growth::Threads(axis) if grid[axis] > 1 || !launch.kernel.block_axes[axis])
            && access_alike(&replay, &launch.kernel, blocks.len());
        Some(Added { is_guard_of_block, ..self.read(&replay, sandbox) })
    }

    fn read(self, replay: &Replay, sandbox: &Sandbox) -> Added {
        let (kernel, buffers) = (&self.launch.kernel, sandbox.buffers);
        let targets: Vec<_> = kernel.sites.iter().map(|site| self.launch.target(site, buffers)).collect();
        let locate = |access: &ThreadAccess| {
            let buffer = targets[access.record.site.0 as usize].or(buffers.at(Address(access.addresses.start)));
            (buffer, buffer.filter(|buffer| buffer.freed.is_none()).and_then(|buffer| access.offsets(buffer)))
        };
        let (lacks_input, is_cut_short) = (replay.end != ReplayEnd::Finished, replay.end == ReplayEnd::GivenUp);
        let mut added = Added { lacks_input, is_cut_short, ..Added::default() };
        let mut defined = BTreeMap::new();
        let mut has_value = |buffer: &Buffer, bytes: Range<u64>| {
            let before = *defined.entry(buffer.id).or_insert_with(|| self.contents.defined(buffer));
            before.is_none_or(|before| before.touches(bytes.clone())) || self.has_changed(buffer, bytes)
        };

        // A thread that strays shows nothing. A block's one result may lack room, as its array is sized by the grid.
        let (mut strayed, mut overrunning) = (BTreeSet::new(), BTreeMap::<u64, Thread>::new());
        for access in accesses(replay, kernel) {
            let site = kernel.site(access.record.site);
            let is_store = matches!(site.action, Action::Store { .. });
            let is_sound = match (access.space, locate(&access)) {
                (Space::Local, _) => true,
                (Space::Shared, _) => {
                    added.outgrows_shared |= !replay.shared.iter().any(|array| {
                        let size = if array.dynamic { self.launch.shape.shared } else { array.size };
                        array.start <= access.addresses.start && access.addresses.end <= array.start + size
                    });
                    true
                }
                (_, (Some(buffer), Some(bytes))) => is_store || has_value(buffer, bytes),
                (_, (Some(buffer), None)) if !matches!(site.action, Action::Load { .. }) => {
                    added.overran.insert(buffer.id);
                    added.lacks_room |=
                        *overrunning.entry(access.trace.block).or_insert(access.thread()) != access.thread();
                    true
                }
                // Tables that only kernels know of are in no buffer.
                (_, (buffer, _)) => buffer.is_none() && matches!(site.origin, Some(Origin::Variable(_))),
            };
            strayed.extend((!is_sound).then(|| access.thread()));
        }
        added.lacks_input |= !strayed.is_empty();

        // Once threads have read what the launch changed, they could be going on from its results.
        let meet = kernel.sites.iter().any(|site| matches!(site.action, Action::Barrier { .. }));
        let (mut influenced, mut only_rereads) = (BTreeSet::new(), BTreeMap::new());
        for access in accesses(replay, kernel).filter(|access| access.space == Space::Global) {
            let (Some(buffer), Some(bytes)) = locate(&access) else { continue };
            let action = &kernel.site(access.record.site).action;
            let group = (access.trace.block, if meet { 0 } else { access.record.warp });
            let footprint = self.footprints.get(&buffer.id);
            let was_changed = self.has_changed(buffer, bytes.clone());
            let new = match action {
                Action::Store { .. } => {
                    added.stored.insert(buffer.id);
                    let differs = |address| replay.byte(address) != sandbox.byte(address);
                    added.changed.extend((!was_changed && access.addresses.clone().any(differs)).then_some(buffer.id));
                    (!was_changed).then_some(Side::Output)
                }
                Action::Atomic { returns, .. } => {
                    added.has_atomics = true;
                    influenced.extend((*returns && was_changed).then_some(group));
                    None
                }
                _ => {
                    influenced.extend(was_changed.then_some(group));
                    let was_read = footprint.is_some_and(|each| each.read.touches(bytes.clone()));
                    *only_rereads.entry((buffer.id, access.thread())).or_insert(true) &= was_read;
                    (!was_read).then_some(Side::Input)
                }
            };
            if let Some(side) = new.filter(|_| !influenced.contains(&group) && !strayed.contains(&access.thread())) {
                added.new.entry((side, buffer.id)).or_default().insert(bytes);
            }
        }
        added.reread = only_rereads.into_iter().filter_map(|((buffer, _), only)| only.then_some(buffer)).collect();
        added
    }

    fn has_changed(self, buffer: &Buffer, bytes: Range<u64>) -> bool {
        let footprint = self.footprints.get(&buffer.id);
        footprint.is_some_and(|each| each.written.touches(bytes.clone()) || each.updated.touches(bytes))
    }
}
