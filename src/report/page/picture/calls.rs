//! The host's calls in order: where an error arose, where it came out, and where it was dropped.

use super::{Drawing, Picture};
use crate::findings::CallAccount;
use crate::findings::amount;
use crate::report::page::{Entry, LAUNCH, Table, Tone};

/// The calls from just before the first error on, if there was one.
pub fn around_errors(calls: &[CallAccount]) -> Option<Picture> {
    let first = calls.iter().position(|call| call.arose.is_some() || call.error.is_some())?;
    Some(picture(calls, first.saturating_sub(1), 5))
}

/// The calls from the start.
pub fn whole(calls: &[CallAccount]) -> Option<Picture> {
    (!calls.is_empty()).then(|| picture(calls, 0, 40))
}

fn picture(calls: &[CallAccount], skipped: usize, most: usize) -> Picture {
    // An error that has arisen, and that no call has yet returned to the program.
    let mut pending = None;
    let mut rows = Vec::new();
    for call in calls {
        let (rail, result) = follow(call, &mut pending);
        let line = call.location.as_ref().map(|location| location.line.to_string()).unwrap_or_default();
        rows.push(vec![Tone::Quiet.entry(line), described(call), rail, result]);
    }
    // A row that says "and 1 more" might as well be that one.
    let most = if calls.len() - skipped == most + 1 { most + 1 } else { most };
    let mut rows: Vec<_> = rows.into_iter().skip(skipped).take(most).collect();
    if let later @ 1.. = calls.len() - skipped - rows.len() {
        let more = Tone::Quiet.entry(format!("and {}", amount(later as u64, "more call")));
        rows.push(vec![Entry::default(), more, Entry::default(), Entry::default()]);
    }
    Picture {
        title: "The host's calls, in order".into(),
        drawing: Drawing::Calls(Table::new(["line", "call", "", "result"], rows)),
        caption: pending.map(|error| format!("No call ever returned `{error}`, so the program never knew.")),
    }
}

fn described(call: &CallAccount) -> Entry {
    let text =
        if call.call == LAUNCH && !call.detail.is_empty() { call.detail.clone() } else { format!("`{}`", call.call) };
    if call.count > 1 { format!("{text} ({})", amount(call.count, "time")).into() } else { text.into() }
}

/// A call's mark on the rail, and its result.
fn follow<'a>(call: &'a CallAccount, pending: &mut Option<&'a str>) -> (Entry, Entry) {
    let bad = |mark, text: String| (Tone::Bad.entry(mark), Tone::Bad.entry(text));
    match (call.arose.as_deref(), call.error.as_deref()) {
        // `<<<>>>` has no result that the program could read.
        (Some(error), returned) if returned.is_none() || call.call == LAUNCH => {
            *pending = Some(error);
            bad("●", format!("`{error}` arises, unseen"))
        }
        (arose, Some(error)) => {
            let is_news = pending.take_if(|pending| *pending == error).is_some() || arose.is_some();
            let text = format!("returns `{error}`{}", if call.dropped { ", dropped" } else { "" });
            if is_news { bad("✗", text) } else { (Tone::Doubtful.entry("✗"), Tone::Doubtful.entry(text)) }
        }
        _ if pending.is_some() => (Tone::Bad.entry("│"), "succeeds all the same".into()),
        _ => (Tone::Good.entry("✓"), Tone::Quiet.entry(if call.call == LAUNCH { "" } else { &call.detail })),
    }
}
