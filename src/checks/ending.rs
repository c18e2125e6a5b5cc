//! What can be said only when a run is over: `hang`, `wrong-value`, and what was left undone.

use rustc_hash::FxHashMap;

use super::Checker;
use super::host;
use super::log::{FindingId, FindingLog};
use crate::evidence::{Buffer, Buffers, Call, CudaError, Ending, Launch, Location, Unwatched};
use crate::findings::{Consequence, Diagnosis, Finding, Mode, Severity, Values, amount};

const CHECK_THE_LOGIC: &str =
    "the mistake is in what is computed: check the arithmetic, the indices and the starting values";

/// How a run came to its end.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum End {
    /// `main` returned or `exit` was called, with status 0, or a scenario's steps are done.
    Finished,
    /// The program gave up or crashed, or the device cannot run it: what is missing means nothing.
    CutShort,
    /// The device has shown that the threads of the running launch wait for good.
    Hung,
    /// It has shown that they never leave the loop at this line.
    Looping(Option<Location>),
}

/// A kernel's death, which fails every call after it.
pub(super) struct KernelFault {
    pub cause: FindingId,
    pub error: CudaError,
    pub failed_calls: u64,
    pub first_failed: Option<Call>,
}

impl Checker {
    /// What is to be said if the run ends here. `values` are a scenario's results; none for a program.
    pub fn diagnose(&self, end: &End, values: &[Values], buffers: &Buffers) -> Diagnosis {
        let mut log = self.log.clone();
        let deadlock = self
            .running
            .as_ref()
            .and_then(|running| running.judge(self.context(running, &Ending::default(), buffers), &mut log).fatal);
        self.refusals.conclude(&mut log);
        self.failures.conclude(*end == End::Finished, &mut log);
        let has_finished = self.fault.is_none() && *end == End::Finished;
        self.shortfalls.conclude(has_finished, buffers, &self.contents.layouts, &mut log);
        self.causes.conclude(&mut log);
        let is_wanted = |buffer: &Buffer| !has_finished || self.explanation(buffer.id).is_some();
        self.garbage.conclude(is_wanted, buffers, &mut log);

        match (&self.fault, end) {
            (_, End::Hung) if deadlock.is_some_and(|cause| log.finding(cause).mode == Mode::Hang) => {}
            (_, End::Looping(line)) => {
                self.running_launch().map(|launch| log.file(endless_loop(launch, line.as_ref())));
            }
            (_, End::Hung) => {
                self.running_launch().map(|launch| log.file_unless(deadlock, hang(launch)));
            }
            (None, End::Finished) => {
                self.file_dropped(buffers, &mut log);
                host::leaks(buffers).map(|finding| log.file(finding));
            }
            _ => {}
        }
        if let Some(fault) = &self.fault {
            fault.conclude(&mut log);
        }
        self.precision.conclude(&mut log);
        self.values.conclude(&mut log, |buffer| self.explanation(buffer));
        if let Some(values) = values.iter().find(|values| values.wrong > 0)
            && !log.has_alarm()
        {
            // Zeros are only a note while they may be right.
            match log.first_of(Mode::ZeroResult).filter(|_| values.actual.iter().all(|value| value == "0")) {
                Some(zeros) => _ = log.confirm(zeros, Severity::Error),
                None => _ = log.file(self.wrong_value(values)),
            }
        }

        let mut account = self.account.clone();
        if let Some(running) = &self.running {
            account.launch(&running.targets.launch, None, Vec::new(), buffers);
        }
        let (account, cuda_errors) =
            account.close((&self.contents, &self.values), buffers, |cause| self.refusals.is_unseen(cause));
        let kernels = self.unwatched.iter().filter(|what| matches!(what, Unwatched::Kernel(_)));
        Diagnosis {
            findings: log.into_findings(),
            cuda_errors,
            account,
            why: self.values.answers(buffers),
            unwatched: self.unwatched.iter().map(|what| what.name().into()).collect(),
            unwatched_kernels: kernels.map(|what| what.name().into()).collect(),
        }
    }

