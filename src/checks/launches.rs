//! Takes each launch that has ended through the checks that it concerns.

use std::sync::Arc;

use super::Checker;
use super::ending::KernelFault;
use super::experiments::{FaultyLaunch, Reader, Shortfalls, Spread};
use super::host::{self, BufferUse};
use super::kernel::{LaunchChecker, UnsetRead};
use super::log::FindingLog;
use super::values::EndedLaunch;
use crate::evidence::{Buffer, Buffers, ByteSet, Ending, Laboratory, Launch, Moment, Unseen};

impl Checker {
    /// Stops following the buffers that a launch can use without being seen.
    pub(super) fn allow_for(&mut self, unseen: &Unseen, launch: &Launch, buffers: &Buffers) {
        let known = unseen.origins.as_ref().and_then(|origins| {
            origins.iter().map(|origin| launch.buffer_of(origin, buffers)).collect::<Option<Vec<&Buffer>>>()
        });
        for buffer in known.unwrap_or_else(|| buffers.live().collect()) {
            self.lose_track(buffer, unseen.writes);
        }
        self.has_lost_heap |= unseen.writes;
    }

    /// Stops following a buffer that has been read unseen, and perhaps written.
    pub(super) fn lose_track(&mut self, buffer: &Buffer, written: bool) {
        self.results.lose_track(buffer.id);
        self.shortfalls.lose_track(buffer.id);
        if written {
            self.values.lose_track(buffer.id);
            self.contents.lose_track(buffer);
            self.garbage.overwrite(buffer.id, &(0..buffer.size).into());
        }
    }

    /// Whether the host filled the gaps in a buffer while kernels were filling the rest. They then count as written.
    fn notice_host_stores(&mut self, buffer: &Buffer, lab: &mut dyn Laboratory) -> bool {
        let is_shared =
            buffer.memory.is_host_visible() && self.contents.state(buffer.id).is_some_and(|it| it.output.is_some());
        let Some(defined) = self.contents.defined(buffer).filter(|_| is_shared) else { return false };
        let mut gaps = ByteSet::from(0..buffer.size).without(defined);
        self.garbage.tainted(buffer.id).for_each(|(_, bytes)| gaps.subtract(bytes));
        let is_filled = host::filled_by_host(buffer, &gaps, Moment::BeforeLaunch, lab);
        if is_filled {
            self.contents.lose_track(buffer);
        }
        is_filled
    }

