//! The child's side of a check, up to the start of the program.

use std::convert::Infallible;
use std::io::{self, BufReader};
use std::os::fd::{FromRawFd, RawFd};
use std::os::unix::net::UnixStream;
use std::path::Path;
use std::sync::{Arc, Mutex};

use super::message::{Job, Message, SUPERVISOR, reply, report};
use super::source::source_text;
use super::{Error, Options, build, host, reaper};
use crate::findings::{DeviceKind, DeviceName};
use crate::session;
use crate::sim::Model;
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
    let Options { device, model, seed, .. } = job.options;
    let open = |model| device.open_as(model, seed).map_err(|stop| Reply::Unavailable(stop.to_string()));
    let mut device = open(model.unwrap_or_default())?;
    reply(&Reply::Opened(device.name()));
    let built = build::build(&job.program, &toolkit, device.limits().architecture, scratch)
        .map_err(|failure| Reply::Report(Message::BuildFailed(failure)))?;
    // With no GPU here, the build's flags are all that tells which one the user has.
    let named = Model::for_build(&built.manifest.images);
    if device.name().kind == DeviceKind::Sim && model.is_none() && named != Model::default() {
        device = open(named)?;
        let name = format!("{} ({named}, which the build names)", device.name().name);
        reply(&Reply::Opened(DeviceName { name, ..device.name() }));
    }
    report(Message::Built { files: built.manifest.files.clone(), warnings: built.manifest.warnings.clone() });
    let mut session = session::start(device, sources);
    session.observer.ask_why(&job.options.why);
    host::run(job, built, session)
}
