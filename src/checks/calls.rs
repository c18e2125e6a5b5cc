//! Sends each of the host's calls to the checks that it concerns.

use super::Checker;
use super::host::{self, Moved, Use};
use super::ledger::Cause;
use super::padding::Widths;
use super::source::Statement;
use crate::evidence::{Buffer, Buffers, ByteSet, Call, CudaError, Memory, Op, Rows};
use crate::findings::{Mode, Severity, amount};

impl Checker {
    pub(super) fn succeeded(&mut self, call: &Call, made: u64, buffers: &Buffers) {
        // Alone among the ways to free, this one waits for nothing.
        if call.api != "cudaFreeAsync" {
            self.streams.follow(&call.op, made);
        }
        if let Op::Allocate { .. } | Op::AllocateRows { .. } | Op::Pin { .. } = call.op {
            buffers.iter().next_back().into_iter().for_each(|buffer| self.contents.allocate(buffer));
        }
        if let Some(moved) = host::moved(&call.op, buffers).filter(|moved| moved.to.width > 0 && moved.to.height > 0) {
            if let Op::CopySymbol { offset: 1..=4, .. } = call.op
                && let Some(finding) = host::kind_as_offset(call, &Statement::at(&call.stack, &self.sources))
            {
                self.ledger.file(finding);
            }
            // Reading the source is slow beside a copy, so each line is looked at once.
            if self.copying_lines.insert(call.stack.clone())
                && let Some(finding) = host::address_of_pointer(call, buffers, &self.sources)
            {
                let cause = self.ledger.file(finding);
                buffers.at(moved.to.start).into_iter().for_each(|buffer| self.contents.spoil(buffer.id, cause));
            }
            self.transfer(call, moved, buffers);
        }
    }

    /// Returns the finding for an error that began with this call.
    pub(super) fn failed(&mut self, call: &Call, error: CudaError, buffers: &Buffers) -> Option<Cause> {
        let refused = self.refused.take();
        if let Some(fault) = self.fault.as_mut().filter(|_| error.is_fault()) {
            fault.failed_calls += 1;
            fault.first_failed.get_or_insert_with(|| call.clone());
            return None;
        }
        let statement = || Statement::at(&call.stack, &self.sources);
        let variables = || buffers.live().filter(|buffer| buffer.symbol.is_some()).collect::<Vec<_>>();
        let (finding, spoiled): (_, Vec<&Buffer>) = match call.op {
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
                    .and_then(|buffer| self.contents.spoiled(buffer.id));
                let explained = earlier.filter(|&cause| self.ledger.finding(cause).mode == Mode::UseAfterFree);
                return Some(self.ledger.file_unless(explained, host::failed_free(call, address, buffers)));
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
                let (finding, ends) = host::failed_copy(
                    call,
                    host::moved(&call.op, buffers)?,
                    error,
                    &statement(),
                    &self.contents,
                    buffers,
                );
                (host::kind_as_offset(call, &statement()).unwrap_or(finding), ends)
            }
        };
        // The same misfit build, freed buffer or short allocation fails one call after another.
        let earlier = spoiled.iter().filter_map(|buffer| self.contents.spoiled(buffer.id)).chain(self.no_image);
        let is_launch = matches!(call.op, Op::Launch { .. });
        let repeats = |mode| {
            mode == finding.mode && (error.means_no_image() || (!is_launch && error != CudaError::INVALID_SYMBOL))
        };
        let explained = earlier.into_iter().find(|&cause| repeats(self.ledger.finding(cause).mode));
        let cause = self.ledger.file_unless(explained, finding);
        spoiled.into_iter().for_each(|buffer| self.contents.spoil(buffer.id, cause));
        if error.means_no_image() {
            self.no_image = Some(cause);
        }
        if let Op::Launch { function, .. } = call.op {
            self.refusals.add(cause, call, function, error);
        }
        Some(cause)
    }

    /// Follows the bytes of a copy or memset.
    fn transfer(&mut self, call: &Call, moved: Moved, buffers: &Buffers) {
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
        uses.extend(from.iter().map(|(buffer, bytes)| (buffer.id, Use { read: bytes.clone(), ..Use::default() })));
        uses.extend(to.iter().map(|(buffer, bytes)| (buffer.id, Use { written: bytes.clone(), ..Use::default() })));
        self.enqueue(moved.when.stream, &format!("`{}`", call.api), &call.stack, uses, buffers);
        // The host waits for a plain copy unless it stays on the device, and for any copy that goes into
        // pageable memory or stays on the host.
        let on_host = |end: &Option<(&Buffer, ByteSet)>| end.as_ref().is_none_or(|end| end.0.memory == Memory::Pinned);
        let stays_on_host = moved.from.is_some() && on_host(&from) && on_host(&to);
        let stays_on_device = on_device(&to) && (moved.from.is_none() || on_device(&from));
        if if moved.when.asynchronous { to.is_none() || stays_on_host } else { !stays_on_device } {
            self.streams.wait(moved.when.stream);
        }

        let (mut undefined, mut widths) = (ByteSet::default(), Widths::default());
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
                    if let Some(cause) = self.contents.spoiled(source.id) {
                        self.contents.spoil(target.id, cause);
                    }
                }
                _ => {
                    if let Some(finding) = host::unwritten_output(call, source, bytes, &self.contents, buffers) {
                        let is_alarm = finding.severity != Severity::Note;
                        let cause = self.ledger.file_unless(self.explanation(source.id), finding);
                        if is_alarm {
                            self.contents.spoil(source.id, cause);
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
