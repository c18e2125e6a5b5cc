//! Checks pairs of whole programs, so that they can be presented as scenarios are.

use std::ffi::OsString;
use std::time::Duration;

use crate::checks::wrong_output;
use crate::cli::terminal::{self, SilentConsole};
use crate::cli::{DeviceOptions, Error};
use crate::explain::Lesson;
use crate::findings::{Comparison, DeviceName, Finding, Mode, Run, Severity, Variant};
use crate::program::{self, Options, Program};

const TIME_LIMIT: Duration = Duration::from_secs(60);

/// `sources` are one or more pairs, each with the buggy program first.
pub fn compare(
    sources: &[String],
    flags: &[String],
    arguments: &[OsString],
    DeviceOptions { device, seed }: DeviceOptions,
) -> Result<(DeviceName, Vec<Comparison>), Error> {
    let options = Options { device, seed, timeout: Some(TIME_LIMIT), ..Options::default() };
    let checked = terminal::in_parallel("Checking", sources, |source| {
        let program = Program { sources: vec![source.clone()], flags: flags.into(), arguments: arguments.into() };
        program::check(&program, &options, &SilentConsole)
    })?;
    if let Some((failure, source)) =
        checked.iter().zip(sources).find_map(|(it, source)| Some((it.build_failure.as_ref()?, source)))
    {
        terminal::show_failure(failure);
        return Err(Error::NotBuilt(source.clone()));
    }
    let device = checked[0].device.clone();
    let mut runs = checked.into_iter().map(|checked| checked.run);
    Ok((device, std::iter::from_fn(|| Some(comparison(runs.next()?, runs.next()?))).collect()))
}

fn comparison(mut buggy: Run, mut fixed: Run) -> Comparison {
    (buggy.variant, fixed.variant) = (Some(Variant::Buggy), Some(Variant::Fixed));
    if buggy.diagnosis.alarms().next().is_none() {
        // The note that the fix removes is the mistake. Failing that, the fixed program prints the right answer.
        let is_fixed = |note: &Finding| fixed.diagnosis.findings.iter().all(|other| other.mode != note.mode);
        let noted = buggy.diagnosis.findings.iter().find(|note| is_fixed(note));
        let mistake = noted.map(|note| Finding { severity: Severity::Error, ..note.clone() });
        buggy.diagnosis.findings = Vec::from_iter(mistake.or_else(|| wrong_output(&buggy.stdout, &fixed.stdout)));
    }
    let expected = buggy.diagnosis.alarms().next().map_or(Mode::WrongValue, |first| first.mode);
    Comparison { title: Lesson::of(expected).summary, lesson: String::new(), expected, buggy, fixed }
}
