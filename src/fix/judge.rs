//! Tells an edit that removes a finding's cause from one that only hides the finding.

use crate::findings::{Account, BufferAccount, Finding, Involved, Label, Mode, Run, Severity};

/// What an edit did to the finding that it was made for.
#[derive(Debug, PartialEq, Eq)]
pub enum Outcome {
    /// The program passes.
    Repaired,
    /// The finding has gone, and all that is left was there before.
    Fewer,
    /// The finding has gone, and there is a new one: the edit uncovered it, or caused it.
    Different,
    /// Completes the sentence "it was rejected, since ...".
    Rejected(String),
}

/// The findings to work on, best first. Notes count only where there is no error or warning.
pub fn targets(run: &Run) -> impl Iterator<Item = &Finding> {
    let has_alarm = run.diagnosis.alarms().next().is_some();
    let findings = run.diagnosis.findings.iter();
    findings.filter(move |finding| finding.mode != Mode::Leak && (!has_alarm || finding.severity != Severity::Note))
}

pub fn target(run: &Run) -> Option<&Finding> {
    targets(run).next()
}

/// The text of the lines by which a finding is known: its first, and for a race the other side too.
pub fn lines<'a>(finding: &Finding, run: &'a Run) -> Vec<&'a str> {
    let text = |Label { location, .. }: &Label| {
        run.sources.get(&*location.file)?.lines().nth(location.line.checked_sub(1)? as usize).map(str::trim)
    };
    finding.locations.iter().take(if finding.mode == Mode::SharedRace { 2 } else { 1 }).filter_map(text).collect()
}

/// Whether `run` has a finding `of` another run. Lines move and counts change, so it is known by its mode, what it is about
/// and the text of its lines; or, if those were edited, by its whole message, labels and count.
fn has(run: &Run, finding: &Finding, of: &Run) -> bool {
    let own = lines(finding, of);
    let is_kept = |line: &&str| run.sources.values().flat_map(|text| text.lines()).any(|each| each.trim() == *line);
    let was_edited = !own.iter().all(is_kept);
    let words = |finding: &Finding| {
        (
            finding.message.clone(),
            Vec::from_iter(finding.locations.iter().map(|each| each.label.clone())),
            finding.count,
        )
    };
    let is_about_same =
        |Involved { kernel, memory, .. }: &Involved| (kernel, memory) == (&finding.about.kernel, &finding.about.memory);
    // The same mistake on the next line has the same words.
    let is_on_new_line =
        |other: &Finding| of.diagnosis.findings.iter().all(|known| lines(known, of) != lines(other, run));
    run.diagnosis.findings.iter().filter(|other| other.mode == finding.mode).any(|other| {
        is_about_same(&other.about) && lines(other, run) == own
            || was_edited && words(other) == words(finding) && is_on_new_line(other)
    })
}

/// `first` is the run of the user's own program, and `before` that of the version that was edited to cure `finding`.
pub fn judge(first: &Run, (before, finding): (&Run, &Finding), after: &Run) -> Outcome {
    let reject = |reason: String| Outcome::Rejected(reason);
    if let Some(reason) = &after.incomplete {
        return reject(format!("it could not be judged: {reason}"));
    }
    if has(after, finding, before) {
        return reject(format!("`{}` remained", finding.mode));
    }
    if after.allowed.len() > first.allowed.len() {
        return reject("it made more of the findings that are allowed".into());
    }
    if after.diagnosis.alarms().next().is_some() {
        let is_fewer = after.diagnosis.alarms().all(|finding| has(before, finding, after));
        return if is_fewer { Outcome::Fewer } else { Outcome::Different };
    }
    let had_note = |mode| {
        // Dropped results are looked for only in a run that comes to its end.
        mode == Mode::ResultNotCopied && first.ended.is_some()
            || first.diagnosis.findings.iter().any(|old| old.mode == mode && old.severity == Severity::Note)
    };
    if let Some(note) = after.diagnosis.findings.iter().find(|note| note.mode != Mode::Leak && !had_note(note.mode)) {
        return reject(format!("it left a note of `{}`", note.mode));
    }
    if let Some(how) = after.failure() {
        return reject(format!("the program {how}"));
    }
    let lost = |earlier: &Run| lost_work(&earlier.diagnosis.account, &after.diagnosis.account, finding.mode);
    lost(first).or_else(|| lost(before)).map_or(Outcome::Repaired, |reason| reject(reason.into()))
}

