//! Answers `--why`: the history of an element that the user names.

use super::chain::{Element, Tracer};
use super::elements::{holds_number, stride};
use super::history::History;
use super::replay::Past;
use super::{links, scan};
use crate::checks::words::{bare_name, list, name, unit};
use crate::evidence::{Buffer, Buffers, Laboratory, NumberType};
use crate::findings::{ElementHistory, ElementName, amount};

/// The most names that are offered in place of a wrong one.
const MOST_NAMES: usize = 12;
/// The most numbers of one struct that are looked at.
const MOST_FIELDS: usize = 64;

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
    let row = match element.buffer.strip_prefix(&bare_name(buffer))? {
        "" => None,
        rest => Some(rest.strip_prefix('[')?.strip_suffix(']')?.trim().parse::<u64>().ok()?),
    };
    let ty = history.of(buffer.id).element.unwrap_or(NumberType::Unsigned(1));
    let stride = stride(buffer, ty);
    let (elements, index) = (buffer.size / stride, element.index.unwrap_or(0));
    let index = match (row, history.of(buffer.id).layout.filter(|layout| layout.has_rows_of(stride))) {
        (None, _) => index,
        (Some(row), Some(layout)) => {
            let (rows, columns) = (buffer.size / layout.pitch, layout.width / stride);
            if row >= rows || index >= columns {
                let size = format!("{} of {}", amount(rows, "row"), amount(columns, unit(stride)));
                return Some(unknown(element, format!("{} has only {size}", name(buffer))));
            }
            row * (layout.pitch / stride) + index
        }
        // `rows[1]` may be the name of another buffer, to which this one points.
        (Some(_), None) if buffers.iter().any(|other| bare_name(other) == element.buffer) => return None,
        (Some(_), None) => {
            return Some(unknown(element, format!("{} is not known to have rows; give one index", name(buffer))));
        }
    };
    if index >= elements {
        return Some(unknown(element, format!("{} has only {}", name(buffer), amount(elements, unit(stride)))));
    }
    // Of a struct's fields, the one most in need of explaining.
    let offsets = (index * stride..(index + 1) * stride).step_by(ty.size() as usize).take(MOST_FIELDS);
    let fields = offsets.filter(|&offset| stride == ty.size() || holds_number(buffer, ty, offset));
    let fields = fields.filter_map(|offset| Some((offset, scan::element(lab, buffer, ty, offset)?)));
    let (offset, value) = fields.min_by_key(|(_, value)| (value.non_finite().is_none(), !value.is_zero()))?;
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
