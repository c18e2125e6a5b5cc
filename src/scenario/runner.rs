//! Runs the sides of scenarios, several at a time.

use std::num::NonZero;
use std::path::PathBuf;
use std::sync::atomic::{AtomicUsize, Ordering};
use std::time::Duration;
use std::{env, panic, thread};

use super::timer::play_within;
use super::worker::{Job, Outcome, Worker};
use super::{Error, Scenario};
use crate::findings::{Comparison, DeviceName, Run, Variant};
use crate::session::DeviceChoice;
use crate::sim;

/// CUDA's start-up partly serialises across processes, so more workers than this gain nothing.
const MOST_WORKERS: usize = 4;

/// Runs scenarios on one device.
#[derive(Clone, Debug)]
pub struct Runner {
    /// Where kernels run.
    pub device: DeviceChoice,
    /// Decides how the simulator interleaves threads.
    pub seed: u64,
    /// The time after which a side is stopped, and counts as incomplete.
    pub time_limit: Duration,
    /// The executable of worker processes: `pitfalls`, or one that uses [`crate::harness::main`].
    /// They are needed for any device but [`DeviceChoice::Sim`].
    pub worker: PathBuf,
}

type Task<'s> = (&'s Scenario, Variant);

impl Runner {
    /// The time limit of a new runner.
    pub const TIME_LIMIT: Duration = Duration::from_secs(10);

    /// A runner with seed 0, whose workers are the running executable.
    pub fn new(device: DeviceChoice) -> Self {
        let worker = env::current_exe().unwrap_or_else(|_| "pitfalls".into());
        Self { device, seed: 0, time_limit: Self::TIME_LIMIT, worker }
    }

    /// Runs one side, and says which device ran it.
    pub fn run(&self, scenario: &Scenario, variant: Variant) -> Result<(DeviceName, Run), Error> {
        self.run_all(&[(scenario, variant)])?.pop().ok_or(Error::Empty)
    }

    /// Runs both sides of each scenario, and says which device ran them.
    pub fn compare(&self, scenarios: &[Scenario]) -> Result<(DeviceName, Vec<Comparison>), Error> {
        // The buggy side may be the end of its worker, so it comes second.
        let tasks: Vec<_> = scenarios.iter().flat_map(|one| [(one, Variant::Fixed), (one, Variant::Buggy)]).collect();
        let (mut devices, runs): (Vec<_>, Vec<_>) = self.run_all(&tasks)?.into_iter().unzip();
        let mut runs = runs.into_iter();
        let comparisons = scenarios.iter().map_while(|scenario| {
            let (fixed, buggy) = (runs.next()?, runs.next()?);
            Some(scenario.comparison(buggy, fixed))
        });
        Ok((devices.pop().ok_or(Error::Empty)?, comparisons.collect()))
    }

    fn run_all(&self, tasks: &[Task]) -> Result<Vec<(DeviceName, Run)>, Error> {
        match self.device {
            DeviceChoice::Gpu | DeviceChoice::Rehearsal => self.share(tasks, MOST_WORKERS.min(tasks.len().div_ceil(2))),
            DeviceChoice::Sim => self.share(tasks, thread::available_parallelism().map_or(1, NonZero::get)),
            // Decided here and not by each worker, so that one device runs them all.
            DeviceChoice::Auto => match (Self { device: DeviceChoice::Gpu, ..self.clone() }).run_all(tasks) {
                Err(Error::Device(_)) => Self { device: DeviceChoice::Sim, ..self.clone() }.run_all(tasks),
                outcome => outcome,
            },
        }
    }

    /// Shares the tasks among threads, each of which keeps its own worker. They are not rayon's: a
    /// thread waiting for the simulator would take up another task while its own time limit ran.
    fn share(&self, tasks: &[Task], threads: usize) -> Result<Vec<(DeviceName, Run)>, Error> {
        let next = AtomicUsize::new(0);
        let take_turns = || {
            let (mut done, mut worker) = (Vec::new(), None);
            loop {
                let index = next.fetch_add(1, Ordering::Relaxed);
                let Some(&task) = tasks.get(index) else { return Ok(done) };
                done.push((index, self.run_one(task, &mut worker)?));
            }
        };
        let shares: Result<Vec<_>, Error> = thread::scope(|scope| {
            let threads: Vec<_> = (0..threads.min(tasks.len())).map(|_| scope.spawn(take_turns)).collect();
            threads
                .into_iter()
                .map(|thread| thread.join().unwrap_or_else(|cause| panic::resume_unwind(cause)))
                .collect()
        });
        let mut done: Vec<_> = shares?.into_iter().flatten().collect();
        done.sort_by_key(|&(index, _)| index);
        Ok(done.into_iter().map(|(_, run)| run).collect())
    }

    fn run_one(&self, (scenario, variant): Task, worker: &mut Option<Worker>) -> Result<(DeviceName, Run), Error> {
        let Self { device, seed, time_limit, .. } = *self;
        if device == DeviceChoice::Sim {
            let (run, session) = play_within(sim::open(seed), scenario, variant, time_limit);
            return Ok((session.device().name(), run));
        }
        let job = Job { name: scenario.name.clone(), files: scenario.files.clone(), variant, device, seed, time_limit };
        let outcome = worker.take().map_or_else(|| Worker::start(&self.worker), Ok).and_then(|ready| ready.run(&job));
        let blank = scenario.blank_run(variant);
        match outcome.map_err(|error| Error::Worker(self.worker.clone(), error))? {
            Outcome::Unavailable(reason) => Err(Error::Device(reason)),
            Outcome::Lost(device, reason) => Ok((device, Run { incomplete: Some(reason), ..blank })),
            Outcome::FinishedSide(device, run, survivor) => {
                *worker = survivor;
                Ok((device, Run { sources: blank.sources, ..*run }))
            }
        }
    }
}
