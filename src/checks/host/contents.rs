//! What each buffer holds: which bytes have a value, where it came from, and who has read it.

use std::sync::Arc;

use crate::checks::coverage;
use crate::checks::kernel::{MemoryObject, Targets};
use crate::checks::log::FindingId;
use crate::checks::padding::ScalarSizes;
use crate::checks::words::{name, unit};
use crate::evidence::{Buffer, BufferId, Buffers, ByteSet, Footprints, Launch, Memory, Stack};
use crate::findings::{Finding, amount};

/// The latest kernel output in a buffer.
pub(super) struct KernelOutput {
    pub launch: Arc<Launch>,
    /// Which of the run's launches it was.
    pub number: u64,
    /// A line of the kernel that writes the buffer.
    pub line: Stack,
    pub bytes: u64,
    /// The bytes that nobody has read since.
    pub unread: ByteSet,
    /// The bytes that were unread when the launch ended.
    pub offered: u64,
    /// Whether the data decided where it went.
    pub scattered: bool,
    /// Whether the launch built on the contents that it replaced.
    pub in_place: bool,
    /// Whether an earlier launch had read them.
    pub recycled: bool,
    /// Whether a later kernel has read any of it.
    pub passed_on: bool,
    /// The host's latest copy from it: the line, whether it was asynchronous, and the offsets.
    pub fetched: Option<(Stack, bool, std::ops::Range<u64>)>,
    /// A copy or memset that has since written over it.
    pub overwritten: Option<Stack>,
}

impl KernelOutput {
    pub fn is_used(&self, buffer: &Buffer) -> bool {
        self.passed_on || self.fetched.is_some() || buffer.memory.is_host_visible()
    }
}

/// What has been done to one buffer.
#[derive(Default)]
pub(in crate::checks) struct BufferState {
    /// Left empty for a buffer whose bytes all count as having a value.
    pub(super) defined: ByteSet,
    pub widths: ScalarSizes,
    pub uploaded: ByteSet,
    pub read: ByteSet,
    pub written: ByteSet,
    pub copied_back: ByteSet,
    pub contested: ByteSet,
    /// The latest launch that had the buffer among its arguments.
    pub given_to: Option<Arc<Launch>>,
    pub(super) upload: Option<Stack>,
    pub(super) output: Option<KernelOutput>,
    /// The number of the latest launch that touched the buffer.
    pub(super) last_use: u64,
    /// How many launches there had been when the host last copied back a kernel's output from here.
    pub(super) delivered: Option<u64>,
    /// For a variable, whether host code has assigned to the placeholder that stands for it.
    pub(super) placeholder_set: bool,
    blamed_on: Option<FindingId>,
}

#[derive(Default)]
pub(in crate::checks) struct Contents {
    states: Vec<BufferState>,
    launches: u64,
    /// The number of the latest launch before which a kernel's output reached the host.
    pub(super) last_delivery: u64,
    /// The launch number and size of each output that was used, and has since been written over.
    pub(super) replaced: Vec<(u64, u64)>,
    /// Whether memory may have been used without being seen.
    blind: bool,
    failed_allocation: Option<String>,
}

impl Contents {
    pub fn state(&self, id: BufferId) -> Option<&BufferState> {
        self.states.get(id.0 as usize)
    }

    fn state_mut(&mut self, id: BufferId) -> &mut BufferState {
        let index = id.0 as usize;
        if self.states.len() <= index {
            self.states.resize_with(index + 1, BufferState::default);
        }
        &mut self.states[index]
    }

    pub fn is_blind(&self) -> bool {
        self.blind
    }

    pub fn go_blind(&mut self) {
        self.blind = true;
    }

    /// Any byte of the buffer may have been read or written.
    pub fn lose_track(&mut self, buffer: &Buffer) {
        let state = self.state_mut(buffer.id);
        state.defined.insert(0..buffer.size);
        state.output = None;
    }

    pub fn set_placeholder(&mut self, variable: BufferId) {
        self.state_mut(variable).placeholder_set = true;
    }

    pub fn failed_allocation(&self) -> Option<&str> {
        self.failed_allocation.as_deref()
    }

    pub fn fail_allocation(&mut self, description: String) {
        self.failed_allocation = Some(description);
    }

    /// The finding that accounts for whatever is missing from a buffer.
    pub fn blamed_on(&self, id: BufferId) -> Option<FindingId> {
        self.state(id)?.blamed_on
    }

    pub fn blame(&mut self, id: BufferId, cause: FindingId) {
        self.state_mut(id).blamed_on.get_or_insert(cause);
    }

    pub fn allocate(&mut self, buffer: &Buffer) {
        self.state_mut(buffer.id);
    }

    /// The bytes that have a value, and the sizes of what was stored, unless every byte has one.
    /// Variables start as zero, and the host's own stores to managed and pinned memory are unseen.
    pub fn gaps(&self, buffer: &Buffer) -> Option<(&ByteSet, ScalarSizes)> {
        let state = self.state(buffer.id).filter(|_| buffer.memory == Memory::Device && !self.blind)?;
        (!state.defined.covers(0..buffer.size)).then_some((&state.defined, state.widths))
    }

