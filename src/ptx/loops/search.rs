//! Finds the stretches in which forms repeat, and chooses among the loops that they can become.

use std::cmp::Reverse;
use std::collections::BinaryHeap;
use std::ops::Range;

use super::form::Forms;
use super::rounds::{self, Repeat};
use crate::ptx::Statement;

/// The most statements in a round, which keeps the search quick.
const LONGEST: usize = 4096;
/// A loop that saves fewer hooked sites than this is not worth its own instructions.
const LEAST_SAVED: usize = 8;

/// Statements of which each has the form of the one that is `length` further on.
#[derive(PartialEq, Eq, PartialOrd, Ord)]
struct Candidate {
    /// The hooked sites that it saves; until its registers and numbers have been compared, at most.
    saved: usize,
    length: Reverse<usize>,
    start: usize,
    end: usize,
    repeat: Option<Repeat>,
}

/// The loops to make, in order. Where they would overlap, the one that saves more is made.
pub(super) fn repeats(forms: &Forms) -> Vec<Repeat> {
    let count = forms.numbers.len();
    let mut hooked_before = vec![0];
    forms.fillings.iter().for_each(|each| {
        hooked_before.push(hooked_before[hooked_before.len() - 1] + usize::from(each.is_hooked));
    });
    let candidate = |Range { start, end }: Range<usize>, length: usize, repeat| {
        let saved = hooked_before[end] - hooked_before[end.min(start + length)];
        (saved >= LEAST_SAVED).then_some(Candidate { saved, length: Reverse(length), start, end, repeat })
    };
    let mut queue = BinaryHeap::new();
    for length in 1..=LONGEST.min(count / 2) {
        queue.extend(periodic(&forms.numbers, length).into_iter().filter_map(|range| candidate(range, length, None)));
    }

    let (mut chosen, mut is_taken) = (Vec::new(), vec![false; count]);
    while let Some(Candidate { length: Reverse(length), start, end, repeat, .. }) = queue.pop() {
        if is_taken[start..end].contains(&true) {
            let mut at = start;
            for part in is_taken[start..end].chunk_by(|one, other| one == other) {
                queue.extend(candidate(at..at + part.len(), length, None).filter(|_| !part[0]));
                at += part.len();
            }
        } else if let Some(repeat) = repeat {
            is_taken[start..end].fill(true);
            chosen.push(repeat);
        } else if let Some(first) = first_cut(forms, start..end, length) {
            let found = rounds::repeats(forms, first..end, length).into_iter();
            queue.extend(found.filter_map(|repeat| candidate(repeat.start..repeat.end(), length, Some(repeat))));
        }
    }
    chosen.sort_by_key(|repeat| repeat.start);
    chosen
}

/// The longest ranges that repeat with this period, and hold it twice at least.
fn periodic(items: &[u32], period: usize) -> Vec<Range<usize>> {
    let is_repeated = |&at: &usize| items.get(at + period).is_some_and(|later| *later == items[at]);
    let (mut found, mut at) = (Vec::new(), 0);
    // Each such range holds a multiple of the period in its first round, so other places need no look.
    while at + period < items.len() {
        let after = (at..).take_while(is_repeated).count();
        let before = (0..at).rev().take_while(is_repeated).count();
        if after > 0 && before + after >= period {
            found.push(at - before..at + after + period);
        }
        at = (at + after + 1).next_multiple_of(period);
    }
    found
}

/// The first statement at which a round can start: then each branch leads forward, and stays in its round.
fn first_cut(forms: &Forms, range: Range<usize>, length: usize) -> Option<usize> {
    if range.len() < 2 * length {
        return None;
    }
    let round = &forms.fillings[range.start..][..length];
    let mut is_open: Vec<_> = round.iter().map(|filling| !filling.is_matrix_part).collect();
    for (at, filling) in round.iter().enumerate() {
        for &jump in &filling.jumps {
            let is_branch = matches!(forms.body.statements[range.start + at], Statement::Instruction(_));
            let distance = jump.unsigned_abs();
            if distance >= length || is_branch != (jump > 0) {
                return None;
            }
            let branch = if is_branch { at } else { at + length - distance };
            (branch + 1..=branch + distance).for_each(|within| is_open[within % length] = false);
        }
    }
    Some(range.start + is_open.iter().position(|&open| open)?)
}
