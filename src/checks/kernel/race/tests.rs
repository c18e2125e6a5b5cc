//! The race check against a slow, obvious model of happens-before, on random traces.

use std::collections::{BTreeMap, BTreeSet};
use std::sync::Arc;

use proptest::prelude::*;
use proptest::test_runner::RngSeed;

use crate::checks::{Checker, End};
use crate::evidence::*;
use crate::findings::Mode;

const DATA: u64 = 0x1000;
const FLAGS: u64 = 0x8000;
const SIZES: [u8; 3] = [1, 4, 8];
/// The threads in play, as block, warp and lane.
type Thread = (u64, u8, usize);
const LANES: usize = 4;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
enum Kind {
    Load,
    Store,
    Atomic,
    /// A read that an atomic checks again.
    Look,
    /// A store of the one value that all of this kind bring.
    Flag,
}

impl Kind {
    fn clashes(self, other: Self) -> bool {
        match (self, other) {
            (Self::Look, Self::Load | Self::Atomic) | (Self::Load | Self::Atomic, Self::Look) => false,
            _ => self != other || self == Self::Store,
        }
    }
}

#[derive(Clone, Copy, Debug)]
enum Move {
    /// Lane `n` touches element `first + n * stride`, of one of the sizes.
    Access {
        kind: Kind,
        size: usize,
        first: u64,
        stride: u64,
    },
    Barrier,
    SyncWarp,
    SyncWholeWarp,
    Release(u64),
    /// A fence and then a plain atomic.
    FenceAndSignal(u64),
    Acquire(u64),
}

#[derive(Clone, Copy, Debug)]
struct Turn {
    block: u64,
    warp: u8,
    mask: u32,
    step: Move,
}

/// Each thread, and each flag, holds the set of all accesses that happen before it.
#[derive(Clone, Default)]
struct Model {
    accesses: Vec<(Kind, std::ops::Range<u64>)>,
    known: BTreeMap<Thread, BTreeSet<usize>>,
    flags: BTreeMap<u64, BTreeSet<usize>>,
}

impl Model {
    fn meet(&mut self, threads: &[Thread]) {
        let all: BTreeSet<_> = threads.iter().filter_map(|thread| self.known.get(thread)).flatten().copied().collect();
        self.known.extend(threads.iter().map(|&thread| (thread, all.clone())));
    }

    /// Plays a turn, and says whether it races.
    fn play(&mut self, turn: Turn) -> bool {
        let threads: Vec<_> = each_lane(turn.mask).map(|lane| (turn.block, turn.warp, lane)).collect();
        let mut races = false;
        match turn.step {
            Move::Barrier => self.meet(
                &(0..2).flat_map(|warp| (0..LANES).map(move |lane| (turn.block, warp, lane))).collect::<Vec<_>>(),
            ),
            Move::SyncWarp => self.meet(&threads),
            Move::SyncWholeWarp => self.meet(&(0..LANES).map(|lane| (turn.block, turn.warp, lane)).collect::<Vec<_>>()),
            _ => {}
        }
        for thread in threads {
            let known = self.known.entry(thread).or_default();
            match turn.step {
                Move::Access { kind, size, first, stride } => {
                    let start = offset(size, first, stride, thread.2);
                    let bytes = start..start + u64::from(SIZES[size]);
                    races |= self.accesses.iter().enumerate().any(|(index, (other, theirs))| {
                        let overlap = theirs.start < bytes.end && bytes.start < theirs.end;
                        overlap && kind.clashes(*other) && !known.contains(&index)
                    });
                    known.insert(self.accesses.len());
                    self.accesses.push((kind, bytes));
                }
                Move::Release(flag) | Move::FenceAndSignal(flag) => {
                    self.flags.entry(flag).or_default().extend(known.iter())
                }
                Move::Acquire(flag) => known.extend(self.flags.entry(flag).or_default().iter()),
                Move::Barrier | Move::SyncWarp | Move::SyncWholeWarp => {}
            }
        }
        races
    }
}

