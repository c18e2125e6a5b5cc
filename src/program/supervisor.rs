//! The caller's side of a check: starts the child, relays its output and collects its report.

use std::io::{self, Read};
use std::ops::ControlFlow;
use std::os::fd::AsRawFd;
use std::os::unix::net::UnixStream;
use std::os::unix::process::{CommandExt, ExitStatusExt};
use std::process::{self, Child, ChildStdout, Command, ExitStatus, Stdio};
use std::time::{Duration, Instant};
use std::{env, thread};

use super::capture::Capture;
use super::conclusion::conclude;
use super::message::{Job, Message, Progress, Termination};
use super::source::source_text;
use super::{Checked, Error, Options, Program, WORKER_COMMAND, allow, build};
use crate::findings::{DeviceName, Diagnosis, Run};
use crate::worker::{self, NoReport, Replies};

/// How long nvcc may take.
const BUILD_LIMIT: Duration = Duration::from_secs(600);

/// How long a worker gets to report once its own time limit has passed.
const GRACE: Duration = Duration::from_secs(10);

/// How often the console is asked whether to go on.
const TICK: Duration = Duration::from_millis(200);

/// The user's view of a check in progress. By default they see nothing.
pub trait Console: Sync {
    /// Whether the program gets the standard input and standard error of this process.
    fn is_attached(&self) -> bool {
        false
    }

    /// The program's standard input.
    fn input(&self) -> Stdio {
        if self.is_attached() { Stdio::inherit() } else { Stdio::null() }
    }

    /// Whether [`Console::output`] writes to a terminal.
    fn is_interactive(&self) -> bool {
        false
    }

    /// Shows what the compiler said of a build that succeeded.
    fn warnings(&self, _text: &str) {}

    /// Shows more of the program's standard output. `Break` gives the check up.
    fn output(&self, _bytes: &[u8]) -> ControlFlow<()> {
        ControlFlow::Continue(())
    }

    /// Called several times a second during a long check. `Break` gives the check up.
    fn progress(&self, _: Progress) -> ControlFlow<()> {
        ControlFlow::Continue(())
    }
}

/// Builds and runs a program. The current executable must export the CUDA runtime, as `build.rs`
/// arranges, and answer to [`WORKER_COMMAND`].
pub fn check(program: &Program, options: &Options, console: &dyn Console) -> Result<Checked, Error> {
    let (socket, mut child) = start(console)?;
    let (reaper, stdout) = (child.id(), child.stdout.take());
    let job = Job {
        program: program.clone(),
        options: options.clone(),
        supervisor: process::id(),
        interactive: console.is_interactive(),
    };
    let (received, stdout) = thread::scope(|scope| {
        let relay = scope.spawn(|| {
            let text = relay(stdout?, console);
            if text.is_none() {
                clean_up(reaper);
            }
            text
        });
        let received = worker::send(&socket, &job).map_err(Error::from).and_then(|()| listen(socket, options, console));
        clean_up(reaper);
        (received, relay.join().ok().flatten())
    });
    child.wait()?;
    let stdout = stdout.ok_or(Error::Interrupted)?;
    let (received, silence) = received?;
    received.into_checked(program, options, stdout, silence)
}

fn start(console: &dyn Console) -> io::Result<(UnixStream, Child)> {
    let (ours, theirs) = UnixStream::pair()?;
    let descriptor = theirs.as_raw_fd();
    let stderr = if console.is_attached() { Stdio::inherit() } else { Stdio::null() };
    let mut command = Command::new(env::current_exe()?);
    command
        .args([WORKER_COMMAND, &descriptor.to_string()])
        .stdin(console.input())
        .stdout(Stdio::piped())
        .stderr(stderr);
    // Only one GPU is watched, so the program must not be able to move to another.
    let visible = env::var("CUDA_VISIBLE_DEVICES").unwrap_or_else(|_| "0".into());
    command.env("CUDA_VISIBLE_DEVICES", visible.split(',').next().unwrap_or_default());
    // SAFETY: `fcntl` may be called between fork and exec. Only this child inherits the socket.
    unsafe {
        command.pre_exec(move || match libc::fcntl(descriptor, libc::F_SETFD, 0) {
            -1 => Err(io::Error::last_os_error()),
            _ => Ok(()),
        });
    }
    Ok((ours, command.spawn()?))
}

