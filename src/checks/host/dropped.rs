//! `result-not-copied`: a kernel's output is dropped with nobody having read it.
//!
//! It is a warning when one of these holds, and otherwise a note:
//!
//! - Nothing that the kernel computed ever reaches the host.
//! - The copy back takes as many bytes as the output has elements.
//! - The host's array fits the output exactly, but the copy is sized for a pointer, or for a smaller type.
//! - The host fetches what the last launch read, which an earlier one wrote, and not what it wrote.
//!
//! A kernel that only warms up or is timed gets a note, if the program does fetch other results. So does the step
//! before in a loop that fetches a measure of its progress.
//!
//! A library function that writes one output after another may only be timed, so its results get a note at most.
//!
//! A buffer through which launches or threads pass values on is working state, and its last contents need no reader.

use std::sync::Arc;

use rustc_hash::{FxHashMap, FxHashSet};

use super::contents::{Contents, POINTER};
use super::producer::Producer;
use crate::checks::kernel::Targets;
use crate::checks::words::{bare_name, name, unit};
use crate::evidence::{
    Address, Buffer, BufferId, Buffers, ByteSet, Call, Event, Footprints, HostObject, Launch, Op, Stack,
};
use crate::findings::{Cause, Finding, Mode, Severity, amount};

/// The host's latest copy from an output.
#[derive(Clone)]
struct Fetch {
    stack: Stack,
    /// The first byte that it took, and how many it did.
    start: u64,
    taken: u64,
    /// The size of the host's array, where that is known.
    room: Option<u64>,
    /// How many launches came before it.
    after: u64,
}

/// What one kernel wrote to one buffer, and is still there.
#[derive(Clone)]
struct Output {
    /// The kernel's latest launch, and which of the run's launches that was.
    producer: Producer,
    number: u64,
    /// A line of the kernel that writes the buffer.
    line: Stack,
    bytes: ByteSet,
    /// The bytes that nobody has read since, and how many there were when the launch ended.
    unread: ByteSet,
    offered: u64,
    /// Whether a later kernel, or a copy on the device, has read any of it.
    passed_on: bool,
    fetched: Option<Fetch>,
    /// A copy or memset that has written over it before anything read it.
    overwritten: Option<Stack>,
    /// Whether another kernel has written over some of it, as it does over initial values.
    is_replaced: bool,
    /// Whether the launch was timed between two events, or was the program's first and had no input.
    is_trial: bool,
}

#[derive(Default)]
struct Holder {
    outputs: Vec<Output>,
    /// Whether kernels read what they write here, or threads signal or take turns by it.
    is_state: bool,
    /// The number of the latest launch that read it.
    last_read: u64,
}

/// Follows each kernel's results on their way to the host.
#[derive(Default)]
pub(in crate::checks) struct Results {
    holders: FxHashMap<BufferId, Holder>,
    launches: u64,
    /// For each kernel, those whose results it has read.
    suppliers: FxHashMap<Address, FxHashSet<Address>>,
    /// The kernels of which a result has reached the host directly.
    delivered: FxHashSet<Address>,
    /// How many outputs each library function has written.
    library_outputs: FxHashMap<Address, usize>,
    /// How many launches came before each event's latest record.
    events: FxHashMap<Event, u64>,
}

impl Results {
    /// A launch has ended.
    pub fn launch(&mut self, (launch, targets): (&Arc<Launch>, &Targets), footprints: &Footprints, buffers: &Buffers) {
        let producer = Producer::Launch(Arc::clone(launch));
        self.follow(&producer, footprints, buffers, |id| targets.writing_line(id));
        for (&id, _) in footprints.iter().filter(|(id, each)| !each.updated.is_empty() && targets.takes_turns_by(**id))
        {
            self.holders.entry(id).or_default().is_state = true;
        }
        self.delivered.extend(launch.kernel.prints.then_some(launch.function));
    }

    /// A library has done what a call asked for.
    pub fn library_call(&mut self, call: &Call, delivers: bool, footprints: &Footprints, buffers: &Buffers) {
        let producer = Producer::Library(call.api);
        self.follow(&producer, footprints, buffers, |_| Arc::clone(&call.stack));
        self.delivered.extend(delivers.then(|| producer.function()));
        *self.library_outputs.entry(producer.function()).or_default() +=
            footprints.values().filter(|footprint| !footprint.written.is_empty()).count();
    }