/// Around the edge between two lines of the history.
fn offset(size: usize, first: u64, stride: u64, lane: usize) -> u64 {
    112 + (first + lane as u64 * stride) * u64::from(SIZES[size])
}

/// The traces here come from no kernel, so there is nothing to run again.
struct NoExperiments;

impl Laboratory for NoExperiments {
    fn read(&mut self, _: Address, _: &mut [u8], _: Moment) -> bool {
        false
    }

    fn replay(&mut self, _: &Experiment, _: MemoryCopy, _: &Buffers) -> Option<Replay> {
        None
    }
}

/// Whether the checker finds a race in the turns, and how often it has them start over if they may.
fn judge(turns: &[Turn], space: Space, may_start_over: bool) -> (bool, usize) {
    judge_launches(turns, &[turns.len()], space, may_start_over)
}

/// The same for several launches of one kernel, which each take so many of the first turns.
fn judge_launches(turns: &[Turn], lengths: &[usize], space: Space, may_start_over: bool) -> (bool, usize) {
    let (mut phases, mut batch, mut stores) = ([0; 2], Vec::new(), 0_u64);
    let mut sites = vec![Site::plain(Action::Barrier { counted: false }, Stack::default())];
    let scope = Scope::Device;
    for turn in turns {
        let mut trace = Trace { block: turn.block, ..Trace::default() };
        let mut record = |trace: &mut Trace, action, size, space, step| {
            let site = Site { space, size, element: size, ..Site::plain(action, Stack::default()) };
            trace.records.push(Record {
                site: SiteId(sites.len() as u32),
                warp: turn.warp,
                mask: turn.mask,
                phase: phases[turn.block as usize],
                step,
            });
            sites.push(site);
        };
        let mut signal = |trace: &mut Trace, action, flag: u64| {
            let addresses = Lanes::Strided { base: FLAGS + 4 * flag, stride: 0 };
            let step = if let Action::Fence { .. } = action {
                Step::Fence
            } else {
                Step::Access { space: Space::Global, addresses, values: Some(addresses) }
            };
            record(trace, action, 4, Some(Space::Global), step);
        };
        let atomic = Action::Atomic { order: Order::Unstated, scope, returns: false, polls: false, replaces: false };
        match turn.step {
            Move::Access { kind, size, first, stride } => {
                let action = match kind {
                    Kind::Load => Action::Load { order: Order::Plain, scope, polls: false, look: None },
                    Kind::Look => {
                        Action::Load { order: Order::Plain, scope, polls: false, look: Some(Look::Rechecked) }
                    }
                    Kind::Store | Kind::Flag => Action::Store { order: Order::Plain, scope },
                    Kind::Atomic => atomic,
                };
                let addresses = trace.list(&std::array::from_fn(|lane| DATA + offset(size, first, stride, lane)));
                // But for flags, no two stores have a byte of their values in common.
                let byte = |lane: usize| if kind == Kind::Flag { u8::MAX } else { (1 + stores + lane as u64) as u8 };
                let values = trace.list(&std::array::from_fn(|lane| u64::from_le_bytes([byte(lane); 8])));
                stores += LANES as u64;
                record(
                    &mut trace,
                    action,
                    SIZES[size],
                    Some(space),
                    Step::Access { space, addresses, values: Some(values) },
                );
            }
            Move::SyncWarp => record(&mut trace, Action::SyncWarp, 0, None, Step::SyncWarp { with: 0 }),
            Move::SyncWholeWarp => record(&mut trace, Action::SyncWarp, 0, None, Step::SyncWarp { with: u32::MAX }),
            Move::Release(flag) => signal(&mut trace, Action::Store { order: Order::Release, scope }, flag),
            Move::Acquire(flag) => {
                signal(&mut trace, Action::Load { order: Order::Acquire, scope, polls: false, look: None }, flag)
            }
            Move::FenceAndSignal(flag) => [Action::Fence { scope, follows_wait: false }, atomic]
                .into_iter()
                .for_each(|action| signal(&mut trace, action, flag)),
            Move::Barrier => phases[turn.block as usize] += 1,
        }
        batch.push(trace);
    }

    let mut buffers = Buffers::default();
    for base in [DATA, FLAGS].map(Address) {
        buffers.insert_anonymous(Memory::Managed, base, FLAGS - DATA);
    }
    let (grid, block) = (Dim3([2, 1, 1]), Dim3([64, 1, 1]));
    let launch = Launch {
        function: Address(1),
        kernel: Arc::new(Kernel { sites, ..Kernel::default() }),
        images: Arc::default(),
        shape: Shape { grid, block, shared: 0, cooperative: false },
        stream: Stream::LEGACY,
        arguments: Vec::new(),
        textures: Vec::new(),
        stack: Stack::default(),
    };
    let limits = Limits { architecture: 90, ptx_version: 90, threads: 1024, block, grid, shared: 0 };
    let mut checker = Checker::new(limits, Arc::new(|_| None));
    let shared = [SharedArray { symbol: "s".into(), name: "s".into(), start: DATA, size: 512, dynamic: false }];
    let mut restarts = 0;
    for batch in lengths.iter().map(|&length| &batch[..length]) {
        checker.begin(&launch, &shared, &buffers);
        let mut starts_over = || {
            if may_start_over {
                checker.offer_second_run();
            }
            let size = if may_start_over { 1 } else { batch.len() };
            batch.chunks(size).enumerate().any(|(index, traces)| {
                checker.trace(traces, &buffers);
                checker.starts_over((index + 1) * size == batch.len(), &buffers)
            })
        };
        restarts += (0..).take_while(|_| starts_over()).count();
        checker.end(Ending::default(), &buffers, &mut NoExperiments);
    }
    let diagnosis = checker.diagnose(&End::CutShort, &[], &buffers);
    (diagnosis.alarms().any(|finding| matches!(finding.mode, Mode::GlobalRace | Mode::SharedRace)), restarts)
}

