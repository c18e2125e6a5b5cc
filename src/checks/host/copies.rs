//! Copies and memsets that go wrong: `bad-copy` and `use-after-free`.

use super::Contents;
use crate::checks::source::Statement;
use crate::checks::words::{bare_name, name};
use crate::evidence::{Buffer, Buffers, Call, CudaError, Direction, Memory, Movement, Op, Rows};
use crate::findings::{Cause, Finding, Mode, amount};

/// One end of a copy.
struct CopyEnd<'a> {
    role: &'static str,
    rows: Rows,
    /// Its place among the call's arguments, and how the source spells it.
    argument: Option<(usize, String)>,
    /// Whether it is the address of one of the host's pointers.
    is_pointer: bool,
    buffer: Option<&'a Buffer>,
    /// Whether the direction says that it is on the device.
    on_device: Option<bool>,
}

impl CopyEnd<'_> {
    fn title(&self) -> String {
        match (&self.argument, self.buffer) {
            (Some((_, text)), _) => format!("the {}, `{text}`,", self.role),
            (None, Some(buffer)) => format!("the {}, {},", self.role, name(buffer)),
            (None, None) => format!("the {}", self.role),
        }
    }

    fn is_on_wrong_side(&self) -> bool {
        matches!(
            (self.on_device, self.buffer.map(|buffer| buffer.memory)),
            (Some(true), None) | (Some(false), Some(Memory::Device | Memory::Variable))
        )
    }
}

/// Why a copy or memset was refused, and the buffers that it left as they were.
pub(in crate::checks) fn failed_copy<'a>(
    call: &Call,
    moved: Movement,
    error: CudaError,
    statement: &Statement,
    (buffers, contents): (&'a Buffers, &Contents),
) -> (Finding, Vec<&'a Buffer>) {
    let [to_argument, from_argument] = statement.ends_of_copy(call.api);
    let (to_device, from_device) = match moved.direction {
        Direction::Default => (None, None),
        kind => (
            Some(matches!(kind, Direction::HostToDevice | Direction::DeviceToDevice)),
            Some(matches!(kind, Direction::DeviceToHost | Direction::DeviceToDevice)),
        ),
    };
    let variable = if let Op::CopySymbol { symbol, to_symbol, .. } = call.op {
        buffers.variable(symbol).zip(Some(to_symbol))
    } else {
        None
    };
    let end = |is_destination, rows: Rows, argument, on_device| {
        let (role, object) = if is_destination { ("destination", &call.host.to) } else { ("source", &call.host.from) };
        let buffer = variable
            .filter(|variable| variable.1 == is_destination)
            .map(|variable| variable.0)
            .or(buffers.with_red_zone_at(rows.start));
        let is_pointer = object.as_ref().is_some_and(|object| object.has_pointer_at(rows.start));
        CopyEnd { role, rows, argument, is_pointer, buffer, on_device }
    };
    let mut ends = vec![end(true, moved.to, to_argument, to_device)];
    ends.extend(moved.from.map(|from| end(false, from, from_argument, from_device)));

    let finding = explain(call, moved, &ends, buffers, contents).note(format!(
        "the call returned `{error}` and moved nothing{}",
        if statement.drops_result_of(call.api) { "; this line does not look at the result" } else { "" }
    ));
    let behind_handle = |end: &CopyEnd| buffers.variable(end.rows.start);
    (finding, ends.iter().filter_map(|end| end.buffer.or(behind_handle(end))).collect())
}

/// For a copy whose pointers go one way and whose direction goes the other. A buffer that a kernel has
/// written is to be fetched, and any other to be filled.
fn advise_reversed(finding: Finding, call: &Call, ends: [&CopyEnd; 2], contents: &Contents) -> Finding {
    let states = ends.iter().filter_map(|end| contents.state(end.buffer?.id));
    let is_result = states.into_iter().any(|state| state.output.is_some());
    let pointers_fetch = ends[1].buffer.is_some();
    if contents.is_blind() {
        finding.fix("the destination comes first and the source second: swap them, or change the direction")
    } else if is_result == pointers_fetch {
        let right = if pointers_fetch { Direction::DeviceToHost } else { Direction::HostToDevice };
        finding
            .caused_by(Cause::WrongDirection { right: right.to_string() })
            .fix(format!("change the direction to `{right}`"))
    } else {
        finding
            .note(if is_result {
                "a kernel has written the buffer, so it is the source"
            } else {
                "no kernel has written the buffer, so it is the destination"
            })
            .caused_by(Cause::ArgumentsExchanged {
                line: call.stack.first().cloned(),
                first: 0,
                second: ends[1].argument.as_ref().map_or(1, |&(position, _)| position),
            })
            .fix("swap the two pointers: the destination comes first and the source second")
    }
}

