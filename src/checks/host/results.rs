//! Follows each kernel's results on their way to the host. A library's function counts as a kernel.

use std::sync::Arc;

use rustc_hash::{FxHashMap, FxHashSet};

use super::producer::Producer;
use crate::checks::kernel::Targets;
use crate::evidence::{Address, BufferId, Buffers, ByteSet, Call, Event, Footprints, HostObject, Launch, Op, Stack};

/// The host's latest copy from an output.
#[derive(Clone)]
pub(super) struct Fetch {
    pub stack: Stack,
    /// The first byte that it took, and how many it did.
    pub start: u64,
    pub taken: u64,
    /// The size of the host's array, where that is known.
    pub room: Option<u64>,
    /// How many launches came before it.
    pub after: u64,
}

/// What one kernel wrote to one buffer, and is still there.
#[derive(Clone)]
pub(super) struct Output {
    /// The kernel's latest launch, and which of the run's launches that was.
    pub producer: Producer,
    pub number: u64,
    /// A line of the kernel that writes the buffer.
    pub line: Stack,
    bytes: ByteSet,
    /// The bytes that nobody has read since, and how many there were when the launch ended.
    pub unread: ByteSet,
    pub offered: u64,
    /// Whether a later kernel, or a copy on the device, has read any of it.
    passed_on: bool,
    pub fetched: Option<Fetch>,
    /// A copy or memset that has written over it before anything read it.
    pub overwritten: Option<Stack>,
    /// Whether another kernel has written over some of it, as it does over initial values.
    is_replaced: bool,
}

impl Output {
    /// Whether some of it is unread, and no kernel has read any.
    pub fn is_left(&self) -> bool {
        !self.passed_on && !self.unread.is_empty()
    }
}

#[derive(Default)]
pub(super) struct Holder {
    pub outputs: Vec<Output>,
    /// Whether kernels read what they write here, or threads signal or take turns by it. Its last contents then need
    /// no reader.
    pub is_state: bool,
    /// The number of the latest launch that read it.
    pub last_read: u64,
}

/// What has become of the results of one kernel, in all its launches.
#[derive(Default)]
pub(super) struct KernelResults {
    /// The kernels whose results it has read.
    suppliers: FxHashSet<Address>,
    /// Whether a result has reached the host directly.
    is_delivered: bool,
    /// The numbers of the first and the last of its launches from which the host has copied anything.
    pub fetched: Option<[u64; 2]>,
    /// Whether it seems to run only to warm up or to be timed: it is the program's first and has no input, or it runs
    /// alone between two events that are timed, or it writes over its own unread results.
    is_trial: bool,
    /// Whether any of its launches has read a buffer.
    pub has_input: bool,
}

/// A moment between two launches.
#[derive(Clone, Copy, Default)]
struct Progress {
    launches: u64,
    /// The latest kernel, and how many launches came before it began to run alone.
    latest: Address,
    alone_after: u64,
}

#[derive(Default)]
pub(in crate::checks) struct Results {
    pub(super) holders: FxHashMap<BufferId, Holder>,
    pub(super) kernels: FxHashMap<Address, KernelResults>,
    now: Progress,
    /// When each event was last recorded.
    events: FxHashMap<Event, Progress>,
}

impl Results {
    fn kernel(&mut self, producer: &Producer) -> &mut KernelResults {
        self.kernels.entry(producer.function()).or_default()
    }

    /// A launch has ended.
    pub fn launch(&mut self, (launch, targets): (&Arc<Launch>, &Targets), footprints: &Footprints, buffers: &Buffers) {
        let producer = Producer::Launch(Arc::clone(launch));
        self.follow(&producer, footprints, buffers, |id| targets.writing_line(id));
        for (&id, _) in footprints.iter().filter(|(id, each)| !each.updated.is_empty() && targets.takes_turns_by(**id))
        {
            self.holders.entry(id).or_default().is_state = true;
        }
        self.kernel(&producer).is_delivered |= launch.kernel.prints;
    }

    /// A library has done what a call asked for.
    pub fn library_call(&mut self, call: &Call, delivers: bool, footprints: &Footprints, buffers: &Buffers) {
        let producer = Producer::Library(call.api);
        self.follow(&producer, footprints, buffers, |_| Arc::clone(&call.stack));
        self.kernel(&producer).is_delivered |= delivers;
    }

    /// `line` gives a line that writes a buffer.
    fn follow(
        &mut self,
        producer: &Producer,
        footprints: &Footprints,
        buffers: &Buffers,
        line: impl Fn(BufferId) -> Stack,
    ) {
        let (function, before) = (producer.function(), self.now);
        let alone_after = if before.latest == function { before.alone_after } else { before.launches };
        self.now = Progress { launches: before.launches + 1, latest: function, alone_after };
        let (number, kernel, mut writes) = (self.now.launches, self.kernels.entry(function).or_default(), false);
        kernel.has_input |= footprints.values().any(|each| !each.read.is_empty());
        kernel.is_trial |= number == 1 && !kernel.has_input;
        for (&id, footprint) in footprints {
            let holder = self.holders.entry(id).or_default();
            for output in holder.outputs.iter_mut().filter(|output| output.bytes.overlaps(&footprint.consumed)) {
                kernel.suppliers.insert(output.producer.function());
                output.passed_on = true;
                // Atomics that only add to what a kernel cleared pass nothing on.
                holder.is_state |= footprint.read.overlaps(&output.bytes);
                holder.last_read = number;
            }
            let written = footprint.changed();
            if written.is_empty() {
                continue;
            }
            writes = true;
            holder.is_state |= footprint.read.overlaps(&written) || !footprint.signalled.is_empty();
            kernel.is_delivered |= buffers[id].memory.is_host_visible();
            let (mut bytes, mut unread) = (written.clone(), footprint.unread.clone());
            holder.outputs.retain_mut(|output| {
                let is_same_kernel = output.producer.function() == function;
                kernel.is_trial |= is_same_kernel && !output.passed_on && output.unread.overlaps(&written);
                output.is_replaced |= output.bytes.overlaps(&written);
                output.bytes.subtract(&written);
                output.unread.subtract(&written);
                if is_same_kernel {
                    bytes.add(&output.bytes);
                    unread.add(&output.unread);
                }
                !is_same_kernel && !output.bytes.is_empty()
            });
            // Most buffers have one output, and a program may make very many.
            holder.outputs.reserve_exact(1);
            holder.outputs.push(Output {
                producer: producer.clone(),
                number,
                line: line(id),
                offered: unread.len(),
                bytes,
                unread,
                passed_on: false,
                fetched: None,
                overwritten: None,
                is_replaced: false,
            });
        }
        // A kernel that writes nothing has read its input for the user's eyes or for a check.
        kernel.is_delivered |= !writes;
    }

