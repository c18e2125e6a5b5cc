//! Keeps a report to the kernels that the user has asked about.

use regex::Regex;

use crate::findings::{Finding, LaunchAccount, Run};

/// Sets aside what is about other kernels alone. A finding about no kernel, such as a bad copy, stays.
pub fn apply(run: &mut Run, patterns: &[Regex]) {
    if patterns.is_empty() {
        return;
    }
    let launches = &run.diagnosis.account.launches;
    let is_excluded = |is_about: &dyn Fn(&LaunchAccount) -> bool| {
        let mut kernels = launches.iter().filter(|launch| is_about(launch)).peekable();
        kernels.peek().is_some() && kernels.all(|launch| !is_chosen(launch, patterns))
    };
    run.allowed
        .extend(run.diagnosis.findings.extract_if(.., |finding| is_excluded(&|launch| concerns(finding, launch))));
    run.diagnosis.unwatched_kernels.retain(|text| !is_excluded(&|launch| names(text, launch)));
}

fn is_chosen(launch: &LaunchAccount, patterns: &[Regex]) -> bool {
    patterns.iter().any(|pattern| pattern.is_match(&launch.kernel))
}

fn names(text: &str, launch: &LaunchAccount) -> bool {
    text.split('`').skip(1).step_by(2).any(|code| code == launch.kernel)
}

fn concerns(finding: &Finding, launch: &LaunchAccount) -> bool {
    finding.about.kernel.as_ref() == Some(&launch.kernel)
        || finding.locations.iter().any(|label| Some(&label.location) == launch.location.as_ref())
}

/// Why the `runs` say nothing of the chosen kernels, if they launched none of them.
pub fn why_missed<'a>(runs: impl IntoIterator<Item = &'a Run>, patterns: &[Regex]) -> Option<String> {
    let launches: Vec<_> = runs.into_iter().flat_map(|run| &run.diagnosis.account.launches).collect();
    let example = &launches.first().filter(|_| !patterns.is_empty())?.kernel;
    let is_missed = launches.iter().all(|launch| !is_chosen(launch, patterns));
    is_missed.then(|| format!("`--kernel` matches none of the kernels that were launched, such as `{example}`"))
}
