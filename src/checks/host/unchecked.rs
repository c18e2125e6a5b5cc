//! `unchecked-error`: a call fails, and the program goes on to use the result that it never got.

use crate::checks::log::{FindingId, FindingLog};
use crate::evidence::{Address, Call, CudaError, Event, Launch, Op, Origin, OutPointer};
use crate::findings::{Cause, Finding, Mode, Severity, amount};

/// An access this near to an unset pointer went through it.
const NEAR: u64 = 4096;

/// An allocation that failed, and whose pointer no later one has set.
struct FailedAllocation {
    call: Call,
    error: CudaError,
    pointer: OutPointer,
    finding: Option<FindingId>,
}

/// A time that was refused, and has not been had since.
struct RefusedTime {
    call: Call,
    error: CudaError,
    events: [Event; 2],
    /// Whether an event has been recorded again, so that this time can no longer be had.
    is_lost: bool,
}

/// The failures that the program has not made up for.
#[derive(Default)]
pub(in crate::checks) struct FailedCalls {
    allocations: Vec<FailedAllocation>,
    times: Vec<RefusedTime>,
}

impl FailedCalls {
    pub fn follow(&mut self, call: &Call) {
        if let Some(pointer) = call.host.pointer {
            self.allocations.retain(|earlier| earlier.pointer.at != pointer.at);
            if let Some(error) = call.result.err().filter(|error| !error.is_fault() && !error.means_no_image()) {
                self.allocations.push(FailedAllocation { call: call.clone(), error, pointer, finding: None });
            }
        }
        match (&call.op, call.result) {
            (&Op::ElapsedTime { start, end }, Ok(_)) => self.times.retain(|it| it.is_lost || it.events != [start, end]),
            (&Op::ElapsedTime { start, end }, Err(error))
                if !error.is_fault()
                    && !self.times.iter().any(|known| known.is_lost && known.call.stack == call.stack) =>
            {
                self.times.push(RefusedTime { call: call.clone(), error, events: [start, end], is_lost: false });
            }
            (Op::RecordEvent { event, .. }, Ok(_)) => {
                self.times.iter_mut().for_each(|time| time.is_lost |= time.events.contains(event));
            }
            _ => {}
        }
    }

    /// The finding to blame if an access to one of `addresses` has failed.
    pub fn blame_access(&mut self, addresses: &[Address], log: &mut FindingLog) -> Option<FindingId> {
        self.blame(|unset| addresses.iter().any(|address| address.0.wrapping_sub(unset.0) < NEAR), log)
    }

    /// The finding to blame if `launch` has died.
    pub fn blame_fault(&mut self, launch: &Launch, log: &mut FindingLog) -> Option<FindingId> {
        let arguments = launch.kernel.sites.iter().filter_map(|site| match site.origin {
            Some(Origin::Argument(offset)) => launch.pointer(offset),
            _ => None,
        });
        self.blame(|unset| arguments.clone().any(|argument| argument == unset), log)
    }

    fn blame(&mut self, is_used: impl Fn(Address) -> bool, log: &mut FindingLog) -> Option<FindingId> {
        let failed = self.allocations.iter_mut().find(|failed| is_used(failed.pointer.value))?;
        failed.finding = failed.finding.or_else(|| Some(log.file(failed.describe())));
        failed.finding
    }

    /// A program that has `finished` went on without its times. Any other may have stopped at the error.
    pub fn conclude(&self, finished: bool, log: &mut FindingLog) {
        for time in self.times.iter().filter(|time| finished || time.error == CudaError::NOT_READY) {
            log.file(time.describe(if finished { Mode::UncheckedError } else { Mode::MissingSync }));
        }
    }
}

impl RefusedTime {
    fn describe(&self, mode: Mode) -> Finding {
        let Self { call, error, .. } = self;
        let finding = |why| {
            Finding::error(mode, format!("`{}` gives no time, because {why}", call.api))
                .rated(Severity::Warning)
                .at(&call.stack, format!("returns `{error}`"))
        };
        match *error {
            CudaError::NOT_READY => finding("the host has not waited for the event")
                .note("the call waits for nothing, and leaves its result as it was if the work is not done")
                .caused_by(Cause::MissingWait { call: "cudaEventSynchronize".into() })
                .fix("call `cudaEventSynchronize` on the later event first, and check what both calls return"),
            _ => finding("an event holds none")
                .note("the call leaves its result as it was")
                .fix("create both events without `cudaEventDisableTiming`, and record both with `cudaEventRecord`"),
        }
    }
}

impl FailedAllocation {
    fn describe(&self) -> Finding {
        let Self { call, error, .. } = self;
        let pointer = call.host.variable.as_ref().map_or("its pointer".into(), |it| format!("`{}`", it.name));
        let size = match call.op {
            Op::Allocate { size, .. } => size,
            Op::AllocateRows { width, height } => width.saturating_mul(height),
            _ => 0,
        };
        let asked = format!("it asks for {}, or {:.1} GiB", amount(size, "byte"), size as f64 / f64::from(1 << 30));
        Finding::error(Mode::UncheckedError, format!("`{}` fails, but {pointer} is used all the same", call.api))
            .at(&call.stack, format!("returns `{error}`"))
            .notes((*error == CudaError::MEMORY_ALLOCATION).then_some(asked))
            .note("a failed allocation does not stop the program, and leaves it no memory to point to")
            .fix("check what the call returns, and that its size is what you meant")
    }
}
