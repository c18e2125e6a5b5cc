//! Evidence in, findings out.
//!
//! `kernel` judges what threads do inside a launch and `host` what the program does around
//! it. Neither knows which device ran, nor what anybody expects to be found.

mod account;
mod calls;
mod coverage;
mod ending;
mod host;
mod kernel;
mod ledger;
mod padding;
mod source;
mod words;

use std::collections::BTreeSet;
use std::sync::Arc;

pub use ending::End;
pub use source::Sources;

use self::account::Journal;
use self::ending::Fault;
use self::host::{Contents, Refusals, Streams, Use};
use self::kernel::{Scene, Watch};
use self::ledger::{Cause, Ledger};
use crate::evidence::{
    Address, BufferId, Buffers, ByteSet, Call, CudaError, Ending, Footprint, Footprints, Launch, Limits, Observer,
    Reservation, SharedArray, SiteId, Stack, Stream, Trace,
};

/// Applies every check to the evidence of one run.
pub struct Checker {
    limits: Limits,
    sources: Sources,
    ledger: Ledger,
    journal: Journal,
    contents: Contents,
    streams: Streams,
    refusals: Refusals,
    /// The launch that is running.
    watch: Option<Watch>,
    /// The launch whose failing call comes next.
    refused: Option<Launch>,
    last_launch: Stack,
    /// The lines whose copies have been read in the source.
    copying_lines: BTreeSet<Stack>,
    fault: Option<Fault>,
    /// The finding that the build does not fit the device.
    no_image: Option<Cause>,
    unwatched: BTreeSet<String>,
    /// Whether calls that are not seen could order streams.
    hidden_order: bool,
}

impl Checker {
    /// For a run on a device with these limits.
    pub fn new(limits: Limits, sources: Sources) -> Self {
        Self {
            limits,
            sources,
            ledger: Ledger::default(),
            journal: Journal::default(),
            contents: Contents::default(),
            streams: Streams::default(),
            refusals: Refusals::default(),
            watch: None,
            refused: None,
            last_launch: Stack::default(),
            copying_lines: BTreeSet::new(),
            fault: None,
            no_image: None,
            unwatched: BTreeSet::new(),
            hidden_order: false,
        }
    }

    fn scene<'a>(&'a self, watch: &'a Watch, ending: &'a Ending, buffers: &'a Buffers) -> Scene<'a> {
        Scene { plan: &watch.plan, ending, buffers, contents: &self.contents, sources: &self.sources }
    }

    /// The finding that accounts for whatever is missing from a buffer.
    fn explanation(&self, buffer: BufferId) -> Option<Cause> {
        self.contents.spoiled(buffer).filter(|&cause| !self.refusals.is_handled(cause))
    }

    fn enqueue(&mut self, stream: Stream, what: &str, stack: &Stack, uses: Vec<(BufferId, Use)>, buffers: &Buffers) {
        if !self.hidden_order {
            for finding in self.streams.enqueue(stream, what, stack, uses, buffers) {
                self.ledger.file(finding);
            }
        }
    }
}

impl Observer for Checker {
    fn call(&mut self, call: &Call, buffers: &Buffers) {
        self.refusals.follow(call);
        let cause = match call.result {
            Ok(made) => {
                self.succeeded(call, made, buffers);
                None
            }
            Err(error) => self.failed(call, error, buffers),
        };
        self.journal.call(call, cause, buffers, &self.sources);
    }

    fn refused(&mut self, launch: &Launch, error: CudaError) {
        self.journal.launch(launch, Some(error), Vec::new());
        self.refused = Some(launch.clone());
    }

    fn begin(&mut self, launch: &Launch, shared: &[SharedArray], buffers: &Buffers) {
        if let Some(instruction) = &launch.kernel.unseen {
            self.unwatched.insert(format!("`{instruction}` in `{}`", launch.kernel.name));
            self.contents.go_blind();
        }
        self.last_launch = Arc::clone(&launch.stack);
        self.watch = Some(Watch::new(launch, shared, buffers, self.journal.is_new(launch) && !launch.kernel.library));
    }

    fn trace(&mut self, batch: &[Trace], buffers: &Buffers) {
        if let Some(watch) = &mut self.watch {
            watch.follow(batch, buffers, &self.contents);
        }
    }

    fn wanted(&self, footprints: &Footprints, buffers: &Buffers) -> Vec<(BufferId, ByteSet)> {
        let unwritten = |(&id, footprint): (&BufferId, &Footprint)| {
            Some((id, footprint.consumed.without(self.contents.gaps(&buffers[id])?.0)))
        };
        footprints.iter().filter_map(unwritten).filter(|(_, bytes)| !bytes.is_empty()).collect()
    }

    fn explained(&self, site: SiteId) -> bool {
        self.watch.as_ref().is_some_and(|watch| watch.explains(site))
    }

    fn sampling(&self) -> bool {
        self.watch.as_ref().is_some_and(Watch::is_sampling)
    }

    fn end(&mut self, mut ending: Ending, buffers: &Buffers) {
        if let Some(reason) = ending.unwatched.take() {
            self.unwatched(&reason);
        }
        let Some(mut watch) = self.watch.take() else { return };
        let (traced, contested) = watch.take_footprints();
        let footprints = ending.footprints.take().unwrap_or(traced);
        watch
            .excuse_end_pointers(&footprints, buffers)
            .into_iter()
            .for_each(|id| self.contents.lose_track(&buffers[id]));

        for (&id, _) in footprints.iter().filter(|(_, footprint)| !footprint.consumed.is_empty()) {
            host::assigned_on_host(&watch.plan, &buffers[id], &self.contents, &self.sources)
                .map(|finding| self.ledger.file(finding));
        }
        let mut ledger = std::mem::take(&mut self.ledger);
        let scene = self.scene(&watch, &ending, buffers);
        let (verdict, touches) = (watch.judge(scene, &mut ledger), watch.touches(scene));
        self.ledger = ledger;
        verdict.spoiled.into_iter().for_each(|(buffer, cause)| self.contents.spoil(buffer, cause));
        if let (Some(error), Some(cause)) = (ending.fault, verdict.fatal) {
            self.fault = Some(Fault { cause, error, failed_calls: 0, first_failed: None });
        }

        let launch = &watch.plan.launch;
        self.journal.launch(launch, ending.fault, touches);
        self.contents.launch(&watch.plan, &footprints, &contested, buffers);
        let uses = footprints
            .into_iter()
            .map(|(id, Footprint { read, written, updated, .. })| (id, Use { read, written, updated }));
        self.enqueue(launch.stream, &format!("`{}`", launch.kernel.name), &launch.stack, uses.collect(), buffers);
    }

    fn unwatched(&mut self, api: &str) {
        self.unwatched.insert(api.into());
        self.contents.go_blind();
        self.hidden_order = true;
    }

    fn reservations(&self, buffers: &Buffers) -> Vec<Reservation> {
        self.streams.reservations(buffers)
    }

    fn host_access(&mut self, address: Address, write: bool, stack: Stack, buffers: &Buffers) {
        if let Some(variable) = buffers.variable(address) {
            return self.contents.set_placeholder(variable.id);
        }
        let finding = host::host_touch(address, write, &stack, buffers)
            .or_else(|| self.streams.host_access(address, write, &stack, buffers));
        finding.map(|finding| self.ledger.file(finding));
    }
}
