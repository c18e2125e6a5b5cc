//! A race on one element: the threads' reads and writes in order, and what they cost.

use super::{Drawing, Picture};
use crate::findings::{Account, Touch, TouchKind};
use crate::report::page::{Entry, Table, Tone, distinct};

fn who(touch: &Touch) -> (u64, u32) {
    (touch.block, touch.thread)
}

pub fn picture(story: &[Touch], account: &Account) -> Option<Picture> {
    let story = &gist(story);
    let threads = distinct(story.iter().map(who));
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

    let Touch { buffer, .. } = &story[0];
    let is_scalar = account.buffers.iter().any(|known| known.name == *buffer && known.bytes == known.element);
    let index = if is_scalar { String::new() } else { story[0].index() };
    let place = if one_block { format!(" in block {block}") } else { String::new() };
    let caption = match loses_update(story, story.len() - 1) {
        true => "The last write rests on an old value, and wipes out the one before it.",
        false => "Nothing holds these steps in this order. Another run may swap them.",
    };
    Some(Picture {
        title: format!("The race for `{buffer}{index}`{place}, step by step"),
        drawing: Drawing::Race(Table::new(header, rows)),
        caption: Some(caption.into()),
    })
}

/// As much of a story as makes its point. Only its end is left out, since leaving out a write
/// would falsify the rest.
fn gist(story: &[Touch]) -> Vec<Touch> {
    let loss = |story: &[Touch]| (0..story.len()).find(|&step| loses_update(story, step));
    let mut story = if loss(story).is_some() { story.to_vec() } else { by_values(story) };
    if let Some(step) = loss(&story) {
        story.truncate(step + 1);
    }

    story
}

fn only_reads(story: &[Touch], thread: &Touch) -> bool {
    story.iter().all(|touch| who(touch) != who(thread) || touch.kind == TouchKind::Read)
}

/// Blocks are traced apart, so the order between them is only as good as their values make it. This
/// keeps each thread's own order, and puts each read on the side of a write that its value shows.
fn by_values(story: &[Touch]) -> Vec<Touch> {
    let (mut rest, mut told) = (story.to_vec(), Vec::<Touch>::new());
    while !rest.is_empty() {
        let memory = told.last().and_then(|last| last.value.as_ref());
        let is_next = |step: &usize| rest[..*step].iter().all(|earlier| who(earlier) != who(&rest[*step]));
        let next: Vec<usize> = (0..rest.len()).filter(is_next).collect();
        let reads_memory =
            |touch: &Touch| touch.kind == TouchKind::Read && memory.is_some() && touch.value.as_ref() == memory;
        let awaits_write = |read: &Touch| {
            let gives = |write: &Touch| write.kind == TouchKind::Write && write.value == read.value;
            read.kind == TouchKind::Read && read.value.is_some() && rest.iter().any(gives)
        };
        let step = next.iter().find(|&&step| reads_memory(&rest[step]));
        let step = step.or(next.iter().find(|&&step| !awaits_write(&rest[step])));
        told.push(rest.remove(step.copied().unwrap_or(0)));
    }
    told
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
    let (before, touch) = (&story[..step], &story[step]);
    let writes = |other: &&Touch| other.kind != TouchKind::Read;
    let follows_another = before.last().filter(writes).is_some_and(|write| who(write) != who(touch));
    match touch.kind {
        _ if loses_update(story, step) => Some("← update lost"),
        TouchKind::Write if follows_another => Some("← overwrites"),
        TouchKind::Read if only_reads(story, touch) && held(story, step).is_some() => {
            Some(if before.iter().any(|earlier| writes(&earlier)) { "← the new value" } else { "← the old value" })
        }
        _ => None,
    }
}
