//! A race on one element: the threads' reads and writes in order, and what they cost.

use super::{Drawing, Picture};
use crate::findings::{Touch, TouchKind};
use crate::report::page::{Entry, Table, Tone};

const MOST_THREADS: usize = 3;
const MOST_STEPS: usize = 8;

fn who(touch: &Touch) -> (u64, u32) {
    (touch.block, touch.thread)
}

pub fn picture(story: &[Touch]) -> Option<Picture> {
    // Only a beginning of the story is told: leaving out a step in the middle would falsify the rest.
    let mut threads = Vec::new();
    let told = story.iter().take(MOST_STEPS).take_while(|touch| {
        if !threads.contains(&who(touch)) {
            threads.push(who(touch));
        }
        threads.len() <= MOST_THREADS
    });
    let story = &story[..told.count()];
    threads.truncate(MOST_THREADS);
    let [(block, _), _, ..] = threads[..] else { return None };

    let one_block = threads.iter().all(|thread| thread.0 == block);
    let name = |&(block, thread): &(u64, u32)| match one_block {
        true => format!("thread {thread}"),
        false => format!("block {block} thread {thread}"),
    };
    let rows = story.iter().enumerate().map(|(step, touch)| {
        let lanes = threads.iter().map(|&thread| if thread == who(touch) { action(touch) } else { Entry::default() });
        let holds = touch.value.as_ref().filter(|_| touch.kind != TouchKind::Atomic);
        let holds = holds.map(|value| format!("`{value}`").into()).unwrap_or_default();
        lanes.chain([holds, remark(story, step).map(|remark| Tone::Bad.entry(remark)).unwrap_or_default()]).collect()
    });
    let element = format!("`{}[{}]`", story[0].buffer, story[0].element);
    let memory = if story.iter().any(|touch| touch.value.is_some()) { "memory" } else { "" };
    let header = threads.iter().map(name).chain([memory.into(), String::new()]);
    let place = if one_block { format!(" in block {block}") } else { String::new() };
    let caption = if (0..story.len()).any(|step| loses_update(story, step)) {
        "A thread writes back what it made of an old value, and wipes out the other's work."
    } else {
        "Nothing holds these steps in this order. Another run may swap them."
    };
    Some(Picture {
        title: format!("The race for {element}{place}, step by step"),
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
        (TouchKind::Write | TouchKind::Atomic, TouchKind::Write) if who(previous) != who(touch) => Some("← overwrites"),
        _ => None,
    }
}
