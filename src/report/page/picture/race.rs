//! A race on one element: the threads' reads and writes in order, and what they cost.

use super::{Drawing, Picture};
use crate::findings::{Account, Touch, TouchKind};
use crate::report::page::{Entry, Table, Tone, distinct};

const MOST_THREADS: usize = 3;
const MOST_STEPS: usize = 8;

fn who(touch: &Touch) -> (u64, u32) {
    (touch.block, touch.thread)
}

pub fn picture(story: &[Touch], account: &Account) -> Option<Picture> {
    // Only a beginning of the story is told: leaving out a step in the middle would falsify the rest.
    let cast = |story: &[Touch]| distinct(story.iter().map(who));
    let fitting = (1..=story.len().min(MOST_STEPS)).rfind(|&steps| cast(&story[..steps]).len() <= MOST_THREADS)?;
    let loss = (0..fitting).find(|&step| loses_update(story, step));
    let story = &story[..loss.map_or(fitting, |step| step + 1)];
    let threads = cast(story);
    let [(block, _), _, ..] = threads[..] else { return None };

    let one_block = threads.iter().all(|thread| thread.0 == block);
    let name = |&(block, thread): &(u64, u32)| match one_block {
        true => format!("thread {thread}"),
        false => format!("block {block} thread {thread}"),
    };
    let rows = story.iter().enumerate().map(|(step, touch)| {
        let lanes = threads.iter().map(|&thread| if thread == who(touch) { action(touch) } else { Entry::default() });
        let memory = held(story, step).map(|value| format!("`{value}`").into());
        lanes
            .chain([memory, remark(story, step).map(|remark| Tone::Bad.entry(remark))].map(Option::unwrap_or_default))
            .collect()
    });
    let memory = if story.iter().any(|touch| touch.value.is_some()) { "memory" } else { "" };
    let header = threads.iter().map(name).chain([memory.into(), String::new()]);

    let Touch { buffer, element, .. } = &story[0];
    let is_scalar = account.buffers.iter().any(|known| known.name == *buffer && known.bytes == known.element);
    let index = if is_scalar { String::new() } else { format!("[{element}]") };
    let place = if one_block { format!(" in block {block}") } else { String::new() };
    let caption = match loss {
        Some(_) => "The last write rests on an old value, and wipes out the one before it.",
        None => "Nothing holds these steps in this order. Another run may swap them.",
    };
    Some(Picture {
        title: format!("The race for `{buffer}{index}`{place}, step by step"),
        drawing: Drawing::Race(Table::new(header, rows)),
        caption: Some(caption.into()),
    })
}

fn action(touch: &Touch) -> Entry {
    let verb = match touch.kind {
        TouchKind::Read => "reads",
        TouchKind::Write => "writes",
        TouchKind::Atomic => "atomic",
    };
    touch.kind.tone().entry(touch.value.as_ref().map_or_else(|| verb.into(), |value| format!("{verb} `{value}`")))
}

/// What the element holds after a step, where that is known. A read that disagrees with the last
/// write tells nothing: it may have missed that write, or have met one that is not in the story.
fn held(story: &[Touch], step: usize) -> Option<&String> {
    let touch = &story[step];
    let last_write = story[..=step].iter().rfind(|earlier| earlier.kind != TouchKind::Read).unwrap_or(touch);
    touch.value.as_ref().filter(|_| touch.kind != TouchKind::Atomic && last_write.value == touch.value)
}

/// Whether this step is a write, and another thread has changed the element since this one read it.
fn loses_update(story: &[Touch], step: usize) -> bool {
    let (before, touch) = (&story[..step], &story[step]);
    let own = before.iter().rposition(|earlier| who(earlier) == who(touch));
    let since = own.filter(|&own| before[own].kind == TouchKind::Read).map_or(&[][..], |own| &before[own..]);
    touch.kind == TouchKind::Write && since.iter().any(|other| other.kind != TouchKind::Read)
}

fn remark(story: &[Touch], step: usize) -> Option<&'static str> {
    let (previous, touch) = (story[..step].last()?, &story[step]);
    match (previous.kind, touch.kind) {
        _ if loses_update(story, step) => Some("← update lost"),
        _ if who(previous) == who(touch) => None,
        (TouchKind::Write | TouchKind::Atomic, TouchKind::Write) => Some("← overwrites"),
        _ => None,
    }
}