/// Has the reaper end all that is left of the check.
fn clean_up(reaper: u32) {
    // SAFETY: the reaper has not been waited for, so its id cannot be another process's.
    unsafe { libc::kill(reaper as libc::pid_t, libc::SIGTERM) };
}

/// Passes the program's output on until it ends, and returns it; or until the console has had enough.
fn relay(mut stdout: ChildStdout, console: &dyn Console) -> Option<String> {
    let (mut capture, mut buffer) = (Capture::default(), vec![0; 1 << 16]);
    while let Ok(length @ 1..) = stdout.read(&mut buffer) {
        capture.push(&buffer[..length]);
        console.output(&buffer[..length]).continue_value()?;
    }
    Some(capture.into_text())
}

/// What the child has reported.
#[derive(Default)]
struct Received {
    device: Option<DeviceName>,
    files: Vec<String>,
    build_failure: Option<build::Failure>,
    diagnosis: Diagnosis,
    termination: Option<Termination>,
}

/// Also returns why the reports ended, which matters if none said how the program did.
fn listen(socket: UnixStream, options: &Options, console: &dyn Console) -> Result<(Received, String), Error> {
    let (mut replies, mut received) = (Replies::listen(socket), Received::default());
    let (mut progress, mut since, mut limit) = (Progress::Building, Instant::now(), Some(BUILD_LIMIT));
    let silence = loop {
        match replies.next(TICK).map(|(message, _)| message) {
            Ok(Message::BuildFailed(failure)) => received.build_failure = Some(failure),
            Ok(Message::Built { files, warnings }) => {
                received.files = files;
                console.warnings(&warnings);
                (progress, since) = (Progress::Host, Instant::now());
                limit = options.timeout.map(|timeout| timeout.saturating_add(GRACE));
            }
            Ok(Message::Progress(latest)) => progress = latest,
            Ok(Message::Diagnosis(diagnosis)) => received.diagnosis = *diagnosis,
            Ok(Message::Ended(termination)) => received.termination = Some(termination),
            Ok(Message::Gone(status)) => break vanished(ExitStatus::from_raw(status)),
            Err(NoReport::TimedOut) => {}
            Err(NoReport::Unavailable(reason)) => return Err(Error::Unavailable(reason)),
            Err(NoReport::Disconnected) => break "the program was killed".into(),
        }
        console.progress(progress).continue_value().ok_or(Error::Interrupted)?;
        if limit.is_some_and(|limit| since.elapsed() > limit) {
            break match progress {
                Progress::Building => format!("the build did not finish in {} s", BUILD_LIMIT.as_secs()),
                _ => "the program did not stop at its time limit, and was killed".into(),
            };
        }
    };
    Ok((Received { device: replies.device, ..received }, silence))
}

fn vanished(status: ExitStatus) -> String {
    let cause = if status.signal() == Some(libc::SIGKILL) { "; it may have run out of memory" } else { "" };
    format!("the program ended ({status}) before its check could be finished{cause}")
}

impl Received {
    fn into_checked(
        self,
        program: &Program,
        options: &Options,
        stdout: String,
        silence: String,
    ) -> Result<Checked, Error> {
        let device =
            self.device.ok_or_else(|| Error::Unavailable("the process died while opening the device".into()))?;
        let (files, termination) = match &self.build_failure {
            Some(failure) => (&failure.files, Termination::Unjudged(failure.summary.clone())),
            None => (&self.files, self.termination.unwrap_or(Termination::Unjudged(silence))),
        };
        let mut run = Run {
            name: program.sources.first().cloned().unwrap_or_default(),
            stdout,
            sources: files.iter().filter_map(|file| Some((file.clone(), source_text(file)?))).collect(),
            diagnosis: self.diagnosis,
            ..Run::default()
        };
        allow::apply(&mut run, &options.allowed);
        conclude(&mut run, termination);
        run.missed =
            options.expected.as_ref().filter(|_| run.incomplete.is_none()).and_then(|text| text.missed_by(&run.stdout));
        Ok(Checked { device, run, build_failure: self.build_failure })
    }
}
