//! Worker processes. A fault poisons a process's CUDA context and a hung kernel cannot be stopped,
//! so such a run is the last of its worker. Until then a worker is kept, to save CUDA's start-up.
//!
//! A job is a line of JSON on the worker's standard input. Its standard output carries whatever
//! kernels print, and the replies, each on a line that starts with [`MARK`].

use std::io::{self, BufRead, BufReader, Write};
use std::path::Path;
use std::process::{self, Child, ChildStdin, ChildStdout, Command, Stdio};
use std::sync::mpsc::{self, Receiver, RecvTimeoutError, Sender};
use std::thread;
use std::time::Duration;

use serde::{Deserialize, Serialize};

use super::fresh::Fresh;
use super::load::{Files, load};
use super::play::play;
use crate::evidence::{Op, Stack};
use crate::findings::{DeviceName, Mode, Run, Variant};
use crate::runtime::Caller;
use crate::session::{DeviceChoice, Session};

/// The argument with which an executable is started as a worker. It must then call [`serve`].
pub const WORKER_COMMAND: &str = "scenario-worker";

const MARK: &str = "\u{1}pitfalls:";

/// How much of what kernels print is kept.
const MOST_PRINTED: usize = 1 << 20;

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
enum Reply {
    Unavailable(String),
    Opened(DeviceName),
    /// `spent` if the process can run nothing more.
    Done {
        run: Box<Run>,
        spent: bool,
    },
}

/// Runs the jobs on standard input until there are no more, and ends the process.
pub fn serve() -> ! {
    let served = io::stdin().lines().try_for_each(|line| work(&serde_json::from_str(&line?)?));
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
    let (run, mut session) = play(Box::new(Fresh(device)), &scenario, job.variant, job.time_limit);
    // A module that failed to load stays registered, and NVIDIA's runtime may try it again.
    let is_fatal = |mode| matches!(mode, Mode::Hang | Mode::NoKernelImage);
    let spent = run.incomplete.is_some()
        || run.diagnosis.findings.iter().any(|finding| is_fatal(finding.mode))
        || session.control().is_cancelled()
        || !tidy(&mut session);
    reply(&Reply::Done { run: Box::new(run), spent })?;
    if spent {
        // CUDA's own clean-up would wait for a hung kernel, so the process leaves without it.
        // SAFETY: the reply has been flushed, and nothing else is owed to anybody.
        unsafe { libc::_exit(0) }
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
        let answer = unsafe { session.call(Caller { api: "tidy", stack: Stack::default(), name: None }, op) };
        answer.is_ok_and(|result| !result.is_err_and(|error| error.is_fault()))
    })
}

fn reply(reply: &Reply) -> io::Result<()> {
    // SAFETY: a null stream means every stream. Kernels print through C's, which has its own buffer.
    unsafe { libc::fflush(std::ptr::null_mut()) };
    let mut out = io::stdout().lock();
    writeln!(out, "{MARK}{}", serde_json::to_string(reply)?)?;
    out.flush()
}

/// A worker, as its parent sees it. Dropping it ends the process.
pub(super) struct Worker {
    child: Child,
    jobs: ChildStdin,
    /// Each reply, with what was printed since the one before.
    replies: Receiver<(Reply, String)>,
}

/// What came of a job.
pub(super) enum Outcome {
    /// The device could not be opened, for this reason.
    Unavailable(String),
    /// The run, which lacks its `sources`, and the worker if it can take another job.
    Done(DeviceName, Box<Run>, Option<Worker>),
    /// The worker died or fell silent in the middle of the run, as this says.
    Lost(DeviceName, String),
}

impl Worker {
    pub fn start(executable: &Path) -> io::Result<Self> {
        let mut command = Command::new(executable);
        let mut child =
            command.arg(WORKER_COMMAND).stdin(Stdio::piped()).stdout(Stdio::piped()).stderr(Stdio::null()).spawn()?;
        let (jobs, output) = child.stdin.take().zip(child.stdout.take()).expect("both are piped");
        let (sender, replies) = mpsc::channel();
        thread::spawn(move || listen(output, &sender));
        Ok(Self { child, jobs, replies })
    }

    pub fn run(mut self, job: &Job) -> io::Result<Outcome> {
        // A process that does not take the job does not answer it either, which is reported below.
        let _ = writeln!(self.jobs, "{}", serde_json::to_string(job)?);
        let device = match self.replies.recv_timeout(GRACE) {
            Ok((Reply::Opened(device), _)) => device,
            Ok((Reply::Unavailable(reason), _)) => return Ok(Outcome::Unavailable(reason)),
            _ => return Err(io::Error::other(format!("it did not answer to `{WORKER_COMMAND}`"))),
        };
        Ok(match self.replies.recv_timeout(job.time_limit.saturating_add(GRACE)) {
            Ok((Reply::Done { mut run, spent }, printed)) => {
                run.stdout.insert_str(0, &printed);
                Outcome::Done(device, run, (!spent).then_some(self))
            }
            Err(RecvTimeoutError::Disconnected) => {
                Outcome::Lost(device, format!("its process ended with {}", self.child.wait()?))
            }
            _ => Outcome::Lost(device, "its process stopped answering".into()),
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

/// Passes on the replies in a worker's output, until it ends or makes no sense.
fn listen(output: ChildStdout, replies: &Sender<(Reply, String)>) -> Option<()> {
    let mut printed = String::new();
    for line in BufReader::new(output).split(b'\n') {
        let line = line.ok()?;
        let line = String::from_utf8_lossy(&line);
        if let Some((unfinished, reply)) = line.rsplit_once(MARK) {
            replies.send((serde_json::from_str(reply).ok()?, std::mem::take(&mut printed) + unfinished)).ok()?;
        } else if printed.len() < MOST_PRINTED {
            printed.extend([&line, "\n"]);
        }
    }
    None
}
