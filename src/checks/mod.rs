//! Evidence in, findings out.
//!
//! `kernel` judges what threads do inside a launch and `host` what the program does around
//! it. Neither knows which device ran, nor what anybody expects to be found.

mod account;
mod calls;
mod coverage;
mod ending;
mod experiments;
mod freed;
mod host;
mod in_place;
mod kernel;
mod launches;
mod libraries;
mod log;
mod matrices;
mod scalars;
mod source;
mod transfers;
mod values;
mod words;

use std::collections::{BTreeMap, BTreeSet};
use std::sync::Arc;

pub use ending::{End, wrong_output};
pub use source::Sources;

use self::account::AccountBuilder;
use self::ending::KernelFault;
use self::experiments::{Causes, Garbage, Shortfalls};
use self::host::{BufferUse, Contents, FailedCalls, MixedPrecision, Refusals, Results, StreamOrder};
use self::kernel::{Heap, KnownLines, LaunchChecker, LaunchContext, Restarts};
use self::log::{FindingId, FindingLog};
use self::values::ValueChecker;
use crate::evidence::{
    Buffer, BufferId, Buffers, ByteSet, Call, CallObserver, CudaError, DoubtedSite, Ending, Footprint, Footprints,
    HostAccess, HostObserver, Laboratory, Launch, LaunchObserver, Limits, Nesting, Reservation, SharedArray, Stack,
    Stream, Trace, Unseen, Unwatched, Wait,
};
use crate::findings::Consequence;
use crate::findings::ElementName;

/// Applies every check to the evidence of one run.
pub struct Checker {
    limits: Limits,
    sources: Sources,
    log: FindingLog,
    account: AccountBuilder,
    contents: Contents,
    results: Results,
    precision: MixedPrecision,
    shortfalls: Shortfalls,
    garbage: Garbage,
    causes: Causes,
    values: ValueChecker,
    streams: StreamOrder,
    /// The running launch has it meanwhile.
    heap: Heap,
    /// Whether something unseen may have written it.
    has_lost_heap: bool,
    refusals: Refusals,
    failures: FailedCalls,
    /// The buffers that a library has refused to fill, each with what to report if it is read.
    unmade: BTreeMap<BufferId, FindingId>,
    /// For each place that allocates, how many of its buffers were freed long ago and are still in question.
    kept: BTreeMap<Stack, usize>,
    /// The launch that is running.
    running: Option<LaunchChecker>,
    restarts: Restarts,
    known_lines: KnownLines,
    /// The launch whose failing call comes next.
    refused: Option<Launch>,
    last_launch: Stack,
    /// Those of the latest launch.
    late_uses: Vec<host::LateUse>,
    fault: Option<KernelFault>,
    /// The finding that the build does not fit the device.
    no_image: Option<FindingId>,
    unwatched: BTreeSet<Unwatched>,
    /// Whether calls that are not seen could order streams.
    hidden_order: bool,
}

impl Checker {
    /// For a run on a device with these limits.
    pub fn new(limits: Limits, sources: Sources) -> Self {
        Self {
            limits,
            values: ValueChecker::new(Arc::clone(&sources)),
            sources,
            log: FindingLog::default(),
            account: AccountBuilder::default(),
            contents: Contents::default(),
            results: Results::default(),
            precision: MixedPrecision::default(),
            shortfalls: Shortfalls::default(),
            garbage: Garbage::default(),
            causes: Causes::default(),
            streams: StreamOrder::default(),
            heap: Heap::default(),
            has_lost_heap: false,
            refusals: Refusals::default(),
            failures: FailedCalls::default(),
            unmade: BTreeMap::new(),
            kept: BTreeMap::new(),
            running: None,
            restarts: Restarts::default(),
            known_lines: KnownLines::default(),
            refused: None,
            last_launch: Stack::default(),
            late_uses: Vec::new(),
            fault: None,
            no_image: None,
            unwatched: BTreeSet::new(),
            hidden_order: false,
        }
    }

    /// Asks for the histories of some elements to be in the diagnosis. To be called before the run.
    pub fn ask_why(&mut self, elements: &[ElementName]) {
        self.values.ask(elements);
    }

