//! What all of the program's calls share.

use std::cell::Cell;
use std::sync::{Mutex, OnceLock};
use std::thread;

use rustc_hash::FxHashSet;

use super::c_library::kernel_output::KernelOutput;
use super::c_library::{heap, stdio};
use super::driver_handles::DriverHandles;
use super::graphs::{Captures, Graphs};
use super::inspect::stacks::{Backtrace, StackResolver};
use super::nvidia;
use super::process::guard::PageGuard;
use super::process::{attach, ending, signals, time_limit};
use super::threads::locked;
use crate::checks::End;
use crate::evidence::{Address, HostAccess, HostObserver, Unwatched, Wait};
use crate::findings::DeviceKind;
use crate::gpu::Cudart;
use crate::program::Options;
use crate::program::build::Manifest;
use crate::program::source::UserFiles;
use crate::program::supervision::message::{Message, report};
use crate::session::Session;

/// The state of the CUDA runtime that the program is given.
pub struct Host {
    pub session: Session,
    pub manifest: Manifest,
    pub files: UserFiles,
    pub stacks: StackResolver,
    pub guard: PageGuard,
    pub graphs: Graphs,
    pub captures: Captures,
    pub handles: DriverHandles,
    /// The addresses of the runtime's kernels that come without PTX.
    pub unwatched_kernels: FxHashSet<u64>,
    pub output: KernelOutput,
    /// The queries that were last answered with "not ready".
    pub told_not_ready: FxHashSet<(Backtrace, Wait)>,
    /// How many findings the supervisor has been sent.
    pub findings_sent: usize,
    /// The copies that have been given memory that is not known to exist.
    pub risky_calls: FxHashSet<Backtrace>,
}

/// Whoever ends the process keeps this locked for good, so that there is one ending.
static HOST: OnceLock<Mutex<Host>> = OnceLock::new();

thread_local! {
    static IS_LOCKED_HERE: Cell<bool> = const { Cell::new(false) };
}

impl Host {
    /// Takes over this process's faults, its ending and its time limit.
    pub fn start(
        mut session: Session,
        manifest: Manifest,
        files: UserFiles,
        options: &Options,
        interactive: bool,
    ) -> Self {
        if let Some(Ok(cudart)) = (session.device().name().kind == DeviceKind::Gpu).then(Cudart::get) {
            nvidia::use_runtime(cudart);
        }
        session.observer.ask_why(&options.why);
        session.observer.see_host(cfg!(target_arch = "x86_64"));
        signals::install();
        ending::install();
        let (timeout, control) = (options.timeout, session.control());
        thread::spawn(move || time_limit::enforce(timeout, &control));
        if interactive {
            stdio::buffer_lines();
        }
        heap::start_recording();
        Self {
            session,
            manifest,
            files,
            stacks: StackResolver::default(),
            guard: PageGuard::default(),
            graphs: Default::default(),
            captures: Default::default(),
            handles: DriverHandles::default(),
            unwatched_kernels: FxHashSet::default(),
            output: KernelOutput::default(),
            told_not_ready: FxHashSet::default(),
            findings_sent: 0,
            risky_calls: FxHashSet::default(),
        }
    }

    /// Makes sure that there is a host. A process of a command gets one here, at its first CUDA call.
    pub fn join() {
        HOST.get_or_init(|| Mutex::new(attach::join_check()));
    }

    /// Makes this the host that [`Host::with`] gives.
    pub fn install(self) {
        HOST.get_or_init(|| Mutex::new(self));
    }

    /// Gives `work` the host to itself. Must not be nested.
    ///
    /// If `work` crashes, the host is left half changed and nothing can reach it. So the findings are
    /// sent to the supervisor whenever there is a new one.
    pub fn with<T>(work: impl FnOnce(&mut Self) -> T) -> T {
        let mutex = HOST.wait();
        IS_LOCKED_HERE.set(true);
        let mut host = locked(mutex);
        let result = work(&mut host);
        if host.session.observer.finding_count() != host.findings_sent && !ending::is_forked() {
            host.send_diagnosis(&End::CutShort);
        }
        drop(host);
        IS_LOCKED_HERE.set(false);
        result
    }

    /// Whether this thread is inside [`Host::with`], as a signal's handler may find it.
    pub fn is_locked_here() -> bool {
        IS_LOCKED_HERE.get()
    }

    /// Sends the supervisor what is to be said if the run ends here.
    pub fn send_diagnosis(&mut self, end: &End) {
        self.findings_sent = self.session.observer.finding_count();
        if let Some(files) = self.files.discovered() {
            report(Message::Files(files));
        }
        report(Message::Diagnosis(Box::new(self.session.observer.diagnose(end, &[], &self.session.buffers))));
    }

    /// Unseen calls may wait for the device, or leave it working, so the host's accesses are let be.
    pub fn unwatched(&mut self, what: &Unwatched) {
        // NVIDIA's runtime does not know of a capture that began before there was any unseen call.
        if !self.guard.is_retired() && self.captures.streams().next().is_some() {
            let stack = self.stacks.stack(&Backtrace::walk(None), &self.files);
            self.stop(Captures::unwatched_work(), stack);
        }
        self.guard.retire();
        self.session.observer.unwatched(what);
    }

    pub fn report_access(&mut self, address: Address, write: bool, backtrace: &Backtrace) {
        let stack = self.stacks.stack(backtrace, &self.files);
        let in_thrust = self.stacks.is_in_thrust(backtrace, &self.files);
        self.session.observer.host_access(HostAccess { address, write, stack, in_thrust }, &self.session.buffers);
    }
}