/// What a run does less of than an earlier one. Buffers are summed, since an edit may rightly exchange two.
fn lost_work(before: &Account, after: &Account, cured: Mode) -> Option<&'static str> {
    let launches = |account: &Account| account.launches.iter().map(|launch| launch.count).sum::<u64>();
    // Threads that stray into the spare end of a buffer do no work that is wanted.
    let within = |used: u64, wanted: u64| if wanted > 0 { used.min(wanted) } else { used };
    let total = |account: &Account, each: &dyn Fn(&BufferAccount) -> u64| account.buffers.iter().map(each).sum::<u64>();
    let is_less = |each: &dyn Fn(&BufferAccount) -> u64| total(after, each) < total(before, each);
    // An atomic counts as a write alone.
    let used = |buffer: &BufferAccount| buffer.read.max(buffer.written).min(buffer.uploaded);
    let unused = |account: &Account| total(account, &|buffer| buffer.uploaded - used(buffer));
    // An upload that was meant as a download is no input, and a quotient that is not taken needs no dividend.
    let skips_input = is_less(&used) && unused(after) > unused(before) && cured != Mode::NotANumber;
    let losses = [
        (launches(after) < launches(before), "it launches fewer kernels"),
        (is_less(&|buffer| within(buffer.written, buffer.copied_back)), "it writes less of the result"),
        (skips_input, "it uses less of the input"),
    ];
    losses.into_iter().find_map(|(is_lost, reason)| is_lost.then_some(reason))
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    /// A run that writes so many of the 400 bytes that it copies back, with findings of these modes and severities.
    fn run(written: u64, findings: &[(&str, &str)]) -> Run {
        let finding = |&(mode, severity): &(&str, &str)| {
            json!({"mode": mode, "severity": severity, "message": "", "locations": [], "notes": [], "fix": "",
                   "count": 1, "consequences": [], "story": []})
        };
        let buffer = json!({"name": "out", "memory": "device", "bytes": 512, "element": 4, "uploaded": 0, "read": 0,
                            "written": written, "copied_back": 400, "map": []});
        let mut run = Run::default();
        run.diagnosis.findings = serde_json::from_value(findings.iter().map(finding).collect()).unwrap();
        run.diagnosis.account.buffers.push(serde_json::from_value(buffer).unwrap());
        run
    }

    #[test]
    fn the_same_mistake_on_another_line_is_another_finding() {
        let racing = |text: &str, lines: &[u32]| {
            let mut run = run(400, &vec![("global-race", "error"); lines.len()]);
            run.sources.insert("a.cu".into(), text.into());
            for (finding, line) in run.diagnosis.findings.iter_mut().zip(lines) {
                finding.locations =
                    serde_json::from_value(json!([{"file": "a.cu", "line": line, "label": ""}])).unwrap();
            }
            run
        };
        let before = racing("x++;\ny++;", &[1, 2]);
        let outcome = |after: Run| judge(&before, (&before, &before.diagnosis.findings[0]), &after);
        assert_eq!(outcome(racing("atomicAdd(&x, 1);\ny++;", &[2])), Outcome::Fewer);
        assert_eq!(outcome(racing("x += 1;\ny++;", &[1, 2])), Outcome::Rejected("`global-race` remained".into()));
    }

    #[test]
    fn an_edit_must_keep_the_wanted_work_and_leave_no_doubt() {
        let before = run(512, &[("out-of-bounds", "error"), ("global-race", "error")]);
        let outcome = |after: Run| judge(&before, (&before, &before.diagnosis.findings[0]), &after);
        let rejected = |reason: &str| Outcome::Rejected(reason.into());
        assert_eq!(outcome(run(400, &[("leak", "note")])), Outcome::Repaired);
        assert_eq!(outcome(run(400, &[("global-race", "error")])), Outcome::Fewer);
        assert_eq!(outcome(run(400, &[("bad-copy", "error")])), Outcome::Different);
        assert_eq!(outcome(run(396, &[])), rejected("it writes less of the result"));
        assert_eq!(outcome(run(400, &[("out-of-bounds", "note")])), rejected("`out-of-bounds` remained"));
        assert_eq!(outcome(run(400, &[("zero-result", "note")])), rejected("it left a note of `zero-result`"));
        assert_eq!(outcome(Run { ended: Some("crashed".into()), ..run(400, &[]) }), rejected("the program crashed"));
    }
}