fn explain(call: &Call, moved: Movement, ends: &[CopyEnd], buffers: &Buffers, contents: &Contents) -> Finding {
    let api = call.api;
    let bad = |message: String, label: &str| Finding::error(Mode::BadCopy, message).at(&call.stack, label);

    if let Some((buffer, freed)) =
        ends.iter().find_map(|end| end.buffer.and_then(|buffer| Some((buffer, buffer.freed.as_ref()?))))
    {
        return Finding::error(Mode::UseAfterFree, format!("`{api}` uses {} after it was freed", name(buffer)))
            .at(&call.stack, "used here")
            .at(freed, "freed here")
            .allocated(buffer)
            .fix("free the buffer after its last use");
    }
    if let Some(variable) = ends.iter().find_map(|end| buffers.variable(end.rows.start)) {
        return bad(format!("`{api}` is given the `__device__` variable {}", name(variable)), "not a device pointer")
            .about(bare_name(variable))
            .note("in host code, a `__device__` variable's name stands for a placeholder in host memory")
            .fix("use `cudaMemcpyToSymbol` or `cudaMemcpyFromSymbol`, or the pointer from `cudaGetSymbolAddress`");
    }
    if let Some(end) = ends.iter().find(|end| end.rows.start.0 == 0) {
        return bad(format!("`{api}` is given a null pointer"), "refused")
            .note(format!("{} is null", end.title()))
            .fix("allocate the buffer first, and check what the allocation returns");
    }
    let side = |end: &CopyEnd| {
        format!("{} is {}", end.title(), if end.buffer.is_some() { "device memory" } else { "not device memory" })
    };
    match ends.iter().filter(|end| end.is_on_wrong_side()).collect::<Vec<_>>()[..] {
        [to, from] if to.on_device != from.on_device => {
            let finding = bad(
                format!("this copy goes the opposite way to its `{}`", moved.direction),
                "the pointers and the direction disagree",
            )
            .note(format!("{}, and {}", side(to), side(from)));
            return advise_reversed(finding, call, [to, from], contents);
        }
        [end, ..] => {
            let message = if moved.from.is_some() {
                format!("a pointer of this copy does not match its `{}`", moved.direction)
            } else {
                format!("`{api}` is given host memory")
            };
            let right = match ends {
                [to, from] if !end.is_pointer && to.buffer.is_some() != from.buffer.is_some() => {
                    Some(if to.buffer.is_some() { Direction::HostToDevice } else { Direction::DeviceToHost })
                }
                [to, from] if to.buffer.is_some() && from.buffer.is_some() => Some(Direction::DeviceToDevice),
                _ => None,
            };
            let cause = right.map(|right| Cause::WrongDirection { right: right.to_string() });
            return bad(message, "refused").note(side(end)).caused_by(cause).fix(match end.is_pointer {
                true => "pass the pointer itself, without `&`",
                false => "pass the pointer from `cudaMalloc` for the device's side, and a direction that matches",
            });
        }
        [] => {}
    }
    for end in ends {
        let Some(buffer) = end.buffer else { continue };
        let (offset, span) = (end.rows.start.0.wrapping_sub(buffer.base.0), end.rows.span());
        if offset.saturating_add(span) > buffer.size {
            let from = if offset > 0 { format!(" from byte {offset}") } else { String::new() };
            let lacks_sizeof = offset == 0 && [2, 4, 8].iter().any(|element| buffer.size * element == span);
            return bad(
                format!("`{api}` runs past the end of {}, which has {}", name(buffer), amount(buffer.size, "byte")),
                &format!("{}{from}", amount(span, "byte")),
            )
            .allocated(buffer)
            .notes(lacks_sizeof.then(|| {
                format!(
                    "that is {} times the allocation: one of the two sizes lacks a `sizeof`, or has one too many",
                    span / buffer.size
                )
            }))
            .caused_by((lacks_sizeof && buffer.element.as_ref().is_none_or(|it| it.size * buffer.size == span)).then(
                || Cause::SizeInElements { line: buffer.allocated.first().cloned(), element: span / buffer.size },
            ))
            .fix("give the allocation and the copy the same size, in bytes");
        }
    }
    bad(format!("`{api}` is refused"), "refused")
        .notes(
            ends.iter()
                .find(|end| end.rows.width > end.rows.pitch)
                .map(|end| format!("rows are {} bytes wide, but only {} apart", end.rows.width, end.rows.pitch)),
        )
        .fix("check its pointers, sizes, direction and stream")
}
