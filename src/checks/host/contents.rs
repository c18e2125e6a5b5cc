//! What each buffer holds: which bytes have a value, and where that came from.

use std::sync::Arc;

use rustc_hash::FxHashMap;

use super::producer::Producer;
use crate::checks::coverage;
use crate::checks::kernel::{MemoryObject, Targets};
use crate::checks::log::FindingId;
use crate::checks::matrices::Layouts;
use crate::checks::scalars::ScalarSizes;
use crate::checks::words::{name, unit};
use crate::evidence::{
    Address, Buffer, BufferId, Buffers, ByteSet, Call, Footprint, Footprints, Laboratory, Launch, Memory, Moment, Stack,
};
use crate::findings::{Cause, Finding, amount};

/// The bytes of a pointer.
pub(super) const POINTER: u64 = 8;

/// The latest output of a kernel or a library in a buffer.
pub(in crate::checks) struct KernelOutput {
    pub producer: Producer,
    /// A line that writes the buffer.
    pub line: Stack,
    pub bytes: u64,
}

/// What has been done to one buffer.
#[derive(Default)]
pub(in crate::checks) struct BufferState {
    /// The bytes that have a real value; `None` if all have, as far as is known.
    defined: Option<ByteSet>,
    /// The bytes that count as defined only because host code has had the chance to write them.
    left_to_host: ByteSet,
    pub widths: ScalarSizes,
    pub uploaded: ByteSet,
    pub read: ByteSet,
    pub written: ByteSet,
    pub(super) has_atomics: bool,
    /// Whether something unseen may have written it.
    is_lost: bool,
    pub copied_back: ByteSet,
    pub contested: ByteSet,
    /// The latest launch that had the buffer among its arguments.
    pub given_to: Option<Arc<Launch>>,
    /// Whether that launch read some input and could store here, so that the data decided that it did not.
    pub(super) is_optional: bool,
    /// Whether it has room for just one of that launch's stores, and the launch could write nothing else.
    pub(super) is_sole_result: bool,
    pub(super) upload: Option<Stack>,
    pub output: Option<KernelOutput>,
    /// For a variable, whether host code has assigned to the placeholder that stands for it.
    pub(super) placeholder_set: bool,
    blamed_on: Option<FindingId>,
}

impl BufferState {
    fn define(&mut self, bytes: &ByteSet) {
        self.defined.iter_mut().for_each(|defined| defined.add(bytes));
        self.left_to_host.subtract(bytes);
    }
}

/// Whether host code has written any of these bytes, which nothing was seen to write: they are no longer all zero.
pub(in crate::checks) fn filled_by_host(
    buffer: &Buffer,
    gaps: &ByteSet,
    moment: Moment,
    lab: &mut dyn Laboratory,
) -> bool {
    let Some(extent) = gaps.extent().filter(|_| buffer.memory.is_host_visible()) else { return false };
    let mut bytes = vec![0; (extent.end - extent.start) as usize];
    lab.read(Address(buffer.base.0 + extent.start), &mut bytes, moment)
        && gaps.runs().flatten().any(|offset| bytes[(offset - extent.start) as usize] != 0)
}

#[derive(Default)]
pub(in crate::checks) struct Contents {
    states: FxHashMap<BufferId, Box<BufferState>>,
    pub layouts: Layouts,
    /// The pinned and managed buffers that have unwritten bytes, until the host may have written those.
    host_visible: Vec<BufferId>,
    /// Whether memory may have been used without being seen.
    blind: bool,
}

impl Contents {
    pub fn state(&self, id: BufferId) -> Option<&BufferState> {
        self.states.get(&id).map(Box::as_ref)
    }

    fn state_mut(&mut self, id: BufferId) -> &mut BufferState {
        self.states.entry(id).or_default()
    }

    pub fn forget(&mut self, id: BufferId) {
        self.states.remove(&id);
        self.host_visible.retain(|&other| other != id);
        self.layouts.forget(id);
    }

    pub fn is_blind(&self) -> bool {
        self.blind
    }

    pub fn go_blind(&mut self) {
        self.blind = true;
    }

    /// Any byte of the buffer may have been written.
    pub fn lose_track(&mut self, buffer: &Buffer) {
        let state = self.state_mut(buffer.id);
        (state.defined, state.left_to_host, state.is_lost) = (None, ByteSet::default(), true);
    }

