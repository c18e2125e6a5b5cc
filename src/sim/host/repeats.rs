//! Spares the simulation of a launch that repeats an earlier one exactly, as those of a timing loop do.
//!
//! A launch is determined by its [`Key`], the bytes that it reads, and its schedule. The schedule is taken not to
//! matter if the code has no way to observe it, the checks found nothing at all, and two runs that read the same
//! bytes wrote the same bytes. From then on, a launch that would read those bytes is given those results.

use std::ops::Range;
use std::sync::Arc;

use rustc_hash::FxHashMap;

use crate::evidence::{
    Action, Address, BufferId, Buffers, ByNonFinite, ByteSet, Footprint, Footprints, Launch, LaunchObserver, Moment,
    Order, Shape, Site, Texture,
};
use crate::sim::code::{LaunchValue, Op, Program};
use crate::sim::exec::DeviceState;
use crate::sim::memory::{Global, are_equal};

/// The most launches that are told apart. Beyond it all are forgotten.
const MOST_KEYS: usize = 4096;
/// The bytes that may be kept for other launches than the latest, besides twice those of the live buffers.
const SPARE_BYTES: usize = 64 << 20;
/// A launch of this many instructions, and one more for each byte that it is given, takes far longer than copying those
/// bytes. So it is recorded the first time, though most launches never have a second.
const LONG_WORK: u64 = 1 << 24;

/// All but memory that decides what a launch does.
#[derive(PartialEq, Eq, Hash)]
pub struct Key {
    function: Address,
    shape: Shape,
    arguments: Vec<u8>,
    /// The buffers that the arguments mean, since addresses are reused.
    given: Vec<BufferId>,
    stack_bytes: u64,
}

impl Key {
    pub fn new(launch: &Launch, buffers: &Buffers, stack_bytes: u64) -> Self {
        let (given, arguments) = (launch.given(buffers).map(|buffer| buffer.id).collect(), launch.arguments.clone());
        Self { function: launch.function, shape: launch.shape, arguments, given, stack_bytes }
    }
}

/// A copy of some ranges of memory.
#[derive(Default, PartialEq)]
struct Snapshot {
    ranges: Vec<Range<u64>>,
    bytes: Vec<u8>,
}

/// What one simulated launch read and left behind.
struct Recording {
    textures: Vec<Arc<Texture>>,
    footprints: Footprints,
    inputs: Snapshot,
    outputs: Snapshot,
    non_finite: ByNonFinite<Option<u64>>,
    ticks: u64,
    /// Whether the run before it, under another schedule, did the same.
    is_confirmed: bool,
}

#[derive(Default)]
struct Known {
    /// How often it has been simulated.
    runs: u64,
    recording: Option<Recording>,
}

#[derive(Default)]
pub struct Repeats {
    known: FxHashMap<Key, Known>,
    /// At least what the recordings take.
    bytes: usize,
}

impl Repeats {
    /// If a launch that has begun is a repeat, gives the device its effects and returns its footprints.
    pub fn repeat(
        &mut self,
        (key, launch): (&Key, &Launch),
        device: &mut DeviceState,
        buffers: &Buffers,
        observer: &dyn LaunchObserver,
    ) -> Option<Footprints> {
        let recording = &mut self.known.get_mut(key)?.recording;
        recording.take_if(|recording| !recording.applies_to(launch, &device.global, buffers));
        let recording = recording.as_ref().filter(|recording| recording.is_confirmed)?;
        if observer.sampling() || !observer.wanted(&recording.footprints, buffers).is_empty() {
            return None;
        }
        recording.outputs.pieces().for_each(|(address, bytes)| device.global.write(address, bytes));
        device.clock += recording.ticks;
        device.non_finite = recording.non_finite;
        Some(recording.footprints.clone())
    }

