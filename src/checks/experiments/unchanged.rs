//! Does a race change anything? Run the launch again, and see which of its stores alter what memory holds.
//!
//! A store of the value that is already there disturbs no reader. If all the stores that meet another thread's access
//! are such, as in Floyd–Warshall, every order of the threads gives the same result. That depends on the data, so each
//! launch that races is tried. And it shows nothing if those places just happen to be at rest, as on a uniform input. So
//! the racing lines must change some of them at another time.

use rustc_hash::{FxHashMap, FxHashSet};

use super::harmless::{self, as_note, rerun_or_sample};
use super::sandbox::{Sandbox, ThreadAccess, accesses};
use crate::checks::kernel::{BadAccess, LaunchChecker, MemoryObject};
use crate::checks::log::{FindingId, FindingLog};
use crate::checks::words::Thread;
use crate::evidence::{Action, Address, Buffers, Kernel, Laboratory, Moment, Replay, Space, Step};

/// The work that the experiments on one race may take, in instructions of a warp. Then their answer stands.
const BUDGET: u64 = 1 << 22;
/// The blocks that are tried of a launch that is too large to run whole.
const SOME_BLOCKS: u64 = 64;

/// A race in which no launch so far has changed a contested unit.
struct Suspect {
    id: FindingId,
    kernel: Address,
    budget: u64,
    /// The units that have been contested, and those that its lines have changed while they were not.
    contested: FxHashSet<Unit>,
    changed: FxHashSet<Unit>,
}

#[derive(Default)]
pub(super) struct UnchangedStores {
    races: Vec<Suspect>,
}

impl UnchangedStores {
    pub fn is_trying(&self, kernel: Address) -> bool {
        self.races.iter().any(|race| race.kernel == kernel && race.budget > 0)
    }

    pub fn add(&mut self, id: FindingId, kernel: Address) {
        self.races.push(Suspect {
            id,
            kernel,
            budget: BUDGET,
            contested: FxHashSet::default(),
            changed: FxHashSet::default(),
        });
    }

    /// Tries the races that a launch has shown. There is no `lab` if the memory that it started with is gone.
    pub fn examine(
        &mut self,
        checker: &LaunchChecker,
        (buffers, mut lab): (&Buffers, Option<&mut dyn Laboratory>),
        log: &mut FindingLog,
    ) {
        let launch = &checker.targets.launch;
        self.races.retain_mut(|race| {
            let racing = checker.accesses_behind(log.finding(race.id));
            if racing.is_empty() || race.budget == 0 {
                return true;
            }
            let Some(lab) = lab.as_deref_mut() else { return false };
            let mut sandbox = Sandbox::new(lab, buffers, Moment::BeforeLaunch);
            let Some(replay) = rerun_or_sample(launch, SOME_BLOCKS, &mut sandbox) else { return false };
            race.budget = race.budget.saturating_sub(harmless::BUDGET - sandbox.budget);
            let writes = Writes::of(&replay, &launch.kernel, &racing, &sandbox);
            race.changed.extend(&writes.changed_by_race);
            accesses(&replay, &launch.kernel).all(|access| {
                writes.racing_with(&access).all(|(unit, write)| {
                    race.contested.insert(unit);
                    !write.changes
                })
            })
        });
    }

    pub fn conclude(&self, log: &mut FindingLog) {
        for race in self.races.iter().filter(|race| !race.contested.is_disjoint(&race.changed)) {
            let finding = log.finding(race.id);
            if finding.consequences.is_empty() {
                as_note(
                    finding,
                    "threads store an unchanged value where others read it".into(),
                    "on this input every such store leaves memory as it was, so no order of the threads changes the result",
                    "store only when the value differs, as in `if (shorter < d[i]) d[i] = shorter;`",
                );
            }
        }
    }
}

/// A piece of memory as large as the kernel's smallest access: its address, and for shared memory its block.
type Unit = (u64, Option<u64>);

/// One thread's write of a unit.
struct Write {
    thread: Thread,
    /// How many barriers came before it.
    phase: u32,
    changes: bool,
}

/// The writes to the objects of a race.
struct Writes {
    unit_size: u8,
    /// With the unit's latest value, if that is known.
    by_unit: FxHashMap<Unit, (Option<u64>, Vec<Write>)>,
    /// The units in which a line of the race replaced one known value by another.
    changed_by_race: Vec<Unit>,
}

impl Writes {
    fn of(replay: &Replay, kernel: &Kernel, racing: &[BadAccess], sandbox: &Sandbox) -> Self {
        let is_raced = |access: &ThreadAccess| {
            racing.iter().any(|race| match race.object {
                MemoryObject::Buffer(id) => {
                    access.space == Space::Global && access.offsets(&sandbox.buffers[id]).is_some()
                }
                _ => access.space == Space::Shared,
            })
        };
        let sites = racing.iter().flat_map(|race| race.other.map(|other| other.0).into_iter().chain([race.site]));
        let lines: Vec<_> = sites.map(|site| kernel.site(site).stack.first()).collect();
        let unit_size = kernel.sites.iter().map(|site| site.size).filter(|&size| size > 0).fold(8, u8::min);
        let initial = |(start, block): Unit| {
            let mut bytes = (start..start + u64::from(unit_size)).rev().map(|address| sandbox.byte(address));
            bytes.try_fold(0, |high, byte| Some(high << 8 | u64::from(byte?))).filter(|_| block.is_none())
        };
        let mut all = Self { unit_size, by_unit: FxHashMap::default(), changed_by_race: Vec::new() };
        for access in accesses(replay, kernel) {
            let site = kernel.site(access.record.site);
            let values = match (&site.action, access.record.step) {
                (Action::Load { .. }, _) => continue,
                _ if !is_raced(&access) => continue,
                (Action::Store { .. }, Step::Access { values, .. }) => values,
                _ => None,
            };
            for unit in all.units(&access) {
                let stored = |values| access.trace.value(values, access.lane, unit.0 - access.addresses.start);
                let new = values.map(|values| stored(values) & u64::MAX >> (64 - 8 * unit_size));
                let (latest, writes) =
                    all.by_unit.entry(unit).or_insert_with(|| (initial(unit), Vec::with_capacity(1)));
                let known = std::mem::replace(latest, new).zip(new);
                let changes = known.is_none_or(|(old, new)| old != new);
                writes.push(Write { thread: access.thread(), phase: access.record.phase, changes });
                all.changed_by_race
                    .extend((changes && known.is_some() && lines.contains(&site.stack.first())).then_some(unit));
            }
        }
        all.by_unit.values_mut().for_each(|(_, writes)| writes.sort_by_key(|write| !write.changes));
        all
    }

    fn units(&self, access: &ThreadAccess) -> impl Iterator<Item = Unit> + use<> {
        let block = (access.space == Space::Shared).then_some(access.trace.block);
        access.addresses.clone().step_by(self.unit_size.into()).map(move |address| (address, block))
    }

    /// For each unit of an access, a write of it by another thread with no barrier between them. One that changes it
    /// comes first.
    fn racing_with(&self, access: &ThreadAccess) -> impl Iterator<Item = (Unit, &Write)> {
        let (thread, phase) = (access.thread(), access.record.phase);
        let races = move |write: &&Write| {
            write.thread != thread && (write.thread.block != thread.block || write.phase == phase)
        };
        let first = move |unit| Some((unit, self.by_unit.get(&unit)?.1.iter().find(races)?));
        self.units(access).filter(|_| access.space != Space::Local).filter_map(first)
    }
}
