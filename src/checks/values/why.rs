//! Answers `--why`: the history of an element that the user names.

use super::chain::{Element, Tracer};
use super::history::History;
use super::replay::Past;
use super::{links, scan};
use crate::checks::words::{bare_name, list, name, unit};
use crate::evidence::{Buffer, Buffers, Laboratory, NumberType};
use crate::findings::{ElementHistory, ElementName, amount};

/// The most names that are offered in place of a wrong one.
const MOST_NAMES: usize = 12;

fn unknown(element: &ElementName, problem: String) -> ElementHistory {
    ElementHistory { element: element.to_string(), value: None, steps: Vec::new(), problem: Some(problem) }
}

/// The history of what the element holds now. `None` if it is not in this buffer.
pub(super) fn answer(
    element: &ElementName,
    buffer: &Buffer,
    history: &History,
    buffers: &Buffers,
    lab: &mut dyn Laboratory,
) -> Option<ElementHistory> {
    (bare_name(buffer) == element.buffer).then_some(())?;
    let ty = history.of(buffer.id).element.unwrap_or(NumberType::Unsigned(1));
    let (elements, index) = (buffer.size / ty.size(), element.index.unwrap_or(0));
    if index >= elements {
        return Some(unknown(element, format!("{} has only {}", name(buffer), amount(elements, unit(ty.size())))));
    }
    let offset = index * ty.size();
    let value = scan::element(lab, buffer, ty, offset)?;
    let start = Element { buffer: buffer.id, offset, value, before: history.now + 1 };
    let steps = links::steps(&Tracer::trace(Past::new(history, buffers, lab), start, true).links);
    Some(ElementHistory { element: element.to_string(), value: Some(value.to_string()), steps, problem: None })
}

/// Says why no buffer gave an answer.
pub(super) fn unanswered(element: &ElementName, buffers: &Buffers) -> ElementHistory {
    let mut names: Vec<_> = buffers.iter().map(bare_name).collect();
    names.sort_unstable();
    names.dedup();
    let quoted: Vec<_> = names.iter().take(MOST_NAMES).map(|name| format!("`{name}`")).collect();
    let problem = match &element.buffer {
        wanted if names.contains(wanted) => format!("`{wanted}` could not be read when the run ended"),
        _ if names.is_empty() => "the program has no memory on the device".into(),
        wanted => format!("no buffer on the device is called `{wanted}`; the names are {}", list(&quoted)),
    };
    unknown(element, problem)
}
