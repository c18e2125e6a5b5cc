//! Evidence in, findings out.

use std::sync::Arc;
use std::time::Duration;

use crate::evidence::*;
use crate::findings::{Diagnosis, Values};

/// Gives the text of a file that a location names.
pub type Sources = Arc<dyn Fn(&str) -> Option<String> + Send + Sync>;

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

/// Applies every check to the evidence of one run.
pub struct Checker;

impl Checker {
    pub fn new(_: Limits, _: Sources) -> Self {
        Self
    }

    /// What is to be said if the run ends here. `values` are a scenario's results; none for a program.
    pub fn diagnose(&self, _end: &End, _values: &[Values], _: &Buffers) -> Diagnosis {
        Diagnosis::default()
    }
}

impl Observer for Checker {
    fn call(&mut self, _: &Call, _: &Buffers) {}
    fn refused(&mut self, _: &Launch) {}
    fn begin(&mut self, _: &Launch, _: &[SharedArray], _: &Buffers) {}
    fn trace(&mut self, _: &[Trace], _: &Buffers) {}
    fn wanted(&self, _: &Footprints, _: &Buffers) -> Vec<(BufferId, ByteSet)> {
        Vec::new()
    }
    fn explained(&self, _: SiteId) -> bool {
        false
    }
    fn sampling(&self) -> bool {
        false
    }
    fn end(&mut self, _: Ending, _: &Buffers) {}
    fn unwatched(&mut self, _: &str) {}
    fn reservations(&self, _: &Buffers) -> Vec<Reservation> {
        Vec::new()
    }
    fn host_access(&mut self, _: Address, _: bool, _: Stack, _: &Buffers) {}
}
