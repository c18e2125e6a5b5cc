//! Tries edits, one finding after another, until the program passes or there is nothing left to try.

use std::collections::VecDeque;
use std::{fs, io};

use super::copy::WorkingCopy;
use super::edits;
use super::judge::{Outcome, judge, target};
use super::source::{Source, apply};
use super::syntax::Code;
use crate::findings::{Finding, Run};
use crate::program::{self, Console, Options, Program};

/// The most candidates that are built.
const MOST_BUILDS: usize = 12;

/// How many times a patched program must pass, each with the threads in another order.
pub const RUNS: u64 = 3;

/// A version of the program, and how it came about.
pub struct Version {
    pub sources: Vec<Source>,
    /// The title of each edit that was made.
    pub steps: Vec<String>,
    pub run: Run,
}

/// Why the search could not go on.
#[derive(Debug, thiserror::Error)]
pub enum SearchError {
    #[error(transparent)]
    Check(#[from] program::Error),
    #[error("cannot read or copy the sources: {0}")]
    Copy(#[from] io::Error),
}

/// The files that a run was built from.
pub fn sources_of(run: &Run) -> io::Result<Vec<Source>> {
    run.sources.keys().map(|name| Ok(Source::new(name, fs::read(name)?))).collect()
}

/// Each edit that may cure `finding`, best first, with the files that result. `names` are the run's for `sources`.
pub fn candidates(
    sources: &[Source],
    names: &[String],
    finding: &Finding,
    run: &Run,
) -> Vec<(edits::Candidate, Vec<Source>)> {
    let code = Code::parse(names.iter().zip(sources).map(|(name, source)| (&**name, &*source.text)));
    let applied = |candidate: edits::Candidate| apply(sources, &candidate.edits).map(|edited| (candidate, edited));
    let all = edits::candidates(&code, finding, &run.diagnosis.account).into_iter();
    all.filter_map(applied).filter(|(_, edited)| edited != sources).collect()
}

/// The search for a patch to one program.
pub struct Search<'a> {
    pub program: &'a Program,
    pub options: &'a Options,
    pub console: &'a dyn Console,
    /// Hears the title and the outcome of each candidate that was built.
    pub tried: &'a dyn Fn(&str, &Outcome),
}

impl Search<'_> {
    /// A version that passes, if one is found. `first` is the run of `sources` as the user has them.
    pub fn run(&self, sources: &[Source], first: &Run) -> Result<Option<Version>, SearchError> {
        let copy = WorkingCopy::new(self.program, sources)?;
        let own_names: Vec<_> = sources.iter().map(|source| source.name.clone()).collect();
        let mut built = Vec::new();
        let mut waiting = VecDeque::from([Version { sources: sources.into(), steps: Vec::new(), run: first.clone() }]);
        while let Some(version) = waiting.pop_front() {
            let Some(finding) = target(&version.run) else { continue };
            let names = if version.steps.is_empty() { &own_names } else { &copy.names };
            for (candidate, edited) in candidates(&version.sources, names, finding, &version.run) {
                if built.len() == MOST_BUILDS || edited == sources || built.contains(&edited) {
                    continue;
                }
                copy.fill(&edited)?;
                built.push(edited.clone());
                let (run, outcome) = self.test(&copy.program, first, &version.run)?;
                let step = candidate.title;
                (self.tried)(&step, &outcome);
                let next = Version { sources: edited, steps: [&version.steps[..], &[step]].concat(), run };
                match outcome {
                    Outcome::Repaired => return Ok(Some(next)),
                    Outcome::Fewer if !candidate.is_guess => {
                        waiting.push_front(next);
                        break;
                    }
                    // Another candidate may do without a second edit, so this one waits its turn.
                    Outcome::Fewer | Outcome::Different => waiting.push_back(next),
                    Outcome::Rejected(_) => {}
                }
            }
        }
        Ok(None)
    }

    /// Builds once, and runs until a run does not pass or all have.
    fn test(&self, program: &Program, first: &Run, before: &Run) -> Result<(Run, Outcome), program::Error> {
        let once = |round: u64| {
            let options = Options { seed: self.options.seed.wrapping_add(round), ..self.options.clone() };
            let checked = program::check(program, &options, self.console)?;
            let outcome = match checked.build_failure {
                Some(_) => Outcome::Rejected("it did not build".into()),
                None => judge(first, before, &checked.run),
            };
            Ok::<_, program::Error>((checked.run, outcome))
        };
        let mut latest = once(0)?;
        for round in 1..RUNS {
            if latest.1 == Outcome::Repaired {
                latest = once(round)?;
            }
        }
        Ok(latest)
    }
}