    /// `line` gives a line that writes a buffer.
    fn follow(
        &mut self,
        producer: &Producer,
        footprints: &Footprints,
        buffers: &Buffers,
        line: impl Fn(BufferId) -> Stack,
    ) {
        self.launches += 1;
        let (function, mut writes) = (producer.function(), false);
        for (&id, footprint) in footprints {
            let holder = self.holders.entry(id).or_default();
            for output in holder.outputs.iter_mut().filter(|output| output.bytes.overlaps(&footprint.consumed)) {
                self.suppliers.entry(function).or_default().insert(output.producer.function());
                output.passed_on = true;
                // Atomics that only add to what a kernel cleared pass nothing on.
                holder.is_state |= footprint.read.overlaps(&output.bytes);
                holder.last_read = self.launches;
            }
            let written = footprint.changed();
            if written.is_empty() {
                continue;
            }
            writes = true;
            holder.is_state |= footprint.read.overlaps(&written) || !footprint.signalled.is_empty();
            self.delivered.extend(buffers[id].memory.is_host_visible().then_some(function));
            let (mut bytes, mut unread) = (written.clone(), footprint.unread.clone());
            holder.outputs.retain_mut(|output| {
                output.is_replaced |= output.bytes.overlaps(&written);
                output.bytes.subtract(&written);
                output.unread.subtract(&written);
                let is_same_kernel = output.producer.function() == function;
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
                number: self.launches,
                line: line(id),
                offered: unread.len(),
                bytes,
                unread,
                passed_on: false,
                fetched: None,
                overwritten: None,
                is_replaced: false,
                is_trial: self.launches == 1 && footprints.values().all(|each| each.read.is_empty()),
            });
        }
        // A kernel that writes nothing has read its input for the user's eyes or for a check.
        self.delivered.extend((!writes).then_some(function));
    }

