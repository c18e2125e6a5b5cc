//! The pages of `pitfalls explain`.

use strum::IntoEnumIterator;

use super::{Block, Listing, Table};
use crate::evidence::CudaError;
use crate::explain::{Advice, Lesson};
use crate::findings::{Mode, Variant};

const AFTER_A_FAULT: &str = "Kernels run in the background, so the call that returned this error is seldom the one \
    at fault: look at the kernels before it. Every later call in the process fails the same way.";

/// Every topic.
pub fn index() -> Vec<Block<'static>> {
    let errors = CudaError::KNOWN.iter().map(|(error, name, _)| format!("{}({})", &name["cudaError".len()..], error.0));
    vec![
        Block::Table(modes(Mode::iter())),
        Block::Heading("CUDA errors, by number, name or message".into()),
        Block::Prose(errors.collect::<Vec<_>>().join(", ")),
        Block::Aside("Try `pitfalls explain global-race`, or `pitfalls explain 700`.".into()),
    ]
}

fn modes(modes: impl Iterator<Item = Mode>) -> Table {
    Table::new(
        ["mode", "what happens"],
        modes.map(|mode| vec![mode.to_string().into(), Lesson::of(mode).summary.into()]),
    )
}

/// A mode's example, reason and fix. `scenarios` are the names of those that show it.
pub fn mode(mode: Mode, scenarios: &[&str]) -> Vec<Block<'static>> {
    let lesson = Lesson::of(mode);
    let [buggy, fixed] = [Variant::Buggy, Variant::Fixed].map(|side| lesson.program(side));
    let change = match lesson.flag(Variant::Buggy).zip(lesson.flag(Variant::Fixed)) {
        Some((old, new)) => Listing::diff(&format!("nvcc {old} main.cu"), &format!("nvcc {new} main.cu")),
        None => Listing::diff(&buggy, &fixed),
    };
    let mut blocks = vec![
        Block::Title(mode.to_string(), lesson.summary),
        Block::Listing(Listing::of(&buggy)),
        Block::Heading("Why it goes wrong".into()),
        Block::Prose(lesson.reason),
        Block::Heading("The fix".into()),
        Block::Prose(lesson.fix),
        Block::Listing(change),
    ];
    if let [first, others @ ..] = scenarios {
        let others = if others.is_empty() { String::new() } else { format!(" Also: {}.", others.join(", ")) };
        blocks.push(Block::Aside(format!("See it happen: `pitfalls run {first}`.{others}")));
    }
    blocks
}

/// An error's meaning and usual causes.
pub fn error(error: CudaError) -> Vec<Block<'static>> {
    let title = Block::Title(format!("{error} ({})", error.0), error.message().unwrap_or_default().into());
    let Some(advice) = Advice::on(error) else { return vec![title] };
    let mut blocks = vec![title, Block::Prose(advice.meaning)];
    blocks.extend(error.is_fault().then(|| Block::Prose(AFTER_A_FAULT.into())));
    blocks.push(Block::Heading("Usual causes".into()));
    blocks.extend(advice.causes.into_iter().map(Block::Point));
    if !advice.modes.is_empty() {
        let next = "`pitfalls check main.cu` finds the line; `pitfalls explain MODE` says more.";
        blocks.extend([Block::Table(modes(advice.modes.into_iter())), Block::Aside(next.into())]);
    }
    blocks
}
