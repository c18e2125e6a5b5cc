//! Runs a user's program in this process, as its CUDA runtime.

mod api;
mod cpu;
mod ending;
mod file_io;
mod guard;
mod loading;
mod names;
mod placeholders;
mod signals;
mod stacks;

use std::cell::Cell;
use std::collections::BTreeSet;
use std::path::Path;
use std::sync::{Mutex, OnceLock, PoisonError};
use std::time::Instant;
use std::{ptr, thread};

use rustc_hash::FxHashMap;

use super::build::{Built, Manifest};
use super::foreign;
use super::message::Job;
use super::source::UserFiles;
use crate::evidence::{Address, HostObserver};
use crate::findings::DeviceKind;
use crate::gpu::Cudart;
use crate::session::Session;
use guard::Guard;
use placeholders::Placeholders;
use stacks::Stacks;

/// All that the program's calls share.
struct Host {
    session: Session,
    manifest: Manifest,
    files: UserFiles,
    stacks: Stacks,
    guard: Guard,
    placeholders: Placeholders,
    /// For each kernel that the device can run, the architecture that its PTX was made for.
    architectures: FxHashMap<Address, u32>,
    started: Instant,
}

/// Whoever ends the run keeps this locked for good, so that there is one ending.
static HOST: OnceLock<Mutex<Host>> = OnceLock::new();

/// NVIDIA's runtime, if the device is a GPU.
static NVIDIA: OnceLock<&Cudart> = OnceLock::new();

thread_local! {
    /// The host, while this thread has it locked. A crash in the middle of a call reports through this.
    static HELD: Cell<*mut Host> = const { Cell::new(ptr::null_mut()) };
}

impl Host {
    /// Gives `work` the host to itself. Must not be nested.
    fn with<T>(work: impl FnOnce(&mut Self) -> T) -> T {
        let mut host = HOST.wait().lock().unwrap_or_else(PoisonError::into_inner);
        HELD.set(&raw mut *host);
        let result = work(&mut host);
        HELD.set(ptr::null_mut());
        result
    }

    /// Unseen calls may wait for the device, or leave it working, so the host's accesses are let be.
    fn unwatched(&mut self, what: &str) {
        self.guard.retire();
        self.session.observer.unwatched(what);
    }
}

/// Loads the program and runs it to its end, which is the end of this process.
pub fn run(job: Job, built: Built, session: Session) -> ! {
    let Built { object, stubs, manifest } = built;
    let control = session.control();
    let cudart = (session.device().name().kind == DeviceKind::Gpu).then(Cudart::get).and_then(Result::ok);
    let mut host = Host {
        session,
        manifest: manifest.clone(),
        files: UserFiles::new(&manifest.files),
        stacks: Stacks::new(object.clone()),
        guard: Guard::default(),
        placeholders: Placeholders::default(),
        architectures: FxHashMap::default(),
        started: Instant::now(),
    };
    // On a GPU, NVIDIA's libraries answer the calls that we do not. Elsewhere those end the run.
    if let Some(cudart) = cudart {
        NVIDIA.get_or_init(|| cudart);
        loading::provide(Path::new("libcuda.so.1"));
        let families: BTreeSet<_> = manifest.foreign.iter().filter_map(|name| foreign::unwatched(name)).collect();
        families.into_iter().for_each(|family| host.unwatched(family));
    } else if let Some(stubs) = stubs {
        loading::provide(&stubs);
    }
    HOST.get_or_init(|| Mutex::new(host));
    signals::install();
    ending::install();
    // SAFETY: asks for nothing but the id of this thread.
    let main_thread = unsafe { libc::pthread_self() };
    thread::spawn(move || ending::watch(job.options.timeout, &control, main_thread));
    if job.interactive {
        api::stdio::buffer_lines();
    }
    loading::start(&object, &job.program)
}
