//! The child's side of a check, up to the start of the program.

use std::convert::Infallible;
use std::io::{self, BufReader};
use std::os::fd::{FromRawFd, RawFd};
use std::os::unix::net::UnixStream;
use std::path::Path;
use std::sync::{Arc, Mutex};

use super::message::{Job, Message, SUPERVISOR, reply, report};
use super::source::source_text;
use super::{Error, build, host, reaper};
use crate::session;
use crate::toolkit::Toolkit;
use crate::worker::{self, Reply};

/// Carries out the check that [`check`](super::check) asks for over the inherited socket `descriptor`.
///
/// # Safety
/// The process must have one thread, and nothing else may own `descriptor`.
pub unsafe fn serve(descriptor: RawFd) -> Result<(), Error> {
    // SAFETY: the caller gives the descriptor away. Programs that the user's starts must not get it.
    let socket = unsafe {
        if libc::fcntl(descriptor, libc::F_SETFD, libc::FD_CLOEXEC) == -1 {
            return Err(io::Error::last_os_error().into());
        }
        UnixStream::from_raw_fd(descriptor)
    };
    let (job, _) =
        worker::receive::<Job>(BufReader::new(&socket)).ok_or(io::Error::from(io::ErrorKind::InvalidData))?;
    SUPERVISOR.get_or_init(|| Mutex::new(socket));
    let status = reaper::run(job.supervisor, |scratch| {
        let Err(failure) = work(job, scratch);
        reply(&failure);
    })?;
    report(Message::Gone(status));
    Ok(())
}

fn work(job: Job, scratch: io::Result<&Path>) -> Result<Infallible, Reply<Message>> {
    let toolkit = Toolkit::find().map_err(|error| Reply::Unavailable(error.to_string()))?;
    let folder = std::env::current_dir().unwrap_or_default();
    let sources = Arc::new(move |file: &str| source_text(folder.join(file)));
    let mut session = session::open(job.options.device, job.options.seed, sources)
        .map_err(|stop| Reply::Unavailable(stop.to_string()))?;
    session.observer.ask_why(&job.options.why);
    reply(&Reply::Opened(session.device().name()));
    let built = build::build(&job.program, &toolkit, scratch)
        .map_err(|failure| Reply::Report(Message::BuildFailed(failure)))?;
    report(Message::Built { files: built.manifest.files.clone(), warnings: built.manifest.warnings.clone() });
    host::run(job, built, session)
}
