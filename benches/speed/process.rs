//! Measures one process.

use std::io::{self, Read, Seek};
use std::os::unix::process::CommandExt;
use std::process::{Command, Stdio};
use std::sync::mpsc;
use std::thread;
use std::time::{Duration, Instant};

pub struct Measured {
    /// No more than the cut-off.
    pub seconds: f64,
    /// The most memory that it, or any one process under it, had resident.
    pub megabytes: f64,
    pub cut_off: bool,
    pub succeeded: bool,
    pub stdout: String,
}

/// Runs a command to its end, or kills it and all under it at the cut-off.
pub fn measure(command: &mut Command, cutoff: Duration) -> io::Result<Measured> {
    let mut output = tempfile::tempfile()?;
    let start = Instant::now();
    let id = command.stdin(Stdio::null()).stdout(output.try_clone()?).process_group(0).spawn()?.id() as i32;
    let (finished, waiting) = mpsc::channel::<()>();
    let killer = thread::spawn(move || {
        let late = waiting.recv_timeout(cutoff) == Err(mpsc::RecvTimeoutError::Timeout);
        // SAFETY: the group is the one started above.
        late && unsafe { libc::kill(-id, libc::SIGKILL) } == 0
    });
    let mut status = 0;
    // SAFETY: zeros are a valid `rusage`, and the call fills it and `status`.
    let usage = unsafe {
        let mut usage = std::mem::zeroed::<libc::rusage>();
        libc::wait4(id, &mut status, 0, &mut usage);
        usage
    };
    let seconds = start.elapsed().min(cutoff).as_secs_f64();
    drop(finished);
    let mut stdout = String::new();
    output.rewind()?;
    output.read_to_string(&mut stdout)?;
    let (megabytes, cut_off) = (usage.ru_maxrss as f64 / 1024.0, killer.join().unwrap_or(false));
    Ok(Measured { seconds, megabytes, cut_off, succeeded: status == 0, stdout })
}
