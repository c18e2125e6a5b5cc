//! The answers to `--why`.

use super::account::short;
use super::{Block, Entry, Table, Tone};
use crate::evidence::Location;
use crate::findings::{ElementHistory, HistoryStep, Run};

/// A longer source line is cut short.
const LONGEST_LINE: usize = 100;

pub fn blocks(run: &Run) -> impl Iterator<Item = Block<'_>> {
    run.diagnosis.why.iter().flat_map(|history| answer(history, run))
}

fn answer<'a>(ElementHistory { element, value, steps, problem }: &ElementHistory, run: &Run) -> Vec<Block<'a>> {
    let Some(value) = value else {
        let text = format!("`{element}` has no history: {}.", problem.as_deref().unwrap_or_default());
        return vec![Block::Outcome(Tone::Doubtful, "why", text)];
    };
    let table = Table::new(["at", "value", "how, latest first"], steps.iter().map(|step| row(step, run)));
    vec![Block::Heading(format!("Why `{element}` is {value}")), Block::Table(table)]
}

fn row(step: &HistoryStep, run: &Run) -> Vec<Entry> {
    let quote = |location: &Location| {
        let line = run.sources.get(&*location.file)?.lines().nth(location.line.checked_sub(1)? as usize)?;
        Some(format!("`{}`", console::truncate_str(line.trim(), LONGEST_LINE, "…").replace('`', "'")))
    };
    let lines = step.location.as_ref().and_then(quote).into_iter().chain([step.what.clone()]).collect();
    let at = step.location.as_ref().map(short).unwrap_or_default();
    vec![at.into(), step.value.clone().unwrap_or_default().into(), Entry { lines, tone: Tone::Plain }]
}