    /// A copy or memset fills `bytes`, of which the `undefined` ones come from unwritten memory.
    pub fn upload(&mut self, id: BufferId, bytes: &ByteSet, undefined: &ByteSet, widths: ScalarSizes, stack: &Stack) {
        let state = self.state_mut(id);
        state.defined.add(bytes);
        state.defined.subtract(undefined);
        state.uploaded.add(bytes);
        state.widths.add(widths);
        state.upload = Some(Arc::clone(stack));
        if let Some(output) = state.output.as_mut().filter(|output| output.unread.overlaps(bytes)) {
            output.overwritten.get_or_insert_with(|| Arc::clone(stack));
        }
    }

    /// A copy reads `bytes`: for the host if `fetch` gives its line and whether it is asynchronous.
    pub fn copy_out(&mut self, id: BufferId, bytes: &ByteSet, fetch: Option<(&Stack, bool)>) {
        let launches = self.launches;
        let state = self.state_mut(id);
        if fetch.is_some() {
            state.copied_back.add(bytes);
        }
        let Some(output) = &mut state.output else { return };
        output.unread.subtract(bytes);
        match (fetch, bytes.runs().next()) {
            (Some((stack, asynchronous)), Some(run)) => output.fetched = Some((Arc::clone(stack), asynchronous, run)),
            _ => return output.passed_on = true,
        }
        state.delivered = Some(launches);
        self.last_delivery = launches;
    }

    /// A launch has ended.
    pub fn launch(
        &mut self,
        targets: &Targets,
        footprints: &Footprints,
        contested: &[(BufferId, ByteSet)],
        buffers: &Buffers,
    ) {
        self.launches += 1;
        let (launch, number) = (Arc::new(targets.launch.clone()), self.launches);
        for buffer in launch.given(buffers) {
            self.state_mut(buffer.id).given_to = Some(Arc::clone(&launch));
        }
        for (id, bytes) in contested {
            self.state_mut(*id).contested.add(bytes);
        }
        for (&id, footprint) in footprints {
            let state = self.state_mut(id);
            state.widths.add(targets.widths(MemoryObject::Buffer(id)));
            let mut written = footprint.written.clone();
            written.add(&footprint.updated);
            let [in_place, recycled] = [&footprint.consumed, &state.read].map(|read| read.overlaps(&written));
            state.last_use = number;
            state.read.add(&footprint.read);
            if let Some(output) = state.output.as_mut().filter(|output| !output.passed_on) {
                output.passed_on = output.unread.overlaps(&footprint.consumed);
            }

            if written.is_empty() {
                continue;
            }
            state.written.add(&written);
            state.defined.add(&written);
            let replaced = state.output.replace(KernelOutput {
                launch: Arc::clone(&launch),
                number,
                line: targets.writing_line(id),
                bytes: written.len(),
                unread: footprint.unread.clone(),
                offered: footprint.unread.len(),
                scattered: targets.scatters(id),
                in_place,
                recycled,
                passed_on: false,
                fetched: None,
                overwritten: None,
            });
            if let Some(output) = replaced.filter(|output| output.is_used(&buffers[id])) {
                self.replaced.push((output.number, output.bytes));
            }
            if buffers[id].memory.is_host_visible() {
                self.last_delivery = number;
            }
        }
    }

    /// Adds to a finding how a buffer came to be only partly filled, and the fix for that. Says
    /// whether it was partly filled; if not, nothing is added.
    pub fn explain_gaps(&self, finding: Finding, buffer: &Buffer, mut widths: ScalarSizes) -> (Finding, bool) {
        let Some(state) = self.state(buffer.id).filter(|state| !state.defined.is_empty()) else {
            return (finding, false);
        };
        widths.add(state.widths);
        let (element, size) = (widths.element(), buffer.payload());
        let finding = match (&state.output, &state.upload) {
            (Some(output), _) => {
                let (written, elements) = (output.bytes / element, size / element);
                let (notes, fix) = coverage::explain(&output.launch, written, elements);
                let ignores_pitch = buffer.pitch.is_some() && written == elements;
                let fix = if ignores_pitch { coverage::PITCHED.into() } else { fix };
                let kernel = &output.launch.kernel.name;
                let label = format!("`{kernel}` writes {written} of {}", amount(elements, unit(element)));
                finding.launched(&output.launch).line(output.line.first(), label).notes(notes).fix(fix)
            }
            (None, Some(upload)) => {
                let filled = state.defined.len();
                let finding = finding.at(upload, format!("fills {filled} of the {size} bytes of {}", name(buffer)));
                match element > 1 && filled * element == size {
                    true => finding
                        .note(format!("{filled} is the number of elements, but the call counts bytes"))
                        .fix("multiply the count by `sizeof` of the element"),
                    false => finding.fix(format!("fill all of {} that is used", name(buffer))),
                }
            }
            (None, None) => return (finding, false),
        };
        (finding, true)
    }
}