    /// Follows the events by which the host times launches.
    pub fn time(&mut self, op: &Op) {
        match *op {
            Op::RecordEvent { event, .. } => _ = self.events.insert(event, self.launches),
            Op::DestroyEvent(event) => _ = self.events.remove(&event),
            Op::ElapsedTime { start, end } => {
                let [start, end] = [start, end].map(|event| self.events.get(&event).map_or(0, |before| before + 1));
                let outputs = self.holders.values_mut().flat_map(|holder| &mut holder.outputs);
                outputs.for_each(|output| output.is_trial |= (start..end).contains(&output.number));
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
        let (stack, room, after) = (&call.stack, call.host.to.as_ref().map(HostObject::size), self.launches);
        let outputs = self.holders.get_mut(&buffer).into_iter().flat_map(|holder| &mut holder.outputs);
        for output in outputs.filter(|output| output.bytes.overlaps(bytes)) {
            output.unread.subtract(bytes);
            output.fetched =
                bytes.first().map(|start| Fetch { stack: Arc::clone(stack), start, taken: bytes.len(), room, after });
            self.delivered.insert(output.producer.function());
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
        self.delivered.extend(outputs.map(|output| output.producer.function()));
    }

    /// Forgets a freed buffer and says so, unless it holds a result that may have been dropped.
    pub fn forget(&mut self, buffer: BufferId) -> bool {
        let mut outputs = self.holders.get(&buffer).into_iter().flat_map(|holder| &holder.outputs);
        let is_settled = outputs.all(|output| output.passed_on || output.unread.is_empty());
        if is_settled {
            self.holders.remove(&buffer);
        }
        is_settled
    }

    /// The kernels of which some result has reached the host, directly or through others.
    fn useful_kernels(&self) -> FxHashSet<Address> {
        let (mut useful, mut pending) = (self.delivered.clone(), Vec::from_iter(self.delivered.iter().copied()));
        while let Some(kernel) = pending.pop() {
            pending
                .extend(self.suppliers.get(&kernel).into_iter().flatten().filter(|&&supplier| useful.insert(supplier)));
        }
        useful
    }

    /// A finding for each output that was dropped, with its buffer. Those of one kernel stand together.
    pub fn dropped(&self, contents: &Contents, buffers: &Buffers) -> Vec<(BufferId, Address, Finding)> {
        let useful = self.useful_kernels();
        let judge = |buffer: &Buffer, holder: &Holder, output: &Output| {
            if output.producer.is_library_kernel()
                || output.passed_on
                || output.unread.is_empty()
                || buffer.memory.is_host_visible()
            {
                return None;
            }
            let element = contents.state(buffer.id)?.widths.element();
            if output.fetched.is_some() {
                return partly(buffer, output, element);
            }
            let finding = wholly(buffer, output, element);
            if let Some(input) = self.fetched_instead(buffer, output, buffers) {
                let note = format!(
                    "{} is copied back instead, and holds the step before: the last launch only read it",
                    name(input)
                );
                let mut others = self.holders.values().flat_map(|holder| &holder.outputs);
                let has_converged = others.any(|other| other.number == output.number && other.fetched.is_some());
                Some(finding.rated(if has_converged { Severity::Note } else { Severity::Warning }).note(note))
            } else if self.library_outputs.get(&output.producer.function()).is_some_and(|&count| count > 1) {
                let note = "this is harmless if the calls are made only to be timed";
                (!holder.is_state || !useful.contains(&output.producer.function()))
                    .then(|| finding.rated(Severity::Note).note(note))
            } else if !useful.contains(&output.producer.function()) {
                let is_later_stage = self
                    .suppliers
                    .get(&output.producer.function())
                    .is_some_and(|suppliers| suppliers.iter().any(|supplier| *supplier != output.producer.function()));
                if output.is_trial && !is_later_stage && !useful.is_empty() {
                    let note = "this is harmless if the kernel is launched only to warm up, or to be timed";
                    return Some(finding.rated(Severity::Note).note(note));
                }
                Some(
                    finding
                        .rated(Severity::Warning)
                        .note(format!("nothing that `{}` computed ever reaches the host", output.producer.name())),
                )
            } else {
                (!holder.is_state)
                    .then(|| finding.rated(Severity::Note).note("other results of this kernel do reach the host"))
            }
        };
        let holders = buffers
            .iter()
            .filter(|_| !contents.is_blind())
            .filter_map(|buffer| Some((buffer, self.holders.get(&buffer.id)?)));
        let mut found: Vec<_> = holders
            .flat_map(|(buffer, holder)| holder.outputs.iter().map(move |output| (buffer, holder, output)))
            .filter_map(|(buffer, holder, output)| {
                Some((output.number, (buffer.id, output.producer.function(), judge(buffer, holder, output)?)))
            })
            .collect();
        found.sort_by_key(|&(number, _)| number);
        found.into_iter().map(|(_, found)| found).collect()
    }

    /// Of two buffers that swap roles at each step, the one that the host took by mistake.
    fn fetched_instead<'a>(&self, buffer: &Buffer, output: &Output, buffers: &'a Buffers) -> Option<&'a Buffer> {
        let is_step_before = |before: &Output| {
            before.producer.function() == output.producer.function()
                && before.number < output.number
                && before.fetched.as_ref().is_some_and(|fetch| fetch.after >= output.number)
        };
        let is_input = |holder: &Holder| holder.last_read == output.number && holder.outputs.iter().any(is_step_before);
        output
            .producer
            .launch()?
            .given(buffers)
            .find(|other| other.size == buffer.size && self.holders.get(&other.id).is_some_and(is_input))
    }
}

fn wholly(buffer: &Buffer, output: &Output, element: u64) -> Finding {
    let (kernel, name) = (output.producer.name(), name(buffer));
    let written = format!("{} written here", amount(output.offered.div_ceil(element), unit(element)));
    let copy = match buffer.symbol {
        Some(_) => "`cudaMemcpyFromSymbol`",
        None => "`cudaMemcpy(host, device, bytes, cudaMemcpyDeviceToHost)`",
    };
    Finding::error(Mode::ResultNotCopied, format!("what `{kernel}` wrote to {name} is never copied back"))
        .about(bare_name(buffer))
        .produced_by(&output.producer)
        .line(output.line.first(), written)
        .line(output.overwritten.as_ref().and_then(|stack| stack.first()), "overwritten here, unread")
        .line(buffer.freed.as_ref().and_then(|stack| stack.first()), "freed here, unread")
        .note("the device has its own memory: the host's array keeps its old values until the result is copied into it")
        .fix(format!("after the launch, fetch {name} with {copy}"))
}

/// A copy that starts at the beginning of an output and stops short of its end.
fn partly(buffer: &Buffer, output: &Output, element: u64) -> Option<Finding> {
    const FLOAT: u64 = 4;
    let fetch = output.fetched.as_ref().filter(|fetch| fetch.start == 0)?;
    let (taken, kernel) = (fetch.taken, output.producer.name());
    let element = buffer.element.as_ref().map(|it| it.size).filter(|&size| size > element).unwrap_or(element);
    // A kernel may write only some fields of each struct, and the host still wants them whole.
    let is_throughout =
        output.bytes.touches(0..element) && output.bytes.touches(buffer.size.saturating_sub(element)..buffer.size);
    let has_fields = buffer.element.as_ref().is_some_and(|it| it.fields.len() > 1);
    let all = if has_fields && is_throughout { buffer.size } else { output.offered };
    let fits = fetch.room == Some(all);
    let line = fetch.stack.first().cloned();
    let slip = if element > 1 && taken * element == all {
        let note = format!("{taken} is the number of elements, but the call counts bytes");
        Some((note, Some(Cause::SizeInElements { line, element })))
    } else if fits && taken == POINTER && element != POINTER {
        let note = format!("{POINTER} is what `sizeof` gives for a pointer, and the host has room for all {all}");
        Some((note, Some(Cause::SizeOfPointer { line, needed: all })))
    } else if fits && element > FLOAT && taken * element == all * FLOAT {
        Some((format!("that is {FLOAT} bytes for each element, as for `int` or `float`, but each has {element}"), None))
    } else {
        None
    };
    (slip.is_some() || taken + output.unread.len() == all).then_some(())?;
    let message = format!("only {taken} of the {all} bytes that `{kernel}` wrote to {} are copied back", name(buffer));
    let finding = Finding::error(Mode::ResultNotCopied, message)
        .about(bare_name(buffer))
        .at(&fetch.stack, format!("copies {}", amount(taken, "byte")))
        .produced_by(&output.producer);
    let finding = match slip {
        Some((note, cause)) => {
            finding.rated(Severity::Warning).note(note).caused_by(cause).fix("copy `count * sizeof(element)` bytes")
        }
        None => finding.rated(Severity::Note).fix("if all of it is wanted, copy `count * sizeof(element)` bytes"),
    };
    Some(finding.note("the rest of the host's array keeps its old values"))
}
