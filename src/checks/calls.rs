//! Sends each of the host's calls to the checks that it concerns.

use super::Checker;
use super::host::{self, BufferUse};
use super::log::FindingId;
use super::padding::ScalarSizes;
use super::source::Statement;
use crate::evidence::{Buffer, Buffers, ByteSet, Call, CudaError, Memory, Movement, Op, Rows};
use crate::findings::{Mode, Severity, amount};

impl Checker {
    pub(super) fn succeeded(&mut self, call: &Call, made: u64, buffers: &Buffers) {
        self.streams.follow(&call.op, made);
        if let Op::Allocate { .. } | Op::AllocateRows { .. } | Op::Pin { .. } = call.op {
            buffers.iter().next_back().into_iter().for_each(|buffer| self.contents.allocate(buffer));
        }
        if let Some(moved) = call.op.movement(buffers).filter(|moved| moved.to.width > 0 && moved.to.height > 0) {
            if let Op::CopySymbol { offset: 1..=4, .. } = call.op
                && let Some(finding) = host::kind_as_offset(call, &Statement::at(&call.stack, &self.sources))
            {
                self.log.file(finding);
            }
            // Reading the source is slow beside a copy, so each line is looked at once.
            if self.copying_lines.insert(call.stack.clone())
                && let Some(finding) = host::address_of_pointer(call, buffers, &self.sources)
            {
                let cause = self.log.file(finding);
                buffers.at(moved.to.start).into_iter().for_each(|buffer| self.contents.blame(buffer.id, cause));
            }
            self.transfer(call, moved, buffers);
        }
        call.op.wait(buffers).into_iter().for_each(|wait| self.streams.wait(wait));
    }

    /// Returns the finding for an error that began with this call.
    pub(super) fn failed(&mut self, call: &Call, error: CudaError, buffers: &Buffers) -> Option<FindingId> {
        let refused = self.refused.take();
        if let Some(fault) = self.fault.as_mut().filter(|_| error.is_fault()) {
            fault.failed_calls += 1;
            fault.first_failed.get_or_insert_with(|| call.clone());
            return None;
        }
        let statement = || Statement::at(&call.stack, &self.sources);
        let variables = || buffers.live().filter(|buffer| buffer.symbol.is_some()).collect::<Vec<_>>();
        let (finding, blamed_on): (_, Vec<&Buffer>) = match call.op {
            Op::LastError { .. } => return None,
            Op::Launch { .. } => {
                let given = refused.iter().flat_map(|launch| launch.given(buffers)).chain(variables()).collect();
                (host::refusal(call, refused.as_ref(), error, &self.limits), given)
            }
            _ if error.means_no_image() => (host::refusal(call, None, error, &self.limits), variables()),
            _ if error == CudaError::INVALID_SYMBOL => {
                (host::invalid_symbol(call, &statement(), buffers)?, variables())
            }
            Op::Free { address, .. } | Op::Unpin { address } => {
                let earlier = buffers
                    .at(address)
                    .filter(|buffer| buffer.freed.is_some())
                    .and_then(|buffer| self.contents.blamed_on(buffer.id));
                let explained = earlier.filter(|&cause| self.log.finding(cause).mode == Mode::UseAfterFree);
                return Some(self.log.file_unless(explained, host::failed_free(call, address, buffers)));
            }
            Op::Allocate { size, .. } => {
                let place =
                    call.stack.first().map(|location| format!(" on line {}", location.line)).unwrap_or_default();
                self.contents.fail_allocation(format!(
                    "the `{}` of {}{place} returned `{error}`",
                    call.api,
                    amount(size, "byte")
                ));
                return None;
            }
            _ => {
                let (finding, ends) =
                    host::failed_copy(call, call.op.movement(buffers)?, error, &statement(), &self.contents, buffers);
                (host::kind_as_offset(call, &statement()).unwrap_or(finding), ends)
            }
        };
        // The same misfit build, freed buffer or short allocation fails one call after another.
        let earlier = blamed_on.iter().filter_map(|buffer| self.contents.blamed_on(buffer.id)).chain(self.no_image);
        let is_launch = matches!(call.op, Op::Launch { .. });
        let repeats = |mode| {
            mode == finding.mode && (error.means_no_image() || (!is_launch && error != CudaError::INVALID_SYMBOL))
        };
        let explained = earlier.into_iter().find(|&cause| repeats(self.log.finding(cause).mode));
        let cause = self.log.file_unless(explained, finding);
        blamed_on.into_iter().for_each(|buffer| self.contents.blame(buffer.id, cause));
        if error.means_no_image() {
            self.no_image = Some(cause);
        }
        if let Op::Launch(request) = call.op {
            self.refusals.add(cause, request, error);
        }
        Some(cause)
    }

    /// Follows the bytes of a copy or memset.
    fn transfer(&mut self, call: &Call, moved: Movement, buffers: &Buffers) {
        let place = |rows: Rows| {
            let buffer = buffers.at(rows.start).filter(|buffer| buffer.freed.is_none())?;
            Some((
                buffer,
                rows.each().map(|row| row.start - buffer.base.0..row.end - buffer.base.0).collect::<ByteSet>(),
            ))
        };
        let (to, from) = (place(moved.to), moved.from.and_then(place));
        let on_device =
            |end: &Option<(&Buffer, ByteSet)>| end.as_ref().is_some_and(|end| !end.0.memory.is_host_visible());

        let mut uses = Vec::new();
        uses.extend(
            from.iter().map(|(buffer, bytes)| (buffer.id, BufferUse { read: bytes.clone(), ..BufferUse::default() })),
        );
        uses.extend(
            to.iter().map(|(buffer, bytes)| (buffer.id, BufferUse { written: bytes.clone(), ..BufferUse::default() })),
        );
        self.enqueue(moved.when.stream, &format!("`{}`", call.api), &call.stack, uses, buffers);
        let (mut undefined, mut widths) = (ByteSet::default(), ScalarSizes::default());
        if let (Some((source, bytes)), Some(rows)) = (&from, moved.from) {
            match &to {
                Some((target, _)) if target.memory == Memory::Device => {
                    if let Some((defined, source_widths)) = self.contents.gaps(source) {
                        widths = source_widths;
                        for (read, written) in rows.each().zip(moved.to.each()) {
                            let shift = (written.start - target.base.0).wrapping_sub(read.start - source.base.0);
                            let gaps = defined.runs_in(read.start - source.base.0..read.end - source.base.0, false);
                            gaps.for_each(|gap| {
                                undefined.insert(gap.start.wrapping_add(shift)..gap.end.wrapping_add(shift))
                            });
                        }
                    }
                    if let Some(cause) = self.contents.blamed_on(source.id) {
                        self.contents.blame(target.id, cause);
                    }
                }
                _ => {
                    if let Some(finding) = host::unwritten_output(call, source, bytes, &self.contents, buffers) {
                        let is_alarm = finding.severity != Severity::Note;
                        let cause = self.log.file_unless(self.explanation(source.id), finding);
                        if is_alarm {
                            self.contents.blame(source.id, cause);
                        }
                    }
                }
            }
            self.contents.copy_out(
                source.id,
                bytes,
                (!on_device(&to)).then_some((&call.stack, moved.when.asynchronous)),
            );
        }
        if let Some((target, bytes)) = &to {
            self.contents.upload(target.id, bytes, &undefined, widths, &call.stack);
        }
    }
}
