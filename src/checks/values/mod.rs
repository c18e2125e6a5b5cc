//! The checks on values: what buffers hold, `zero-result`, `not-a-number`, and the answers to `--why`.
//!
//! `recording` keeps a `history` of who wrote what. When a value needs explaining, `chain` follows it back
//! through that history: `replay` runs the block that wrote it again, and `operand` picks the way through
//! each operation. A run that delivers nothing suspicious is never replayed.

mod chain;
mod delivery;
mod history;
mod links;
mod not_a_number;
mod operand;
mod recording;
mod replay;
mod scan;
mod why;
mod zero;

use std::collections::BTreeMap;

use rustc_hash::FxHashMap;

pub(super) use recording::EndedLaunch;

use self::chain::{Chain, Element, Tracer};
use self::delivery::{Context, Delivery};
use self::history::{Capacity, History};
use self::recording::Recorder;
use self::replay::Past;
use super::log::{FindingId, FindingLog};
use super::source::Sources;
use crate::evidence::{Address, Buffer, BufferId, Buffers, ByteSet, Call, Laboratory, Number, Op, Stack};
use crate::findings::{ElementHistory, ElementName, Finding, Holdings, Severity};

const USUAL: Capacity = Capacity { writes: 32, bytes: 64 << 20 };
const WHEN_ASKED: Capacity = Capacity { writes: 256, bytes: 1 << 30 };
/// The most buffers whose contents are summed up.
const MOST_HOLDINGS: usize = 100;
/// An output of no more bytes than this is searched for NaN now and then even without suspicion.
const SMALL: u64 = 64 << 10;

/// One kernel's output to the buffers of one allocating line, however often it is delivered.
type OutputKey = (Stack, Option<String>, Address);

/// A finding that waits for the end of the run, and the buffers that its value went through.
type Pending = (Finding, Vec<BufferId>);

#[derive(Default)]
struct Output {
    deliveries: u64,
    has_been_nonzero: bool,
    zero: Option<Pending>,
    non_finite: Option<Pending>,
    /// How often each infinity or NaN has been delivered, by its bits.
    sightings: FxHashMap<u64, u64>,
}

pub(super) struct ValueChecker {
    sources: Sources,
    history: History,
    recorder: Recorder,
    /// In order of first delivery.
    outputs: Vec<Output>,
    output_indices: FxHashMap<OutputKey, usize>,
    /// The managed and pinned buffers that kernels have written since they were last judged.
    unjudged: Vec<BufferId>,
    holdings: BTreeMap<BufferId, Holdings>,
    answers: Vec<(ElementName, Option<ElementHistory>)>,
    /// Whether memory may have been written without being seen.
    pub is_blind: bool,
}

impl ValueChecker {
    pub fn new(sources: Sources) -> Self {
        let (recorder, outputs, output_indices, unjudged, holdings, answers) = Default::default();
        let history = History::new(USUAL);
        Self { sources, history, recorder, outputs, output_indices, unjudged, holdings, answers, is_blind: false }
    }

    /// Asks for the histories of some elements. To be called before the run.
    pub fn ask(&mut self, elements: &[ElementName]) {
        if !elements.is_empty() {
            (self.history.capacity, self.recorder.keeps_every_launch) = (WHEN_ASKED, true);
            self.answers = elements.iter().map(|element| (element.clone(), None)).collect();
        }
    }

    pub fn launch(&mut self, ended: &EndedLaunch, buffers: &Buffers, lab: &mut dyn Laboratory) {
        self.recorder.launch(ended, &mut self.history, buffers, lab);
        for buffer in ended.footprints.keys().map(|&id| &buffers[id]).chain(ended.launch.given(buffers)) {
            if buffer.memory.is_host_visible() && !self.unjudged.contains(&buffer.id) {
                self.unjudged.push(buffer.id);
            }
        }
    }

    pub fn call(&mut self, call: &Call, buffers: &Buffers, lab: &mut dyn Laboratory) {
        let Ok(made) = call.result else { return };
        match call.op {
            Op::Pin { .. } => buffers
                .at(Address(made))
                .into_iter()
                .for_each(|buffer| self.history.of_mut(buffer.id).is_registered = true),
            Op::Launch(request) if request.returns_error => _ = self.history.untyped.insert(call.stack.clone()),
            _ => {}
        }
        let Some(moved) = call.op.movement(buffers).filter(|moved| moved.to.width > 0 && moved.to.height > 0) else {
            return;
        };
        let reaches_host = recording::buffer_of(moved.to, buffers).is_none_or(|buffer| buffer.memory.is_host_visible());
        if let Some(from) = moved.from.filter(|_| reaches_host)
            && let Some(buffer) = recording::buffer_of(from, buffers)
        {
            self.deliver(buffer, || recording::offsets(from, buffer), Some(&call.stack), buffers, lab);
        }
        recording::transfer(moved, &call.stack, &mut self.history, buffers);
    }

    /// Takes a last look at some buffers.
    pub fn leaving(&mut self, leaving: &[BufferId], buffers: &Buffers, lab: &mut dyn Laboratory) {
        // An output is judged now even if it stays, since its inputs may be among those that go.
        for id in std::mem::take(&mut self.unjudged) {
            let (buffer, history) = (&buffers[id], self.history.of(id));
            // What a later kernel has read may never have been meant for the host.
            let later = history.last_user.as_ref().filter(|user| user.time > history.last_change());
            if buffer.freed.is_none() && !later.is_some_and(|user| user.inputs.contains(&id)) {
                self.deliver(buffer, || (0..buffer.size).into(), None, buffers, lab);
            }
        }
        for buffer in leaving.iter().map(|&id| &buffers[id]).filter(|buffer| !self.history.of(buffer.id).is_registered)
        {
            let history = self.history.of(buffer.id);
            let has_values = history.last_change() > 0 || buffer.memory.is_host_visible() || buffer.symbol.is_some();
            if has_values
                && self.holdings.len() < MOST_HOLDINGS
                && let Some(ty) = history.element
            {
                self.holdings.extend(scan::holdings(lab, buffer, ty).map(|holdings| (buffer.id, holdings)));
            }
            for (element, answer) in &mut self.answers {
                *answer = why::answer(element, buffer, &self.history, buffers, lab).or(answer.take());
            }
        }
    }