    /// Files the results that were dropped. Several of one kernel are one mistake.
    fn file_dropped(&self, buffers: &Buffers, log: &mut FindingLog) {
        let mut first = FxHashMap::default();
        let holds_zeros = |buffer| self.values.holdings(buffer).is_some_and(|held| held.zero == held.examined);
        for (buffer, kernel, finding) in self.results.dropped(&self.contents, buffers, holds_zeros) {
            let (key, explanation) = ((kernel, finding.severity == Severity::Note), self.explanation(buffer));
            let id = log.file_unless(explanation.or(first.get(&key).copied()), finding);
            first.entry(key).or_insert(id);
        }
    }

    /// How many findings there are so far.
    pub fn finding_count(&self) -> usize {
        self.log.len()
    }

    pub fn running_launch(&self) -> Option<&Launch> {
        self.running.as_ref().map(|running| &running.targets.launch)
    }

    /// The line of the latest access that the running launch was seen to make.
    pub fn latest_line(&self) -> Option<&Location> {
        let running = self.running.as_ref()?;
        running.targets.launch.kernel.site(running.latest?).stack.first()
    }

    fn wrong_value(&self, values: &Values) -> Finding {
        let message = format!(
            "{} of the {} of `{}` came out wrong",
            values.wrong,
            amount(values.elements, "element"),
            values.name
        );
        Finding::error(Mode::WrongValue, message)
            .times(values.wrong)
            .line(self.last_launch.first(), "the last launch")
            .note("every access was in bounds, ordered and of written memory, and no call failed")
            .fix(CHECK_THE_LOGIC)
    }
}

/// The first difference between what a program prints and what its fixed form does, if there is one.
pub fn wrong_output(buggy: &str, fixed: &str) -> Option<Finding> {
    let line = buggy.lines().zip(fixed.lines()).take_while(|(buggy, fixed)| buggy == fixed).count();
    let [wrong, right] =
        [buggy, fixed].map(|output| output.lines().nth(line).map_or("nothing".into(), |text| format!("`{text}`")));
    (wrong != right).then(|| {
        Finding::error(Mode::WrongValue, format!("the program prints {wrong}, where the fixed one prints {right}"))
            .note("no CUDA mistake was seen in this run")
            .fix(CHECK_THE_LOGIC)
    })
}

fn hang(launch: &Launch) -> Finding {
    Finding::error(Mode::Hang, format!("`{}` can never finish", launch.kernel.name))
        .line(launch.kernel.location.as_ref(), "in this kernel")
        .launched(launch)
        .fix("look for a wait for a thread that cannot run")
}

fn endless_loop(launch: &Launch, line: Option<&Location>) -> Finding {
    Finding::error(Mode::Hang, format!("`{}` can never finish: it is in an endless loop", launch.kernel.name))
        .line(line, "threads repeat this loop for ever")
        .line(launch.kernel.location.as_ref().filter(|_| line.is_none()), "in this kernel")
        .launched(launch)
        .note("all that the loop's condition depends on has come back to values that it had before")
        .fix("make every pass move towards the exit: look for a step of 0, or a variable that is never updated")
}

impl KernelFault {
    fn conclude(&self, log: &mut FindingLog) {
        let error = self.error;
        let message = match (&self.first_failed, self.failed_calls) {
            (Some(call), 1) => format!("the kernel dies, and `{}` returns `{error}`", call.api),
            (Some(call), calls) => {
                format!("the kernel dies, and `{}` and {} return `{error}`", call.api, amount(calls - 1, "later call"))
            }
            (None, _) => format!("the kernel dies with `{error}`, which the program never learns"),
        };
        let location = self.first_failed.as_ref().and_then(|call| call.stack.first().cloned());
        log.follows(self.cause, Consequence { mode: None, message, location });
    }
}
