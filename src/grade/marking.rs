//! Builds one submission in a sandbox, and checks it on each case.

use std::fs::{self, File, Permissions};
use std::io::{self, Seek, Write};
use std::os::unix::fs::PermissionsExt;
use std::path::{Path, PathBuf};
use std::process::Stdio;
use std::time::Instant;

use super::assignment::{Build, Case};
use super::marks::CaseMark;
use super::submission::{NoWork, Work};
use super::{Assignment, Error, Marks, Submission, files};
use crate::findings::Run;
use crate::program::{self, Console, Failure, Options, Program, Sandbox};
use crate::report::{Verdict, terminal};
use crate::toolkit::Toolkit;

/// Grades submissions, all in the same way.
pub struct Marker<'a> {
    assignment: &'a Assignment,
    /// The device and the seed. The rest comes from the assignment.
    options: Options,
    is_confined: bool,
    /// How many threads each submission gets.
    threads: usize,
    /// Changes with all but the submission that could change its marks.
    fingerprint: String,
}

/// A submission's marks, and for each case the run, if there was one.
pub(super) struct Marked {
    pub marks: Marks,
    pub runs: Vec<Run>,
}

/// Why no case could be run, and the verdict on them all.
struct BuildFailure(Verdict, Failure);

impl From<NoWork> for BuildFailure {
    fn from(lack: NoWork) -> Self {
        let (verdict, summary) = match lack {
            NoWork::Missing(reason) => (Verdict::Failed, reason),
            NoWork::Unclear(reason) => (Verdict::Incomplete, reason),
        };
        Self(verdict, Failure { summary, ..Failure::default() })
    }
}

/// What stops the marking of a submission.
enum Stop {
    Submission(BuildFailure),
    Class(Error),
}

impl From<io::Error> for Stop {
    fn from(error: io::Error) -> Self {
        Self::Submission(NoWork::Unclear(format!("the files cannot be copied: {error}")).into())
    }
}

impl From<program::Error> for Stop {
    fn from(error: program::Error) -> Self {
        Self::Class(error.into())
    }
}

/// Gives a program its standard input, and shows nothing.
struct Input(File);

impl Console for Input {
    fn input(&self) -> Stdio {
        self.0.try_clone().map_or(Stdio::null(), Stdio::from)
    }
}

impl<'a> Marker<'a> {
    /// Refuses if submissions are to be confined, and could not be kept from each other, the answers or `results`.
    pub fn new(
        assignment: &'a Assignment,
        submissions: &[Submission],
        results: &Path,
        options: Options,
        is_confined: bool,
    ) -> Result<Self, Error> {
        let toolkit = Toolkit::find()?;
        if is_confined {
            Sandbox::why_unavailable().map_or(Ok(()), |reason| Err(Error::CannotConfine(reason)))?;
            let results = std::path::absolute(results).unwrap_or_default();
            let private = submissions.iter().map(|it| &*it.path).chain(assignment.secrets.iter().map(PathBuf::as_path));
            for path in private.chain(results.ancestors().find(|folder| folder.exists())) {
                Sandbox::exposing(path).map_or(Ok(()), |folder| Err(Error::Exposed(path.into(), folder)))?;
            }
        }
        program::complete_toolkit(&toolkit);
        let threads = (rayon::current_num_threads() / submissions.len().max(1)).max(1);
        let tools = (env!("CARGO_PKG_VERSION"), toolkit.version()?, toolkit.nvcc);
        let fingerprint = format!("{:?}", (tools, assignment.fingerprint, &options, is_confined));
        Ok(Self { assignment, options, is_confined, threads, fingerprint })
    }

    pub(super) fn assignment(&self) -> &Assignment {
        self.assignment
    }

    /// The same for two pieces of work only if they would get the same marks.
    pub(super) fn key(&self, work: &Result<Work, NoWork>) -> String {
        let hashed = |work: &Work| {
            (work.files.iter().map(|(name, it)| (name.clone(), blake3::hash(it))).collect(), work.remarks.clone())
        };
        let work: Result<(Vec<_>, _), _> = work.as_ref().map(hashed);
        blake3::hash(format!("{}{work:?}", self.fingerprint).as_bytes()).to_string()
    }

    /// Works in `scratch`, an empty folder.
    pub(super) fn mark(&self, student: &str, work: Result<Work, NoWork>, scratch: &Path) -> Result<Marked, Error> {
        let remarks = work.as_ref().map(|work| work.remarks.clone()).unwrap_or_default();
        let outcome = work.map_err(|lack| Stop::Submission(lack.into())).and_then(|it| self.run_cases(&it, scratch));
        let cases = self.assignment.cases.iter();
        let (cases, runs) = match outcome {
            Ok(runs) => (cases.zip(&runs).map(|(case, run)| judged(case, run)).collect(), runs),
            Err(Stop::Submission(why)) => (cases.map(|case| unbuilt(case, &why)).collect(), Vec::new()),
            Err(Stop::Class(error)) => return Err(error),
        };
        let has_launched = runs.iter().any(|run| !run.diagnosis.account.launches.is_empty());
        Ok(Marked { marks: Marks { student: student.into(), remarks, has_launched, cases }, runs })
    }