    pub(super) fn end_launch(
        &mut self,
        mut running: LaunchChecker,
        mut ending: Ending,
        buffers: &Buffers,
        lab: &mut dyn Laboratory,
    ) {
        running.doubt_layouts(buffers);
        if ending.doubted.is_empty() {
            ending.doubted = running.doubted();
        }
        self.restarts.learn(&running);
        let (traced, contested) = running.take_footprints();
        let footprints = ending.footprints.take().unwrap_or(traced);
        let (targets, launch) = (&running.targets, &Arc::new(running.targets.launch.clone()));
        self.unmade.retain(|id, _| footprints.get(id).is_none_or(|footprint| !footprint.consumed.is_empty()));
        for (&id, _) in footprints.iter().filter(|(_, footprint)| !footprint.consumed.is_empty()) {
            self.use_result(id);
            if let Some(finding) = host::assigned_on_host(targets, &buffers[id], &self.contents, &self.sources) {
                let cause = self.log.file(finding);
                self.contents.blame(id, cause);
            }
        }

        for (&id, footprint) in &footprints {
            if let Some(finding) = host::width_in_elements(targets, &buffers[id], footprint) {
                let cause = self.log.file(finding);
                self.contents.blame(id, cause);
            }
        }

        let unset_pointer = ending.fault.and_then(|_| self.failures.blame_fault(launch, &mut self.log));
        let (known, mut log) = (self.log.len(), std::mem::take(&mut self.log));
        let context = self.context(&running, &ending, buffers);
        let (found, touches) = (running.judge(context, &mut log), running.touches(context));
        self.log = log;
        unset_pointer.inspect(|&cause| self.log.fold_since(known, cause));
        found.blamed_on.into_iter().for_each(|(buffer, cause)| self.contents.blame(buffer, cause));
        if let (Some(error), Some(cause)) = (ending.fault, unset_pointer.or(found.fatal)) {
            self.fault = Some(KernelFault { cause, error, failed_calls: 0, first_failed: None });
        }

        for id in footprints.keys().copied().chain(launch.given(buffers).map(|buffer| buffer.id)) {
            if let Some(layout) = running.layout(id, buffers) {
                self.contents.layouts.add(id, layout);
                self.values.set_layout(id, self.contents.layouts.of(&buffers[id], 1));
            }
        }
        self.shortfalls.follow(launch, &footprints);
        let mut reads = unexplained(found.unset_reads, &self.shortfalls, &mut self.log);
        reads.retain(|read| !read.object.buffer().is_some_and(|id| self.notice_host_stores(&buffers[id], lab)));
        let reader = Reader {
            targets,
            footprints: &footprints,
            contents: &self.contents,
            buffers,
            has_died: ending.fault.is_some(),
            overrun: &found.overrun,
        };
        let in_heap = running.unset_heap_read().filter(|_| !self.has_lost_heap);
        let spread = self.garbage.examine(reader, reads, in_heap, lab, &mut self.log);
        for &id in footprints.keys() {
            self.garbage.examine_zeros(reader, id, lab).map(|finding| self.log.file(finding));
        }
        if ending.fault.is_none() {
            self.shortfalls.examine((launch, targets), &footprints, &self.contents, (buffers, lab), &mut self.log);
        }
        let (sources, shortfalls, has_died) = (&self.sources, &self.shortfalls, ending.fault.is_some());
        let ended =
            FaultyLaunch { launch, checker: &running, footprints: &footprints, buffers, sources, shortfalls, has_died };
        let blamed = self.causes.examine(ended, lab, &mut self.log, known);
        blamed.into_iter().for_each(|(buffer, cause)| self.contents.blame(buffer, cause));

        self.values.launch(
            &EndedLaunch { launch, footprints: &footprints, non_finite: ending.non_finite },
            buffers,
            lab,
        );
        self.refusals.latest = Some(Arc::clone(launch));
        self.account.launch(launch, ending.fault, touches, buffers);
        self.contents.launch((launch, targets), &footprints, &contested, buffers);
        self.precision.launch(targets, &footprints, buffers);
        self.results.launch((launch, targets), &footprints, buffers);
        footprints.iter().for_each(|(&id, footprint)| self.garbage.overwrite_by_launch(id, footprint));
        for Spread { buffer, bytes, cause } in spread {
            self.contents.unset(&buffers[buffer], &bytes);
            cause.into_iter().for_each(|cause| self.garbage.taint(buffer, &bytes, cause));
        }
        self.late_uses = host::late_uses(launch, &footprints, buffers);
        let publishes = launch.kernel.publishes() && !launch.kernel.library;
        let uses = footprints
            .into_iter()
            .map(|(id, footprint)| (id, BufferUse::of(footprint, publishes, || targets.signals_host(id))));
        self.enqueue(launch.stream, &format!("`{}`", launch.kernel.name), &launch.stack, uses.collect(), buffers);
        self.known_lines.add(&running);
        self.heap = running.into_heap();
    }
}

/// Reads of what a launch that was too small left out are its fault. Returns the rest, which are to be tried.
fn unexplained(mut reads: Vec<UnsetRead>, shortfalls: &Shortfalls, log: &mut FindingLog) -> Vec<UnsetRead> {
    reads.retain(|read| {
        let cause = read.object.buffer().and_then(|buffer| shortfalls.explanation(buffer));
        cause.map(|cause| log.file_unless(Some(cause), read.finding.clone())).is_none()
    });
    reads
}
