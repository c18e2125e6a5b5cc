//! Judges kernels' outputs as they reach the host. The findings wait for the end of the run, since a later
//! delivery can show that an output is not always zero.

use std::collections::BTreeMap;
use std::ops::Range;

use rustc_hash::FxHashMap;

use super::chain::{Chain, Element, Source, Tracer};
use super::delivery::{Context, Delivery};
use super::replay::Past;
use super::{not_a_number, scan, zero};
use crate::checks::log::{FindingId, FindingLog};
use crate::evidence::{Address, Buffer, BufferId, ByteSet, HostAccess, Laboratory, Number, Stack};
use crate::findings::{Finding, Mode, Severity};

/// A buffer no larger than this is searched for NaN now and then even without suspicion.
const SMALL: u64 = 256 << 10;

/// A buffer's allocating lines and name, and a kernel that writes it.
type OutputKey = (Stack, Option<String>, Address);

/// A finding, and where its value came from.
struct Pending {
    finding: Finding,
    buffers: Vec<BufferId>,
    is_of_unwritten: bool,
}

impl Pending {
    fn new(finding: Finding, chain: Chain) -> Self {
        Self { finding, is_of_unwritten: matches!(chain.source, Source::Unwritten(_)), buffers: chain.buffers }
    }
}

/// One kernel's output, however often it is allocated and delivered.
#[derive(Default)]
struct Output {
    deliveries: u64,
    has_been_nonzero: bool,
    zero: Option<Pending>,
    non_finite: Option<Pending>,
    /// How often each infinity or NaN has been delivered, by its bits.
    sightings: FxHashMap<u64, u64>,
}

struct InPlace {
    output: usize,
    /// From the first to the last. `None` in the host's own memory, which is not watched.
    bytes: Option<Range<u64>>,
    /// Whether a later kernel has read the buffer, so that it may never have been meant for the host.
    is_passed_on: bool,
}

/// How an output comes within the host's reach.
#[derive(Clone, Copy)]
pub(super) enum Occasion<'a> {
    Copy(&'a Stack),
    /// A launch has just left it in managed or pinned memory.
    Stored,
    /// It is still there at the last look.
    Left,
}

#[derive(Default)]
pub(super) struct Outputs {
    /// In order of first delivery.
    all: Vec<Output>,
    indices: FxHashMap<OutputKey, usize>,
    /// The infinities and NaNs that lie in managed or pinned buffers, and that the host has not been seen to read.
    found_in_place: BTreeMap<BufferId, InPlace>,
}

impl Outputs {
    /// Judges bytes that reach the host.
    pub fn deliver(
        &mut self,
        buffer: &Buffer,
        offsets: impl FnOnce() -> ByteSet,
        occasion: Occasion,
        context: &Context,
        lab: &mut dyn Laboratory,
    ) {
        let history = context.history.of(buffer.id);
        let Some(past) = history.last_writer.as_ref().or(history.last_user.as_ref()) else { return };
        let Some(ty) = history.element else { return };
        let copy = if let Occasion::Copy(stack) = occasion { Some(stack) } else { None };
        let is_delivery = !matches!(occasion, Occasion::Stored);
        let key = (buffer.allocated.clone(), buffer.name.clone(), past.launch.function);
        let index = *self.indices.entry(key).or_insert(self.all.len());
        self.all.resize_with(self.indices.len(), Output::default);
        if copy.is_some() {
            self.take_back(buffer.id);
        }
        let output = &mut self.all[index];
        output.deliveries += u64::from(is_delivery);

        // What is delivered over and over without suspicion is looked at ever more rarely.
        let (is_due, is_written) = (output.deliveries.is_power_of_two(), history.last_writer.is_some());
        let may_be_zero = is_delivery && !output.has_been_nonzero && (is_due || output.zero.is_some());
        let is_suspect = history.is_suspect() || is_due && buffer.size <= SMALL;
        let float_type = history.float_type().filter(|_| is_written && is_suspect && !output.has_alarm());
        if !may_be_zero && float_type.is_none() {
            return;
        }
        let bytes = offsets();
        let bytes = if is_written { bytes.intersection(&history.output) } else { bytes };
        let delivery = Delivery { buffer, ty, bytes, copy };
        if may_be_zero && !delivery.bytes.is_empty() {
            output.judge_zeros(&delivery, context, lab);
        }
        if let Some(ty) = float_type {
            let bytes = output.judge_non_finite(&Delivery { ty, ..delivery }, context, lab);
            if let (None, Some(bytes)) = (copy, bytes) {
                let bytes = (!history.is_registered).then_some(bytes);
                self.found_in_place.insert(buffer.id, InPlace { output: index, bytes, is_passed_on: false });
            }
        }
    }

