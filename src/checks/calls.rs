//! Sends each of the host's calls to the checks that it concerns.

use super::Checker;
use super::host;
use super::log::FindingId;
use super::source::Statement;
use crate::evidence::{Buffer, Buffers, Call, CudaError, Op, Rows, TextureOp};
use crate::findings::Mode;

impl Checker {
    pub(super) fn succeeded(&mut self, call: &Call, made: u64, buffers: &Buffers) {
        self.streams.follow(&call.op, made);
        self.results.time(&call.op);
        if let Op::Allocate { .. } | Op::AllocateRows { .. } | Op::Pin { .. } = call.op {
            buffers.iter().next_back().into_iter().for_each(|buffer| self.contents.allocate(buffer));
        }
        if let Some(moved) = call.op.movement(buffers).filter(|moved| moved.to.width > 0 && moved.to.height > 0) {
            let statement = || Statement::at(&call.stack, &self.sources);
            let misplaced = || host::kind_as_offset(call, buffers, statement);
            if let Some(finding) = host::host_overrun(call, moved).or_else(misplaced) {
                let cause = self.log.file(finding);
                buffers.at(moved.to.start).into_iter().for_each(|buffer| self.contents.blame(buffer.id, cause));
            }
            self.transfer(call, moved, buffers);
        }
        if let Op::Library(request) = &call.op {
            self.library_call(call, request, made, buffers);
        }
        if let Op::Free { address, .. } = call.op {
            buffers.at(address).into_iter().for_each(|buffer| self.shortfalls.free(buffer.id));
        }
        let wait = call.op.wait(buffers);
        wait.into_iter().for_each(|wait| self.streams.wait(wait));
        // Until it has waited, the host must keep off what a kernel wrote. After that, only some of its stores are seen.
        self.contents.return_to_host(buffers, wait.is_some(), |id| match wait {
            None => self.garbage.tainted(id).flat_map(|(_, bytes)| bytes.runs()).collect(),
            Some(_) => self.garbage.watched(id).flat_map(|(_, bytes)| bytes.runs()).collect(),
        });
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
            Op::Query { .. } if !error.means_no_image() && error != CudaError::INVALID_SYMBOL => {
                (host::spoiled_capture(call, error)?, buffers.live().collect())
            }
            Op::Launch { .. } => {
                let given = refused.iter().flat_map(|launch| launch.given(buffers)).chain(variables()).collect();
                (host::refusal(call, refused.as_ref(), error, &self.limits), given)
            }
            _ if error.means_no_image() => (host::refusal(call, None, error, &self.limits), variables()),
            _ if error == CudaError::INVALID_SYMBOL => {
                (host::invalid_symbol(call, &statement(), buffers)?, variables())
            }
            Op::Texture(TextureOp::RefuseCopy(ref array, misfit)) => {
                host::refused_array_copy(call, (array, misfit), &statement(), buffers)?
            }
            Op::Free { address, .. } | Op::Unpin { address } => {
                let earlier = buffers
                    .at(address)
                    .filter(|buffer| buffer.freed.is_some())
                    .and_then(|buffer| self.contents.blamed_on(buffer.id));
                let explained = earlier.filter(|&cause| self.log.finding(cause).mode == Mode::UseAfterFree);
                return Some(self.log.file_unless(explained, host::failed_free(call, address, buffers)));
            }
            _ => {
                let (finding, ends) =
                    host::failed_copy(call, call.op.movement(buffers)?, error, &statement(), (buffers, &self.contents));
                (host::kind_as_offset(call, buffers, statement).unwrap_or(finding), ends)
            }
        };
        // The same misfit build, freed buffer or short allocation fails one call after another.
        let earlier = blamed_on.iter().filter_map(|buffer| self.contents.blamed_on(buffer.id)).chain(self.no_image);
        let is_too_long = |rows: Rows| {
            buffers.at(rows.start).is_some_and(|own| rows.start.0.saturating_add(rows.span()) > own.range().end)
        };
        let overruns = call.op.movement(buffers).and_then(|moved| moved.from).is_some_and(is_too_long);
        let is_launch = matches!(call.op, Op::Launch { .. });
        let repeats = |mode| {
            (mode == finding.mode || (mode, finding.mode) == (Mode::OutOfBounds, Mode::BadCopy) && overruns)
                && (error.means_no_image() || (!is_launch && error != CudaError::INVALID_SYMBOL))
        };
        let explained = earlier.into_iter().find(|&cause| repeats(self.log.finding(cause).mode));
        let ends = call.op.movement(buffers).into_iter().flat_map(|moved| moved.from.into_iter().chain([moved.to]));
        let strays: Vec<_> = ends.map(|rows| rows.start).filter(|&start| buffers.at(start).is_none()).collect();
        let explained = explained.or_else(|| self.failures.blame_access(&strays, &mut self.log));
        let cause = self.log.file_unless(explained, finding);
        blamed_on.into_iter().for_each(|buffer| self.contents.blame(buffer.id, cause));
        if error.means_no_image() {
            self.no_image = Some(cause);
        }
        if let Op::Launch(request) = call.op {
            self.refusals.add(cause, (request, refused.as_ref()), error);
        }
        Some(cause)
    }
}