    fn run_cases(&self, work: &Work, scratch: &Path) -> Result<Vec<Run>, Stop> {
        let Assignment { memory, build_limit, build, cases, .. } = self.assignment;
        let sandbox = Sandbox::new(scratch, *memory, *build_limit);
        let mut sandbox = sandbox.map_err(|error| Stop::Class(Error::Unwritable(scratch.into(), error)))?;
        (sandbox.is_confined, sandbox.threads) = (self.is_confined, self.threads);
        let folder = sandbox.work();
        work.files.iter().try_for_each(|(name, bytes)| files::create(&folder.join(name), bytes))?;
        files::provide(&folder, &self.assignment.files)?;
        let allowed = self.assignment.allowed.clone();
        let options = Options { allowed, sandbox: Some(sandbox.clone()), ..self.options.clone() };
        let started = Instant::now();
        // A busy machine can be to blame for a build that runs out of time.
        let verdict = || if started.elapsed() < *build_limit { Verdict::Failed } else { Verdict::Incomplete };
        let failed = |failure| Stop::Submission(BuildFailure(verdict(), for_student(failure, &folder)));
        let mut executable = PathBuf::new();
        if let Build::Command { command, program } = build {
            let built = program::build_by_command(command, &options)?;
            executable = built.and_then(|()| runnable(&sandbox, program)).map_err(failed)?;
        }
        let mut runs = Vec::new();
        for case in cases {
            files::provide(&folder, &case.files)?;
            let input = Input(readable(&case.input, scratch)?);
            let options =
                Options { timeout: Some(case.timeout), expected: Some(case.expected.clone()), ..options.clone() };
            let arguments = case.arguments.iter().map(Into::into).collect();
            let checked = match build {
                // From the second case on, the build comes from the sandbox's own cache.
                Build::Sources { sources, flags } => program::check(
                    &Program { sources: sources.clone(), flags: flags.clone(), arguments },
                    &options,
                    &input,
                )?,
                Build::Command { .. } => program::check_executable(&executable, &arguments, &options, &input)?,
            };
            match checked.build_failure {
                Some(failure) if runs.is_empty() => return Err(failed(failure)),
                _ => runs.push(checked.run),
            }
            files::withdraw(&folder, &case.files)?;
            files::provide(&folder, &self.assignment.files)?;
        }
        judge_idle_runs_by_output(&mut runs, cases);
        Ok(runs)
    }
}

/// `check` does not judge a run that leaves the device alone. But an empty input may call for just that, and a wrong
/// answer is wrong either way. Only right answers from a program that never uses the device stay in doubt.
fn judge_idle_runs_by_output(runs: &mut [Run], cases: &[Case]) {
    let uses_device = !runs.iter().all(|run| run.is_idle);
    for (run, case) in runs.iter_mut().zip(cases).filter(|(run, _)| run.is_idle) {
        run.missed = case.expected.missed_by(&run.stdout);
        run.incomplete.take_if(|_| uses_device || run.missed.is_some());
    }
}

/// Without the paths of the sandbox, and without advice on options, which a student does not choose.
fn for_student(mut failure: Failure, work: &Path) -> Failure {
    failure.hints.retain(|hint| !hint.contains("`-"));
    let shorten =
        |text: String| work.ancestors().take(2).fold(text, |text, it| text.replace(&format!("{}/", it.display()), ""));
    Failure { summary: shorten(failure.summary), output: shorten(failure.output), ..failure }
}

/// A confined build cannot make a file executable.
fn runnable(sandbox: &Sandbox, program: &str) -> Result<PathBuf, Failure> {
    let file = sandbox.file(program).filter(|file| fs::set_permissions(file, Permissions::from_mode(0o700)).is_ok());
    file.ok_or_else(|| Failure { summary: format!("the build made no `{program}`"), ..Failure::default() })
}

/// A file with no name that holds `bytes`.
fn readable(bytes: &[u8], folder: &Path) -> io::Result<File> {
    let mut file = tempfile::tempfile_in(folder)?;
    file.write_all(bytes).and_then(|()| file.rewind()).map(|()| file)
}

fn unmarked(case: &Case) -> CaseMark {
    let (name, reason, details) = (case.name.clone(), String::new(), String::new());
    CaseMark {
        name,
        points: case.points,
        is_hidden: case.is_hidden,
        verdict: Verdict::Passed,
        mode: None,
        reason,
        details,
    }
}

/// No case has run, so none has anything to hide.
fn unbuilt(case: &Case, BuildFailure(verdict, failure): &BuildFailure) -> CaseMark {
    let details = failure.hints.iter().fold(failure.output.clone(), |text, hint| text + "hint: " + hint + "\n");
    CaseMark { verdict: *verdict, is_hidden: false, reason: failure.summary.clone(), details, ..unmarked(case) }
}

fn judged(case: &Case, run: &Run) -> CaseMark {
    let first = run.diagnosis.alarms().next();
    let mistake = first.map(|finding| format!("`{}`: {}", finding.mode, finding.message));
    let failure = run.failure().map(|how| format!("the program {how}"));
    let (verdict, reason) = match (mistake.or(failure), &run.incomplete) {
        (Some(reason), _) => (Verdict::Failed, reason),
        // What follows the first sentence is advice on the options of `check`.
        (None, Some(reason)) => (Verdict::Incomplete, reason.split(". ").next().unwrap_or(reason).into()),
        (None, None) => return unmarked(case),
    };
    let findings: Vec<_> = run.diagnosis.findings.iter().map(|finding| terminal::plain_finding(finding, run)).collect();
    CaseMark {
        verdict,
        mode: first.map(|finding| finding.mode),
        reason,
        details: findings.join("\n\n"),
        ..unmarked(case)
    }
}
