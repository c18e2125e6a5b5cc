//! What can be said only when a run is over: `hang`, `wrong-value`, and what was left undone.

use std::time::Duration;

use rustc_hash::FxHashMap;

use super::Checker;
use super::host;
use super::log::{FindingId, FindingLog};
use crate::evidence::{Buffer, Buffers, Call, CudaError, Ending, Stack};
use crate::findings::{Consequence, Diagnosis, Finding, Mode, Severity, Values, amount};

/// How a run came to its end.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum End {
    /// `main` returned or `exit` was called, with status 0, or a scenario's steps are done.
    Finished,
    /// The program gave up or crashed, or the device cannot run it: what is missing means nothing.
    CutShort,
    /// The time limit passed, or a launch ended in `Stop::Hang`; with where the host was, if known.
    Hung(Duration, Stack),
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
        let has_finished = self.fault.is_none() && *end == End::Finished;
        self.shortfalls.conclude(has_finished, buffers, &mut log);
        let is_wanted =
            |buffer: &Buffer| !has_finished || buffer.memory.is_host_visible() || self.explanation(buffer.id).is_some();
        self.garbage.conclude(is_wanted, buffers, &mut log);

        match (&self.fault, end) {
            (_, End::Hung(..)) if deadlock.is_some_and(|cause| log.finding(cause).mode == Mode::Hang) => {}
            (_, End::Hung(limit, stack)) => {
                log.file_unless(deadlock, self.hang(*limit, stack, deadlock.is_some()));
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
        if let Some(values) = values.iter().find(|values| values.wrong > 0)
            && !log.has_alarm()
        {
            log.file(self.wrong_value(values));
        }

        let mut account = self.account.clone();
        if let Some(running) = &self.running {
            account.launch(&running.targets.launch, None, Vec::new());
        }
        let (account, cuda_errors) = account.close(&self.contents, buffers, |cause| self.refusals.is_unseen(cause));
        Diagnosis {
            findings: log.into_findings(),
            cuda_errors,
            account,
            unwatched: self.unwatched.iter().cloned().collect(),
            unwatched_kernels: self.unwatched_kernels.iter().cloned().collect(),
        }
    }

    /// Files the results that were dropped. Several of one kernel are one mistake.
    fn file_dropped(&self, buffers: &Buffers, log: &mut FindingLog) {
        let mut first = FxHashMap::default();
        for (buffer, kernel, finding) in self.results.dropped(&self.contents, buffers) {
            let (key, explanation) = ((kernel, finding.severity == Severity::Note), self.explanation(buffer));
            let id = log.file_unless(explanation.or(first.get(&key).copied()), finding);
            first.entry(key).or_insert(id);
        }
    }

    fn hang(&self, limit: Duration, host: &Stack, deadlocked: bool) -> Finding {
        let longer = "if the work is only slow, raise `--timeout`";
        let Some(running) = &self.running else {
            return Finding::error(Mode::Hang, format!("the program did not finish in {limit:.0?}"))
                .at(host, "the host was here")
                .note("no kernel was running, so the time went in host code")
                .fix(format!("look for a loop that never ends, or a wait for input; {longer}"));
        };
        let launch = &running.targets.launch;
        let time = if deadlocked { "can never finish".into() } else { format!("did not finish in {limit:.0?}") };
        Finding::error(Mode::Hang, format!("`{}` {time}", launch.kernel.name))
            .line(running.latest.and_then(|site| launch.kernel.site(site).stack.first()), "a thread was last seen here")
            .line(launch.kernel.location.as_ref(), "in this kernel")
            .launched(launch)
            .fix(format!(
                "look for a loop whose condition never changes, or a wait for a thread that cannot run; {longer}"
            ))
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
            .fix("the mistake is in what is computed: check the arithmetic, the indices and the starting values")
    }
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