    pub fn is_unused(&self, id: BufferId) -> bool {
        let is_used = |state: &BufferState| {
            state.is_lost || state.given_to.is_some() || state.output.is_some() || !state.read.is_empty()
        };
        !self.blind && !self.state(id).is_some_and(is_used)
    }

    /// The bytes that only the host can have written, unseen.
    pub fn left_to_host(&self, id: BufferId) -> Option<&ByteSet> {
        self.state(id).filter(|_| !self.blind).map(|state| &state.left_to_host)
    }

    /// These bytes have been given a value.
    pub fn define(&mut self, id: BufferId, bytes: &ByteSet) {
        self.state_mut(id).define(bytes);
    }

    /// Whether every write to a buffer has been seen.
    pub fn is_followed(&self, buffer: &Buffer) -> bool {
        !self.blind && buffer.memory == Memory::Device && self.state(buffer.id).is_some_and(|state| !state.is_lost)
    }

    pub fn set_placeholder(&mut self, variable: BufferId) {
        self.state_mut(variable).placeholder_set = true;
    }

    /// The finding that accounts for whatever is missing from a buffer.
    pub fn blamed_on(&self, id: BufferId) -> Option<FindingId> {
        self.state(id)?.blamed_on
    }

    pub fn blame(&mut self, id: BufferId, cause: FindingId) {
        self.state_mut(id).blamed_on.get_or_insert(cause);
    }

    pub fn allocate(&mut self, buffer: &Buffer) {
        self.state_mut(buffer.id).defined = (buffer.memory == Memory::Device).then(ByteSet::default);
    }

    /// These bytes have no real value, and the host has written all the others that were left to it.
    pub fn unset_only(&mut self, buffer: &Buffer, bytes: &ByteSet) {
        self.state_mut(buffer.id).left_to_host = ByteSet::default();
        if !bytes.is_empty() {
            self.unset(buffer, bytes);
        }
    }

    /// These bytes have no real value.
    pub fn unset(&mut self, buffer: &Buffer, bytes: &ByteSet) {
        let defined = &mut self.state_mut(buffer.id).defined;
        let is_new = defined.is_none();
        defined.get_or_insert_with(|| (0..buffer.size).into()).subtract(bytes);
        self.host_visible.extend((is_new && buffer.memory.is_host_visible()).then_some(buffer.id));
    }

    /// Host code runs again, and its stores to pinned and managed memory are unseen. So only the bytes
    /// that `are_out_of_reach` gives for a buffer still count as unwritten. But a buffer that only kernels have written
    /// stays as it is until the host `has_waited`.
    pub fn return_to_host(
        &mut self,
        buffers: &Buffers,
        has_waited: bool,
        are_out_of_reach: impl Fn(BufferId) -> ByteSet,
    ) {
        for id in std::mem::take(&mut self.host_visible) {
            let is_kernels_own = |state: &BufferState| {
                state.output.is_some()
                    && state.defined.as_ref().is_some_and(|defined| defined.is_subset(&state.written))
            };
            if !has_waited && self.state(id).is_some_and(is_kernels_own) {
                self.host_visible.push(id);
                continue;
            }
            let (state, unset) = (self.state_mut(id), are_out_of_reach(id));
            if let Some(defined) = state.defined.take() {
                state.left_to_host.add(&ByteSet::from(0..buffers[id].size).without(&defined).without(&unset));
            }
            if !unset.is_empty() {
                self.unset(&buffers[id], &unset);
            }
        }
    }

    /// The bytes that have a real value, unless every byte has one.
    pub fn defined(&self, buffer: &Buffer) -> Option<&ByteSet> {
        self.state(buffer.id)?.defined.as_ref().filter(|defined| !self.blind && !defined.covers(0..buffer.size))
    }

    /// A copy or memset fills `bytes`, with scalars of these sizes where that is known.
    pub fn upload(&mut self, id: BufferId, bytes: &ByteSet, widths: ScalarSizes, call: &Call) {
        let state = self.state_mut(id);
        state.define(bytes);
        state.uploaded.add(bytes);
        state.widths.add(widths);
        state.upload = Some(Arc::clone(&call.stack));
    }

    pub fn copy_back(&mut self, id: BufferId, bytes: &ByteSet) {
        self.state_mut(id).copied_back.add(bytes);
    }

