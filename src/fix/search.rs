//! Tries edits, one finding after another, until the program passes or there is nothing left to try.

use std::collections::VecDeque;
use std::{fs, io, iter};

use super::copy::WorkingCopy;
use super::edits;
use super::hazard::may_hang;
use super::judge::{Outcome, judge, lines, targets};
use super::macros::Expansion;
use super::source::{Source, apply};
use super::syntax::Code;
use crate::findings::{Finding, Mode, Run};
use crate::program::{self, Console, Options, Program};
use crate::session::DeviceChoice;

/// The most candidates that are built.
const MOST_BUILDS: usize = 12;

/// How often one kind of edit may be built without leaving fewer findings.
const MOST_IN_VAIN: usize = 3;

/// How many of a version's findings are worked on. The first may follow from another.
const MOST_FINDINGS: usize = 3;

/// How many levels of macros within macros are expanded.
const DEEPEST_MACRO: usize = 3;

/// How many times a patched program must pass, each with the threads in another order.
pub const RUNS: u64 = 3;

/// A version of the program, and how it came about.
pub struct Version {
    pub sources: Vec<Source>,
    /// The title of each edit that was made.
    pub steps: Vec<String>,
    pub run: Run,
    /// The kind of each edit, with the message and the lines of the finding that it was for.
    made_for: Vec<(String, String)>,
    may_hang: bool,
}

/// A candidate, and the files that result from it.
pub struct Attempt {
    pub candidate: edits::Candidate,
    pub edited: Vec<Source>,
    may_hang: bool,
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

/// Each edit that may cure `finding`, best first. `names` are the run's for `sources`.
pub fn candidates(sources: &[Source], names: &[String], finding: &Finding, run: &Run) -> Vec<Attempt> {
    let levels = iter::successors(Expansion::of(sources), |outer| Expansion::of(&outer.sources));
    let levels: Vec<_> = levels.take(DEEPEST_MACRO).collect();
    let expanded = levels.last().map_or(sources, |level| &level.sources);
    let code = Code::parse(names.iter().zip(expanded).map(|(name, source)| (&**name, &*source.text)));
    let applied = |candidate: edits::Candidate| {
        let edits = levels.iter().try_rfold(candidate.edits.clone(), |edits, level| level.carry_back(&edits))?;
        let edited = apply(sources, &edits).filter(|edited| edited != sources)?;
        Some(Attempt { may_hang: may_hang(&code, &candidate.edits), candidate, edited })
    };
    edits::candidates(&code, finding, &run.diagnosis.account).into_iter().filter_map(applied).collect()
}

/// The search for a patch to one program.
pub struct Search<'a> {
    pub program: &'a Program,
    pub options: &'a Options,
    pub console: &'a dyn Console,
    /// Whether the program runs on a GPU, which a kernel that never ends would hold.
    pub is_on_gpu: bool,
    /// Hears the title and the outcome of each candidate that was built.
    pub tried: &'a dyn Fn(&str, &Outcome),
}

impl Search<'_> {
    /// A version that passes, if one is found. `first` is the run of `sources` as the user has them.
    pub fn run(&self, sources: &[Source], first: &Run) -> Result<Option<Version>, SearchError> {
        let copy = WorkingCopy::new(self.program, sources)?;
        let own_names: Vec<_> = sources.iter().map(|source| source.name.clone()).collect();
        let (mut built, mut in_vain) = (Vec::new(), Vec::new());
        let own = Version {
            sources: sources.into(),
            steps: Vec::new(),
            run: first.clone(),
            made_for: Vec::new(),
            may_hang: false,
        };
        let mut waiting = VecDeque::from([own]);
        while let Some(version) = waiting.pop_front() {
            let names = if version.steps.is_empty() { &own_names } else { &copy.names };
            let attempts = targets(&version.run).take(MOST_FINDINGS).flat_map(|finding| {
                candidates(&version.sources, names, finding, &version.run).into_iter().map(move |each| (finding, each))
            });
            for (finding, Attempt { candidate, edited, may_hang }) in attempts {
                if built.len() == MOST_BUILDS {
                    return Ok(None);
                }
                let purpose = (candidate.kind(), finding.message.clone() + &lines(finding, &version.run).concat());
                let is_spent = in_vain.iter().filter(|kind| **kind == purpose.0).count() == MOST_IN_VAIN;
                // One array may need two barriers. Any other edit that left its finding as it was is not made again.
                let repeats = version.made_for.iter().filter(|earlier| **earlier == purpose).count();
                if is_spent
                    || repeats > usize::from(finding.mode == Mode::SharedRace)
                    || edited == sources
                    || built.contains(&edited)
                {
                    continue;
                }
                copy.fill(&edited)?;
                built.push(edited.clone());
                let may_hang = may_hang || version.may_hang;
                let (run, outcome) = self.test(&copy.program, may_hang, first, (&version.run, finding))?;
                (self.tried)(&candidate.title, &outcome);
                in_vain.extend((outcome != Outcome::Fewer).then(|| purpose.0.clone()));
                let steps = [&version.steps[..], &[candidate.title]].concat();
                let made_for = [&version.made_for[..], &[purpose]].concat();
                let next = Version { sources: edited, steps, run, made_for, may_hang };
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

    /// Builds, and runs until a run does not pass or all have. A version that `may_hang` reaches a GPU only after it
    /// has passed on the simulator.
    fn test(
        &self,
        program: &Program,
        may_hang: bool,
        first: &Run,
        before: (&Run, &Finding),
    ) -> Result<(Run, Outcome), program::Error> {
        let once = |device, round: u64| {
            let options = Options { device, seed: self.options.seed.wrapping_add(round), ..self.options.clone() };
            let checked = program::check(program, &options, self.console)?;
            let outcome = match checked.build_failure {
                Some(_) => Outcome::Rejected("it did not build".into()),
                None => judge(first, before, &checked.run),
            };
            Ok::<_, program::Error>((checked.run, outcome))
        };
        if may_hang && self.is_on_gpu {
            let simulated = once(DeviceChoice::Sim, 0)?;
            if simulated.1 != Outcome::Repaired {
                return Ok(simulated);
            }
        }
        let mut latest = once(self.options.device, 0)?;
        for round in 1..RUNS {
            if latest.1 == Outcome::Repaired {
                latest = once(self.options.device, round)?;
            }
        }
        Ok(latest)
    }
}
