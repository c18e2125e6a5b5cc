//! The worker processes of scenarios. One is kept from run to run, to save CUDA's start-up, until
//! a fault or a hung kernel makes it unusable.
//!
//! Jobs go to its standard input, and replies come from its standard output.

use std::io;
use std::path::Path;
use std::process::{self, Child, ChildStdin, Command, Stdio};
use std::time::Duration;

use serde::{Deserialize, Serialize};

use super::load::{Files, load};
use super::timer::play_within;
use super::zeroing::ZeroingDevice;
use crate::evidence::{Op, Stack};
use crate::findings::{DeviceName, Mode, Run, Variant};
use crate::runtime::Caller;
use crate::session::{DeviceChoice, Session};
use crate::worker::{self, NoReport, Replies, Reply};

/// The argument with which an executable is started as a worker. It must then call [`serve`].
pub const WORKER_COMMAND: &str = "scenario-worker";

/// The time that a worker has, beyond a run's limit, to start CUDA and to reply.
const GRACE: Duration = Duration::from_secs(60);

/// One side to run.
#[derive(Serialize, Deserialize)]
pub(super) struct Job {
    pub name: String,
    pub files: Files,
    pub variant: Variant,
    pub device: DeviceChoice,
    pub seed: u64,
    pub time_limit: Duration,
}

#[derive(Serialize, Deserialize)]
struct FinishedSide {
    run: Box<Run>,
    /// Whether the process can run nothing more.
    spent: bool,
}

/// Runs the jobs on standard input until there are no more, and ends the process.
pub fn serve() -> ! {
    let served = std::iter::from_fn(|| worker::receive(io::stdin().lock())).try_for_each(|(job, _)| work(&job));
    process::exit(served.is_err().into())
}

fn work(job: &Job) -> io::Result<()> {
    let open = |path: &str| job.files.kernels.get(path).cloned().ok_or_else(String::new);
    let scenario = load(&job.name, &job.files.manifest, open).map_err(|_| io::ErrorKind::InvalidData)?;
    let device = match job.device.open(job.seed) {
        Ok(device) => device,
        Err(stop) => return reply(&Reply::Unavailable(stop.to_string())),
    };
    reply(&Reply::Opened(device.name()))?;
    let (run, mut session) = play_within(Box::new(ZeroingDevice(device)), &scenario, job.variant, job.time_limit);
    // A module that failed to load stays registered, and NVIDIA's runtime may try it again.
    let is_fatal = |mode| matches!(mode, Mode::Hang | Mode::NoKernelImage);
    let spent = run.incomplete.is_some()
        || run.diagnosis.findings.iter().any(|finding| is_fatal(finding.mode))
        || session.control().is_cancelled()
        || !tidy(&mut session);
    reply(&Reply::Report(FinishedSide { run: Box::new(run), spent }))?;
    if spent {
        worker::exit_now()
    }
    Ok(())
}

/// Frees what a run left and clears its last error. False if the context is past that.
fn tidy(session: &mut Session) -> bool {
    let allocations = session.buffers.live().filter(|buffer| buffer.symbol.is_none());
    let mut ops: Vec<_> =
        allocations.map(|buffer| Op::Free { address: buffer.base, host: false, stream: None }).collect();
    ops.extend([Op::Synchronize, Op::LastError { clear: true }]);
    ops.into_iter().all(|op| {
        // SAFETY: none of these calls names host memory.
        let answer = unsafe { session.call(Caller::new("tidy", Stack::default()), op) };
        answer.is_ok_and(|result| !result.is_err_and(|error| error.is_fault()))
    })
}

fn reply(reply: &Reply<FinishedSide>) -> io::Result<()> {
    // SAFETY: a null stream means every stream. Kernels print through C's, which has its own buffer.
    unsafe { libc::fflush(std::ptr::null_mut()) };
    worker::send(io::stdout().lock(), reply)
}

/// A worker, as its parent sees it. Dropping it ends the process.
pub(super) struct Worker {
    child: Child,
    jobs: ChildStdin,
    replies: Replies<FinishedSide>,
}

/// What came of a job.
pub(super) enum Outcome {
    /// The device could not be opened, for this reason.
    Unavailable(String),
    /// The run, which lacks its `sources`, and the worker if it can take another job.
    FinishedSide(DeviceName, Box<Run>, Option<Worker>),
    /// The worker died or fell silent in the middle of the run, as this says.
    Lost(DeviceName, String),
}

impl Worker {
    pub fn start(executable: &Path) -> io::Result<Self> {
        let mut command = Command::new(executable);
        let mut child =
            command.arg(WORKER_COMMAND).stdin(Stdio::piped()).stdout(Stdio::piped()).stderr(Stdio::null()).spawn()?;
        let (jobs, output) = child.stdin.take().zip(child.stdout.take()).expect("both are piped");
        Ok(Self { child, jobs, replies: Replies::listen(output) })
    }

    pub fn run(mut self, job: &Job) -> io::Result<Outcome> {
        // A process that does not take the job does not answer it either, which is reported below.
        let _ = worker::send(&self.jobs, job);
        let reply = self.replies.next(job.time_limit.saturating_add(GRACE));
        Ok(match (reply, self.replies.device.take()) {
            (Err(NoReport::Unavailable(reason)), _) => Outcome::Unavailable(reason),
            (_, None) => return Err(io::Error::other(format!("it did not answer to `{WORKER_COMMAND}`"))),
            (Ok((FinishedSide { mut run, spent }, printed)), Some(device)) => {
                run.stdout.insert_str(0, &printed);
                Outcome::FinishedSide(device, run, (!spent).then_some(self))
            }
            (Err(NoReport::Disconnected), Some(device)) => {
                Outcome::Lost(device, format!("its process ended with {}", self.child.wait()?))
            }
            (Err(NoReport::TimedOut), Some(device)) => Outcome::Lost(device, "its process stopped answering".into()),
        })
    }
}

impl Drop for Worker {
    fn drop(&mut self) {
        // These fail only if the process is gone already.
        let _ = self.child.kill();
        let _ = self.child.wait();
    }
}