    /// A launch has ended.
    pub fn launch(
        &mut self,
        (launch, targets): (&Arc<Launch>, &Targets),
        footprints: &Footprints,
        contested: &[(BufferId, ByteSet)],
        buffers: &Buffers,
    ) {
        let has_input = footprints.values().any(|footprint| !footprint.read.is_empty());
        for buffer in launch.given(buffers) {
            let state = self.state_mut(buffer.id);
            state.given_to = Some(Arc::clone(launch));
            state.is_optional = has_input && !targets.writing_line(buffer.id).is_empty();
            state.is_sole_result = targets.writes_only(buffer.id)
                && targets.widths(MemoryObject::Buffer(buffer.id)).element() == buffer.size;
        }
        for (id, bytes) in contested {
            self.state_mut(*id).contested.add(bytes);
        }
        for (&id, footprint) in footprints {
            self.add_widths(id, targets.widths(MemoryObject::Buffer(id)));
            self.touch(id, footprint, || (Producer::Launch(Arc::clone(launch)), targets.writing_line(id)));
        }
    }

    /// A library has done what a call asked for.
    pub fn library_call(&mut self, call: &Call, footprints: &Footprints) {
        for (&id, footprint) in footprints {
            self.touch(id, footprint, || (Producer::Library(call.api), Arc::clone(&call.stack)));
        }
    }

    pub fn add_widths(&mut self, id: BufferId, widths: ScalarSizes) {
        self.state_mut(id).widths.add(widths);
    }

    /// `writer` says who wrote the buffer and where, and is asked only if it was written.
    fn touch(&mut self, id: BufferId, footprint: &Footprint, writer: impl FnOnce() -> (Producer, Stack)) {
        let (state, written) = (self.state_mut(id), footprint.changed());
        state.read.add(&footprint.read);
        state.has_atomics |= !footprint.updated.is_empty();
        if !written.is_empty() {
            let (producer, line) = writer();
            state.written.add(&written);
            state.define(&written);
            state.output = Some(KernelOutput { producer, line, bytes: written.len() });
        }
    }

    /// Whether all that was uploaded to a buffer is as many bytes as it has elements of this size.
    pub fn was_filled_in_elements(&self, buffer: &Buffer, element: u64) -> bool {
        element > 1 && self.state(buffer.id).is_some_and(|state| state.uploaded.len() * element == buffer.payload())
    }

    /// Adds to a finding how a buffer came to be only partly filled, and says whether it was. The fix is
    /// set where the evidence shows one.
    pub fn explain_gaps(&self, finding: Finding, buffer: &Buffer, mut widths: ScalarSizes) -> (Finding, bool) {
        let Some((state, defined)) = self.state(buffer.id).zip(self.defined(buffer)) else { return (finding, false) };
        widths.add(state.widths);
        let (element, size) = (widths.element(), buffer.payload());
        let in_elements = self.was_filled_in_elements(buffer, element);
        let finding = match (&state.output, &state.upload) {
            _ if defined.is_empty() => return (finding, false),
            (Some(output), _) if !in_elements => {
                let (kernel, written) = (output.producer.name(), output.bytes / element);
                let label = format!("`{kernel}` writes {written} of {}", amount(size / element, unit(element)));
                finding.produced_by(&output.producer).line(output.line.first(), label)
            }
            (_, Some(upload)) => {
                let filled = state.uploaded.len();
                let finding = finding.at(upload, format!("fills {filled} of the {size} bytes of {}", name(buffer)));
                if let Some((cause, note)) = coverage::width_as_pitch(buffer, &state.uploaded, "this call") {
                    let fix =
                        "fill it with `cudaMemcpy2D` or `cudaMemset2D`, and the pitch that the allocation returned";
                    return (finding.note(note).caused_by(cause).fix(fix), true);
                }
                match in_elements {
                    true => finding
                        .note(format!("{filled} is the number of elements, but the call counts bytes"))
                        .caused_by(Cause::SizeInElements { line: upload.first().cloned(), element })
                        .fix("multiply the count by `sizeof` of the element"),
                    false if filled == POINTER && element != POINTER => finding
                        .note(format!(
                            "{POINTER} is what `sizeof` gives for a pointer, or for an array that is a parameter"
                        ))
                        .caused_by(Cause::SizeOfPointer { line: upload.first().cloned(), needed: size })
                        .fix("give the call `count * sizeof(element)` bytes"),
                    false => finding.fix(format!("fill all of {} that is used", name(buffer))),
                }
            }
            _ => finding,
        };
        (finding, true)
    }
}
