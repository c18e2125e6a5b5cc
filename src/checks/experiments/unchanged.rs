//! Does a race change anything? Run the launch again, and see which of its stores alter what memory holds.
//!
//! A store of the value that is already there disturbs no reader. If all the stores that meet another thread's access
//! are such, as in Floyd–Warshall, every order of the threads gives the same result. That depends on the data, so each
//! launch that races is tried. And it shows nothing if those places just happen to be at rest, as on a uniform input. So
//! the racing lines must change some of them at another time.

use rustc_hash::{FxHashMap, FxHashSet};

use super::harmless::{self, as_note, rerun};
use super::sandbox::{Sandbox, ThreadAccess, accesses};
use crate::checks::kernel::{BadAccess, LaunchChecker, MemoryObject};
use crate::checks::log::{FindingId, FindingLog};
use crate::checks::words::Thread;
use crate::evidence::{Action, Address, Buffers, Kernel, Laboratory, Moment, Replay, Space, Step};

/// The work that the experiments on one race may take, in instructions of a warp. Then their answer stands.
const BUDGET: u64 = 1 << 22;

/// A race in which no launch so far has changed a contested byte.
struct Suspect {
    id: FindingId,
    kernel: Address,
    budget: u64,
    /// The bytes that have been contested, and those that its lines have changed while they were not.
    contested: FxHashSet<Byte>,
    changed: FxHashSet<Byte>,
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
            let Some(replay) = rerun(launch, &mut sandbox) else { return false };
            race.budget = race.budget.saturating_sub(harmless::BUDGET - sandbox.budget);
            let writes = Writes::of(&replay, &launch.kernel, &racing, &sandbox);
            race.changed.extend(&writes.changed_by_race);
            accesses(&replay, &launch.kernel).all(|access| {
                writes.racing_with(&access).all(|(byte, write)| {
                    race.contested.insert(byte);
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

/// An address, and for shared memory its block.
type Byte = (u64, Option<u64>);

fn bytes(access: &ThreadAccess) -> impl Iterator<Item = Byte> {
    let block = (access.space == Space::Shared).then_some(access.trace.block);
    access.addresses.clone().map(move |address| (address, block))
}

/// One thread's write of a byte.
struct Write {
    thread: Thread,
    /// How many barriers came before it.
    phase: u32,
    changes: bool,
}

/// The writes to the objects of a race.
#[derive(Default)]
struct Writes {
    by_byte: FxHashMap<Byte, Vec<Write>>,
    /// The bytes in which a line of the race replaced one known value by another.
    changed_by_race: Vec<Byte>,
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
        let (mut all, mut memory) = (Self::default(), FxHashMap::default());
        for access in accesses(replay, kernel) {
            let site = kernel.site(access.record.site);
            let values = match (&site.action, access.record.step) {
                (Action::Load { .. }, _) => continue,
                _ if !is_raced(&access) => continue,
                (Action::Store { .. }, Step::Access { values, .. }) => values,
                _ => None,
            };
            for (byte, offset) in bytes(&access).zip(0..) {
                let new = values.map(|values| access.trace.value(values, access.lane, offset) as u8);
                let initial = || sandbox.byte(byte.0).filter(|_| access.space == Space::Global);
                let known = memory.insert(byte, new).unwrap_or_else(initial).zip(new);
                let changes = known.is_none_or(|(old, new)| old != new);
                all.by_byte.entry(byte).or_default().push(Write {
                    thread: access.thread(),
                    phase: access.record.phase,
                    changes,
                });
                all.changed_by_race
                    .extend((changes && known.is_some() && lines.contains(&site.stack.first())).then_some(byte));
            }
        }
        all.by_byte.values_mut().for_each(|writes| writes.sort_by_key(|write| !write.changes));
        all
    }

    /// For each byte of an access, a write of it by another thread with no barrier between them. One that changes it
    /// comes first.
    fn racing_with(&self, access: &ThreadAccess) -> impl Iterator<Item = (Byte, &Write)> {
        let (thread, phase) = (access.thread(), access.record.phase);
        let races = move |write: &&Write| {
            write.thread != thread && (write.thread.block != thread.block || write.phase == phase)
        };
        let first = move |byte| Some((byte, self.by_byte.get(&byte)?.iter().find(races)?));
        bytes(access).filter(|_| access.space != Space::Local).filter_map(first)
    }
}