    /// Notes a launch that has been simulated in so many `ticks`, and with so much `work`. `footprints` gives `None`
    /// if it was not harmless.
    pub fn note(
        &mut self,
        (key, launch, program): (Key, &Launch, &Program),
        (device, ticks, work): (&DeviceState, u64, u64),
        buffers: &Buffers,
        footprints: impl FnOnce() -> Option<Footprints>,
    ) {
        if self.known.len() >= MOST_KEYS {
            *self = Self::default();
        }
        let mut known = self.known.remove(&key).unwrap_or_default();
        known.runs += 1;
        let earlier = known.recording.take();
        // Copying is tried ever more rarely for a launch whose input keeps changing.
        let is_long = || work > LONG_WORK + launch.given(buffers).map(|buffer| buffer.size).sum::<u64>();
        let is_due = earlier.is_some() || known.runs.is_power_of_two() && (known.runs > 1 || is_long());
        if is_due && is_repeatable(launch, program) {
            known.recording = footprints().and_then(|all| Recording::new(launch, all, (device, ticks), buffers));
        }
        if let (Some(new), Some(earlier)) = (&mut known.recording, &earlier) {
            new.is_confirmed = new.inputs == earlier.inputs && new.outputs == earlier.outputs;
            known.recording.take_if(|new| !new.is_confirmed);
        }
        let is_full = |bytes: usize| {
            bytes > SPARE_BYTES && (bytes - SPARE_BYTES) as u64 > 2 * buffers.live().map(|it| it.size).sum::<u64>()
        };
        if known.recording.is_some() && is_full(self.bytes) {
            self.bytes = self.known.values().flat_map(|other| &other.recording).map(Recording::size).sum();
        }
        if known.recording.is_some() && is_full(self.bytes) {
            self.known.values_mut().for_each(|other| other.recording = None);
            self.bytes = 0;
        }
        self.bytes += known.recording.as_ref().map_or(0, Recording::size);
        self.known.insert(key, known);
    }
}

/// Whether the code shows all its accesses, and can tell neither the time nor which thread came first.
fn is_repeatable(launch: &Launch, program: &Program) -> bool {
    let kernel = &launch.kernel;
    let observes_order = |site: &Site| match site.action {
        Action::Atomic { returns, .. } => returns,
        Action::Load { order, polls, look, .. } => {
            polls || look.is_some() || !matches!(order, Order::Plain | Order::Volatile)
        }
        _ => false,
    };
    kernel.unseen.is_none()
        && !kernel.sites.iter().any(|site| observes_order(site) && !kernel.trusts(site) && !site.syncs_grid)
        && !program.code.iter().any(|step| matches!(step.op, Op::Read(_, LaunchValue::Clock(_))))
}

impl Recording {
    fn new(
        launch: &Launch,
        footprints: Footprints,
        (device, ticks): (&DeviceState, u64),
        buffers: &Buffers,
    ) -> Option<Self> {
        let copy = |part: fn(&Footprint) -> &ByteSet, moment| {
            let mut snapshot = Snapshot::default();
            for (&id, footprint) in &footprints {
                let mut offsets = part(footprint).clone();
                offsets.add(&footprint.updated);
                snapshot.add(buffers[id].base, &offsets, &device.global, moment)?;
            }
            Some(snapshot)
        };
        let inputs = copy(|footprint| &footprint.read, Moment::BeforeLaunch)?;
        let outputs = copy(|footprint| &footprint.written, Moment::Now)?;
        let (textures, non_finite) = (launch.textures.clone(), device.non_finite);
        Some(Self { textures, footprints, inputs, outputs, non_finite, ticks, is_confirmed: false })
    }

    fn size(&self) -> usize {
        [&self.inputs, &self.outputs].iter().map(|copy| copy.bytes.len() + size_of_val(&copy.ranges[..])).sum()
    }

    /// Whether a launch with the same key would read the same.
    fn applies_to(&self, launch: &Launch, global: &Global, buffers: &Buffers) -> bool {
        self.textures.iter().map(Arc::as_ptr).eq(launch.textures.iter().map(Arc::as_ptr))
            && self.footprints.keys().all(|&id| buffers[id].freed.is_none())
            && self.inputs.pieces().all(|(address, bytes)| {
                global.tail(address).and_then(|now| now.get(..bytes.len())).is_some_and(|now| are_equal(now, bytes))
            })
    }
}

impl Snapshot {
    fn add(&mut self, base: Address, offsets: &ByteSet, global: &Global, moment: Moment) -> Option<()> {
        for run in offsets.runs() {
            let start = self.bytes.len();
            self.bytes.resize(start + (run.end - run.start) as usize, 0);
            global.read(base.0 + run.start, &mut self.bytes[start..], moment)?;
            self.ranges.push(base.0 + run.start..base.0 + run.end);
        }
        Some(())
    }

    /// The address and the bytes of each range.
    fn pieces(&self) -> impl Iterator<Item = (u64, &[u8])> {
        let mut rest = &self.bytes[..];
        let mut next = move |range: &Range<u64>| rest.split_off(..(range.end - range.start) as usize);
        self.ranges.iter().map_while(move |range| Some((range.start, next(range)?)))
    }
}