    fn context<'a>(
        &'a self,
        running: &'a LaunchChecker,
        ending: &'a Ending,
        buffers: &'a Buffers,
    ) -> LaunchContext<'a> {
        LaunchContext { targets: &running.targets, ending, buffers, contents: &self.contents, sources: &self.sources }
    }

    /// The finding that accounts for whatever is missing from a buffer.
    fn explanation(&self, buffer: BufferId) -> Option<FindingId> {
        let blamed = self.contents.blamed_on(buffer).filter(|&cause| !self.refusals.is_handled(cause));
        blamed.or_else(|| self.shortfalls.explanation(buffer))
    }

    fn enqueue(
        &mut self,
        stream: Stream,
        what: &str,
        stack: &Stack,
        uses: Vec<(BufferId, BufferUse)>,
        buffers: &Buffers,
    ) {
        if !self.hidden_order {
            for (finding, buffer, is_to_blame) in self.streams.enqueue(stream, what, stack, uses, buffers) {
                let cause = self.log.file_race(finding, buffer);
                if is_to_blame {
                    self.contents.blame(buffer, cause);
                }
            }
        }
    }
}

impl CallObserver for Checker {
    fn call(&mut self, call: &Call, buffers: &Buffers, lab: &mut dyn Laboratory) {
        self.refusals.follow(call);
        self.failures.follow(call);
        self.values.call(call, buffers, lab);
        let cause = match call.result {
            Ok(made) => {
                self.succeeded(call, made, buffers);
                None
            }
            Err(error) => self.failed(call, error, buffers),
        };
        self.account.call(call, cause, buffers, &self.sources);
    }

    fn nest(&mut self, nesting: Nesting, buffers: &Buffers) {
        self.streams.nest(nesting);
        if matches!(nesting, Nesting::RestOfParent) {
            for host::LateUse { kernel, stack, buffer, bytes } in std::mem::take(&mut self.late_uses) {
                self.enqueue(Stream::LEGACY, &kernel, &stack, vec![(buffer, bytes)], buffers);
            }
        }
    }

    fn leaving(&mut self, leaving: &[BufferId], buffers: &Buffers, lab: &mut dyn Laboratory) {
        self.shortfalls.leaving(leaving, buffers, lab);
        self.values.leaving(leaving, buffers, lab);
    }

    fn forget(&mut self, buffer: &Buffer) -> bool {
        self.forget_buffer(buffer)
    }

    fn refused(&mut self, launch: &Launch, error: CudaError) {
        self.account.launch(launch, Some(error), Vec::new(), &Buffers::default());
        self.refused = Some(launch.clone());
    }

    fn end(&mut self, mut ending: Ending, buffers: &Buffers, lab: &mut dyn Laboratory) {
        if let Some(running) = self.running.take() {
            if let Some(reason) = ending.unwatched.take() {
                let launch = &running.targets.launch;
                self.unwatched.insert(Unwatched::in_kernel(&launch.kernel, reason.clone()));
                self.allow_for(&Unseen { origins: None, writes: true, ..Unseen::named(reason) }, launch, buffers);
            }
            self.end_launch(running, ending, buffers, lab);
        }
    }

    fn unset(&mut self, buffer: &Buffer, bytes: ByteSet) {
        self.contents.unset_only(buffer, &bytes);
    }

    fn is_unused(&self, buffer: BufferId) -> bool {
        self.contents.is_unused(buffer)
    }
}

impl LaunchObserver for Checker {
    fn begin(&mut self, launch: &Launch, shared: &[SharedArray], buffers: &Buffers) {
        if let Some(instruction) = &launch.kernel.unseen {
            let what = format!("`{instruction}` in `{}`", launch.kernel.name);
            self.unwatched.insert(Unwatched::in_kernel(&launch.kernel, what));
            self.allow_for(instruction, launch, buffers);
        }
        self.last_launch = Arc::clone(&launch.stack);
        let sampled = self.account.is_new(launch) && !launch.kernel.library;
        self.running = Some(LaunchChecker::new(launch, shared, buffers, sampled, std::mem::take(&mut self.heap)));
    }