    /// Follows the events by which the host times launches.
    pub fn time(&mut self, op: &Op) {
        match *op {
            Op::RecordEvent { event, .. } => _ = self.events.insert(event, self.now),
            Op::DestroyEvent(event) => _ = self.events.remove(&event),
            Op::ElapsedTime { start, end } => {
                if let Some((start, end)) = self.events.get(&start).zip(self.events.get(&end))
                    && (end.alone_after..end.launches).contains(&start.launches)
                {
                    self.kernels.entry(end.latest).or_default().is_trial = true;
                }
            }
            _ => {}
        }
    }

    /// A copy or memset writes `bytes`.
    pub fn overwrite(&mut self, buffer: BufferId, bytes: &ByteSet, stack: &Stack) {
        let Some(holder) = self.holders.get_mut(&buffer) else { return };
        holder.outputs.retain_mut(|output| {
            if output.unread.overlaps(bytes) && !output.passed_on && output.fetched.is_none() {
                output.overwritten.get_or_insert_with(|| Arc::clone(stack));
            }
            output.bytes.subtract(bytes);
            !output.bytes.is_empty() || !(output.is_replaced || output.unread.is_empty())
        });
    }

    /// The host copies `bytes` back.
    pub fn fetch(&mut self, buffer: BufferId, bytes: &ByteSet, call: &Call) {
        let (stack, room, after) = (&call.stack, call.host.to.as_ref().map(HostObject::size), self.now.launches);
        let outputs = self.holders.get_mut(&buffer).into_iter().flat_map(|holder| &mut holder.outputs);
        for output in outputs.filter(|output| output.bytes.overlaps(bytes)) {
            output.unread.subtract(bytes);
            output.fetched =
                bytes.first().map(|start| Fetch { stack: Arc::clone(stack), start, taken: bytes.len(), room, after });
            let kernel = self.kernels.entry(output.producer.function()).or_default();
            let [first, last] = kernel.fetched.unwrap_or([output.number; 2]);
            (kernel.is_delivered, kernel.fetched) = (true, Some([first.min(output.number), last.max(output.number)]));
        }
    }

    /// A copy on the device takes `bytes` to the bytes `copy` of another buffer.
    pub fn forward(&mut self, (from, bytes): (BufferId, &ByteSet), (to, copy): (BufferId, &ByteSet)) {
        let Some(holder) = self.holders.get_mut(&from) else { return };
        let mut moved = Vec::new();
        for output in holder.outputs.iter_mut().filter(|output| output.bytes.overlaps(bytes)) {
            (output.passed_on, holder.is_state) = (true, true);
            let unread = ByteSet::default();
            moved.push(Output { bytes: copy.clone(), unread, fetched: None, overwritten: None, ..output.clone() });
        }
        self.holders.entry(to).or_default().outputs.extend(moved);
    }

    /// Something unseen may have read the buffer.
    pub fn lose_track(&mut self, buffer: BufferId) {
        let outputs = self.holders.remove(&buffer).into_iter().flat_map(|holder| holder.outputs);
        outputs.for_each(|output| self.kernel(&output.producer).is_delivered = true);
    }

    /// Whether a buffer holds a result that may have been dropped.
    pub fn is_left_in(&self, buffer: BufferId) -> bool {
        self.holders.get(&buffer).is_some_and(|holder| holder.outputs.iter().any(Output::is_left))
    }

    pub fn forget(&mut self, buffer: BufferId) {
        self.holders.remove(&buffer);
    }

    /// Whether a kernel seems to be a trial, and is not the next stage of one whose results the host takes instead.
    pub(super) fn is_trial(&self, function: Address) -> bool {
        let kernel = &self.kernels[&function];
        kernel.is_trial && kernel.suppliers.iter().all(|supplier| self.kernels[supplier].fetched.is_none())
    }

    /// The kernels of which some result has reached the host, directly or through others.
    pub(super) fn useful_kernels(&self) -> FxHashSet<Address> {
        let delivered = self.kernels.iter().filter(|(_, kernel)| kernel.is_delivered);
        let mut pending: Vec<_> = delivered.map(|(&function, _)| function).collect();
        let mut useful = FxHashSet::from_iter(pending.iter().copied());
        while let Some(function) = pending.pop() {
            pending.extend(self.kernels[&function].suppliers.iter().filter(|&&supplier| useful.insert(supplier)));
        }
        useful
    }
}