    /// Judges bytes that reach the host, by a copy or where they lie.
    fn deliver(
        &mut self,
        buffer: &Buffer,
        offsets: impl FnOnce() -> ByteSet,
        copy: Option<&Stack>,
        buffers: &Buffers,
        lab: &mut dyn Laboratory,
    ) {
        let history = self.history.of(buffer.id);
        let Some(past) = history.last_writer.as_ref().or(history.last_user.as_ref()) else { return };
        let (Some(ty), false) = (history.element, history.is_registered) else { return };
        let key = (buffer.allocated.clone(), buffer.name.clone(), past.launch.function);
        let index = *self.output_indices.entry(key).or_insert(self.outputs.len());
        self.outputs.resize_with(self.output_indices.len(), Output::default);
        let output = &mut self.outputs[index];
        output.deliveries += 1;

        // A device does not notice a sum that overflows in an atomic.
        let is_due = output.deliveries.is_power_of_two();
        let is_suspect = history.first_stores.0.iter().any(Option::is_some) || is_due && buffer.size <= SMALL;
        let is_reported = output.non_finite.as_ref().is_some_and(|(finding, _)| finding.severity != Severity::Note);
        let float_type = history.float_type().filter(|_| is_suspect && !is_reported);
        if output.has_been_nonzero && float_type.is_none() {
            return;
        }
        let context = Context { history: &self.history, buffers, sources: &self.sources, is_blind: self.is_blind };
        let mut delivery = Delivery { buffer, ty, bytes: offsets(), copy };
        if history.last_writer.is_some() {
            delivery.bytes = delivery.bytes.without(&delivery.bytes.without(&history.output));
        }
        if delivery.bytes.is_empty() {
            return;
        }
        output.has_been_nonzero = output.has_been_nonzero || !scan::is_all_zero(lab, buffer, ty, &delivery.bytes);
        if output.has_been_nonzero {
            output.zero = None;
        } else if history.last_writer.is_none() {
            let finding = zero::untouched(past, &delivery, buffers)
                .filter(|_| !self.is_blind && history.last_change() < past.time);
            output.zero = finding.map(|finding| (finding, vec![buffer.id]));
        } else if output.zero.is_none()
            && is_due
            && let Some(offset) = delivery.typical_offset()
        {
            let chain = trace(&context, buffer, offset, ty.number(0), lab);
            output.zero = zero::finding(&chain, &delivery, &context).map(|finding| (finding, chain.buffers));
        }
        if let Some(ty) = float_type.filter(|_| output.has_been_nonzero && history.last_writer.is_some()) {
            output.judge_non_finite(&Delivery { ty, ..delivery }, &context, lab);
        }
    }

    /// Files what has been found. `explanation` gives the finding that accounts for a buffer's contents.
    pub fn conclude(&self, log: &mut FindingLog, explanation: impl Fn(BufferId) -> Option<FindingId>) {
        for (finding, buffers) in self.outputs.iter().filter_map(|output| output.non_finite.as_ref()) {
            log.file_unless(buffers.iter().copied().find_map(&explanation), finding.clone());
        }
        // The note is there so that zeros are never called clean. After an error it would only be noise.
        if !log.has_alarm() {
            let zeros = self.outputs.iter().filter_map(|output| output.zero.as_ref());
            zeros.for_each(|(finding, buffers)| {
                log.file_unless(buffers.iter().copied().find_map(&explanation), finding.clone());
            });
        }
    }

    pub fn holdings(&self, buffer: BufferId) -> Option<Holdings> {
        self.holdings.get(&buffer).cloned()
    }

    pub fn answers(&self, buffers: &Buffers) -> Vec<ElementHistory> {
        let answer =
            |(element, answer): &(_, Option<_>)| answer.clone().unwrap_or_else(|| why::unanswered(element, buffers));
        self.answers.iter().map(answer).collect()
    }
}

fn trace(context: &Context, buffer: &Buffer, offset: u64, value: Number, lab: &mut dyn Laboratory) -> Chain {
    let element = Element { buffer: buffer.id, offset, value, before: context.history.now + 1 };
    Tracer::trace(Past::new(context.history, context.buffers, lab), element, false)
}

impl Output {
    fn judge_non_finite(&mut self, delivery: &Delivery, context: &Context, lab: &mut dyn Laboratory) {
        let found = scan::non_finite(lab, delivery.buffer, delivery.ty, &delivery.bytes);
        for each in &found {
            // One that the program keeps delivering as a marker is traced ever more rarely.
            let sightings = self.sightings.entry(each.value.bits).or_default();
            *sightings += 1;
            for &offset in each.ends.iter().take(each.count as usize).filter(|_| sightings.is_power_of_two()) {
                let chain = trace(context, delivery.buffer, offset, each.value, lab);
                if let Some(finding) = not_a_number::finding(&chain, &found, delivery, context) {
                    let is_certain = finding.severity != Severity::Note;
                    self.non_finite = Some((finding, chain.buffers));
                    if is_certain {
                        return;
                    }
                }
            }
        }
    }
}