fn access() -> impl Strategy<Value = Move> {
    let kind = prop_oneof![3 => Just(Kind::Load), 2 => Just(Kind::Store), 1 => Just(Kind::Atomic)];
    (kind, 0..SIZES.len(), 0..4_u64, 0..3_u64).prop_map(|(kind, size, first, stride)| Move::Access {
        kind,
        size,
        first,
        stride,
    })
}

/// With `signals`, threads also order one another through memory.
fn turns(blocks: u64, signals: bool) -> impl Strategy<Value = (Vec<Turn>, Turn)> {
    let turn = move |step: BoxedStrategy<Move>| {
        (0..blocks, 0..2_u8, 1..1_u32 << LANES, step).prop_map(|(block, warp, mask, step)| Turn {
            block,
            warp,
            mask,
            step,
        })
    };
    let signal = prop_oneof![1 => (0..2_u64).prop_map(Move::Release), 1 => (0..2_u64).prop_map(Move::FenceAndSignal), 3 => (0..2_u64).prop_map(Move::Acquire)];
    let local = || prop_oneof![8 => access(), 1 => Just(Move::Barrier), 1 => Just(Move::SyncWarp), 1 => Just(Move::SyncWholeWarp)];
    let step = if signals { prop_oneof![local(), signal].boxed() } else { local().boxed() };
    (prop::collection::vec(turn(step), 0..60), turn(access().boxed()))
}

/// Keeps the turns that do not race, so that one more meets a long and tangled history.
fn without_races(candidates: Vec<Turn>) -> (Model, Vec<Turn>) {
    let (mut model, mut turns) = (Model::default(), Vec::new());
    for turn in candidates {
        let mut next = model.clone();
        if !next.play(turn) {
            model = next;
            turns.push(turn);
        }
    }
    (model, turns)
}

fn agree((candidates, last): (Vec<Turn>, Turn), space: Space) -> Result<(), TestCaseError> {
    let (mut model, mut turns) = without_races(candidates);
    turns.push(last);
    let is_race = model.play(last);
    for may_start_over in [false, true] {
        prop_assert_eq!(
            judge(&turns, space, may_start_over).0,
            is_race,
            "{}",
            format!("{turns:?}").replace("Turn", "\n")
        );
    }
    Ok(())
}