    /// A managed or pinned buffer is copied or written before the host has read what was found there, so that was no result.
    pub fn take_back(&mut self, buffer: BufferId) {
        if let Some(output) = self.found_in_place.remove(&buffer).map(|found| &mut self.all[found.output]) {
            (output.non_finite, output.sightings) = Default::default();
        }
    }

    /// A kernel reads a managed or pinned buffer, and leaves it as it is.
    pub fn pass_on(&mut self, buffer: BufferId) {
        self.found_in_place.entry(buffer).and_modify(|found| found.is_passed_on = true);
    }

    /// The bytes whose use by the host would settle whether something is a result.
    pub fn watched(&self) -> impl Iterator<Item = (BufferId, Range<u64>)> {
        self.found_in_place.iter().filter_map(|(&id, found)| Some((id, found.bytes.clone()?)))
    }

    pub fn touch_in_place(&mut self, buffer: BufferId, offset: u64, access: &HostAccess) {
        let watched = self.found_in_place.get(&buffer).and_then(|found| found.bytes.as_ref());
        if !watched.is_some_and(|bytes| bytes.contains(&offset)) {
            return;
        }
        if access.write {
            self.take_back(buffer);
        } else if let Some(found) = self.found_in_place.remove(&buffer)
            && let Some(Pending { finding, .. }) = &mut self.all[found.output].non_finite
        {
            *finding = finding.clone().line(access.stack.first(), "the host reads the result here");
        }
    }

    /// Files what has been found. `explanation` gives the finding that accounts for a buffer's contents.
    pub fn conclude(&self, log: &mut FindingLog, explanation: impl Fn(BufferId) -> Option<FindingId>) {
        let is_passed_on = |index| self.found_in_place.values().any(|it| it.output == index && it.is_passed_on);
        let non_finite =
            (0..).zip(&self.all).filter_map(|(index, it)| it.non_finite.as_ref().filter(|_| !is_passed_on(index)));
        let mut pending: Vec<_> = non_finite.chain(self.all.iter().filter_map(|output| output.zero.as_ref())).collect();
        pending.sort_by_key(|each| each.finding.severity);
        for Pending { finding, buffers, is_of_unwritten } in pending {
            let read = log.first_of(Mode::UninitializedRead).filter(|_| *is_of_unwritten);
            log.file_unless(buffers.iter().copied().find_map(&explanation).or(read), finding.clone());
        }
    }
}

fn trace(context: &Context, buffer: &Buffer, offset: u64, value: Number, lab: &mut dyn Laboratory) -> Chain {
    let element = Element { buffer: buffer.id, offset, value, before: context.history.now + 1 };
    Tracer::trace(Past::new(context.history, context.buffers, lab), element, false)
}

impl Output {
    fn has_alarm(&self) -> bool {
        self.non_finite.as_ref().is_some_and(|pending| pending.finding.severity != Severity::Note)
    }

    fn judge_zeros(&mut self, delivery: &Delivery, context: &Context, lab: &mut dyn Laboratory) {
        let Delivery { buffer, ty, ref bytes, .. } = *delivery;
        if !scan::is_all_zero(lab, buffer, ty, bytes) {
            (self.has_been_nonzero, self.zero) = (true, None);
        } else if self.zero.is_none() {
            let offset = delivery.typical_offset().filter(|_| context.history.of(buffer.id).last_writer.is_some());
            let chain = offset.map(|offset| trace(context, buffer, offset, ty.number(0), lab));
            let traced = chain.and_then(|chain| Some(Pending::new(zero::finding(&chain, delivery, context)?, chain)));
            let untouched = |finding| Pending { finding, buffers: vec![buffer.id], is_of_unwritten: false };
            self.zero = traced.or_else(|| zero::untouched(delivery, context).map(untouched));
        }
    }

    /// Returns the bytes from the first to the last of the values that it has made a finding of.
    fn judge_non_finite(
        &mut self,
        delivery: &Delivery,
        context: &Context,
        lab: &mut dyn Laboratory,
    ) -> Option<Range<u64>> {
        let (found, mut bytes) = (scan::non_finite(lab, delivery.buffer, delivery.ty, &delivery.bytes), None);
        for each in &found {
            // One that the program keeps delivering as a marker is traced ever more rarely.
            let sightings = self.sightings.entry(each.value.bits).or_default();
            *sightings += 1;
            let traces = if sightings.is_power_of_two() { each.count as usize } else { 0 };
            for &offset in each.ends.iter().take(traces) {
                let chain = trace(context, delivery.buffer, offset, each.value, lab);
                if let Some(finding) = not_a_number::finding(&chain, &found, delivery, context) {
                    self.non_finite = Some(Pending::new(finding, chain));
                    bytes = Some(each.ends[0]..each.ends[1] + delivery.ty.size());
                }
                if self.has_alarm() {
                    return bytes;
                }
            }
        }
        bytes
    }
}