    fn offer_second_run(&mut self) {
        self.running.iter_mut().for_each(|running| self.restarts.offer(running));
    }

    fn starts_over(&mut self, has_ended: bool, buffers: &Buffers) -> bool {
        let Some(first) = self.running.take_if(|running| self.restarts.is_due(running, has_ended)) else {
            return false;
        };
        self.begin(&first.targets.launch, &first.targets.shared, buffers);
        true
    }

    fn trace(&mut self, batch: &[Trace], buffers: &Buffers) {
        if let Some(running) = &mut self.running {
            running.follow(batch, buffers, &self.contents);
        }
    }

    fn wanted(&self, footprints: &Footprints, buffers: &Buffers) -> Vec<(BufferId, ByteSet)> {
        let unwritten = |(&id, footprint): (&BufferId, &Footprint)| {
            Some((id, footprint.consumed.without(self.contents.defined(&buffers[id])?)))
        };
        let fetched = self.running.iter().flat_map(|running| running.maybe_stale(footprints, buffers));
        footprints.iter().filter_map(unwritten).chain(fetched).filter(|(_, bytes)| !bytes.is_empty()).collect()
    }

    fn harmless_footprints(&self) -> Option<Footprints> {
        self.running.as_ref()?.harmless_footprints()
    }

    fn has_seen_race(&self) -> bool {
        self.running.as_ref().is_some_and(LaunchChecker::has_seen_race)
    }

    fn explained(&self, suspect: DoubtedSite) -> bool {
        self.running.as_ref().is_some_and(|running| running.explains(suspect))
    }

    fn explained_before(&self, suspect: DoubtedSite) -> bool {
        self.running.as_ref().is_some_and(|running| {
            let kernel = running.targets.launch.function;
            self.known_lines.explain(&running.targets, suspect) && !self.causes.is_trying_race(kernel)
        })
    }

    fn sampling(&self) -> bool {
        self.running.as_ref().is_some_and(LaunchChecker::is_sampling)
    }
}

impl HostObserver for Checker {
    fn unwatched(&mut self, what: &Unwatched) {
        self.unwatched.insert(what.clone());
        self.contents.go_blind();
        self.values.is_blind = true;
        self.hidden_order = true;
        self.see_host(false);
    }

    fn unwatched_launch(&mut self, what: &Unwatched, reached: &[&Buffer]) {
        self.unwatched.insert(what.clone());
        reached.iter().for_each(|buffer| self.lose_track(buffer, true));
    }

    fn reservations(&self, buffers: &Buffers) -> Vec<Reservation> {
        let mut reservations = self.streams.reservations();
        reservations.extend(self.watched_results(buffers));
        reservations
    }

    fn see_host(&mut self, is_seen: bool) {
        self.garbage.sees_host = is_seen;
    }

    fn is_pending(&self, wait: Wait) -> bool {
        !self.hidden_order && self.streams.is_pending(wait)
    }

    fn output_lost(&mut self, kernel: &str, stack: &Stack) {
        self.log.file(host::output_lost(kernel, stack));
    }

    fn host_free(&mut self, buffer: &Buffer, stack: &Stack) {
        self.log.file(host::freed_as_host_memory(buffer, stack));
    }

    fn host_access(&mut self, access: HostAccess, buffers: &Buffers) {
        let HostAccess { address, write, ref stack, .. } = access;
        if let Some(variable) = buffers.variable(address) {
            return self.contents.set_placeholder(variable.id);
        }
        if buffers.at(address).is_none()
            && let Some(cause) = self.failures.blame_access(&[address], &mut self.log)
        {
            let (message, location) = ("the host crashes on that pointer".into(), stack.first().cloned());
            return self.log.follows(cause, Consequence { mode: None, message, location });
        }
        let finding =
            host::host_touch(&access, buffers).or_else(|| self.streams.host_access(address, write, stack, buffers));
        finding.map(|finding| self.log.file(finding));
        self.touch_result(&access, buffers);
    }
}