#[test]
fn the_screen_alone_proves_a_hand_over_within_a_block() {
    let turn = |block, warp, mask, step| Turn { block, warp, mask, step };
    let [store, load] = [Kind::Store, Kind::Load].map(|kind| Move::Access { kind, size: 1, first: 0, stride: 0 });
    let turns = [
        turn(0, 0, 1, store),
        turn(0, 0, 1, Move::SyncWholeWarp),
        turn(0, 0, 6, load),
        turn(0, 0, 1, Move::Barrier),
        turn(0, 1, 1, store),
    ];
    assert_eq!(judge(&turns, Space::Global, true), (false, 0));
    for (block, warp, mask) in [(0, 1, 2), (0, 0, 1), (1, 1, 1)] {
        assert_eq!(judge(&[&turns[..], &[turn(block, warp, mask, load)]].concat(), Space::Global, true), (true, 1));
    }
}

#[test]
fn a_harmless_race_that_has_its_note_needs_no_second_run() {
    let turn =
        |block, kind| Turn { block, warp: 0, mask: 1, step: Move::Access { kind, size: 1, first: 0, stride: 0 } };
    // With this in the kernel, no access is held.
    let meeting = Turn { step: Move::SyncWholeWarp, ..turn(0, Kind::Load) };
    for (first, second) in [(Kind::Flag, Kind::Flag), (Kind::Look, Kind::Atomic)] {
        let turns = [meeting, turn(0, first), turn(1, second), turn(0, first), turn(1, Kind::Store)];
        assert_eq!(judge_launches(&turns, &[4; 5], Space::Global, true), (false, 1));
        assert_eq!(judge_launches(&turns, &[4, 4, 5], Space::Global, true), (true, 2));
    }
}

proptest! {
    #![proptest_config(ProptestConfig { cases: 1500, rng_seed: RngSeed::Fixed(1), failure_persistence: None, ..ProptestConfig::default() })]

    #[test]
    fn global_races_under_barriers_match_the_model(turns in turns(2, false)) {
        agree(turns, Space::Global)?;
    }

    #[test]
    fn global_races_under_fences_match_the_model(turns in turns(2, true)) {
        agree(turns, Space::Global)?;
    }

    /// Without `__syncwarp`, accesses are screened and held until one is doubted.
    #[test]
    fn held_accesses_match_the_model((mut earlier, last) in turns(2, false)) {
        earlier.retain(|turn| !matches!(turn.step, Move::SyncWarp | Move::SyncWholeWarp));
        agree((earlier.clone(), last), Space::Global)?;
        earlier.retain(|turn| turn.block == last.block);
        agree((earlier, last), Space::Shared)?;
    }

    /// The first launch earns the notes, so that the screen alone judges the harmless races of the second.
    #[test]
    fn harmless_races_hide_no_other(
        (mut candidates, last) in turns(2, false),
        kinds in prop::collection::vec(prop::sample::select(&[Kind::Flag, Kind::Look, Kind::Atomic, Kind::Load]), 1..4),
        size in 0..SIZES.len(),
    ) {
        candidates.push(last);
        for (turn, &chosen) in candidates.iter_mut().zip(kinds.iter().cycle()) {
            if let Move::Access { kind, size: own, .. } = &mut turn.step && *kind != Kind::Atomic {
                (*kind, *own) = (chosen, size);
            }
        }
        let changed = candidates.pop().unwrap();
        let harmless = without_races(candidates).1;
        for last in [last, changed] {
            let turns = [&harmless[..], &[last]].concat();
            let screened = judge_launches(&turns, &[harmless.len(), turns.len()], Space::Global, true);
            prop_assert_eq!(screened.0, judge(&turns, Space::Global, false).0);
        }
    }

    #[test]
    fn shared_races_match_the_model(turns in any::<bool>().prop_flat_map(|signals| turns(1, signals))) {
        agree(turns, Space::Shared)?;
    }
}
