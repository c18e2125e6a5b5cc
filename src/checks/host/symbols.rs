//! `invalid-symbol`, and the other ways to go wrong with a `__device__` variable.

use super::Contents;
use crate::checks::kernel::{MemoryObject, Targets};
use crate::checks::source::{Sources, Statement, assignments};
use crate::checks::words::{bare_name, name};
use crate::evidence::{Address, Buffer, Buffers, Call, Direction, Field, FieldKind, Location, Op};
use crate::findings::{Cause, Finding, Mode};

/// A symbol call has been given something else.
pub(in crate::checks) fn invalid_symbol(call: &Call, statement: &Statement, buffers: &Buffers) -> Option<Finding> {
    let (symbol, position) = match call.op {
        Op::CopySymbol { symbol, to_symbol, .. } => (symbol, usize::from(!to_symbol)),
        Op::SymbolAddress { symbol } | Op::SymbolSize { symbol } => (symbol, 1),
        _ => return None,
    };
    let argument = statement.arguments(call.api).into_iter().nth(position).unwrap_or_default();
    let holds = |variable: &&Buffer| {
        let start = variable.symbol.as_ref().map(|(_, start)| start);
        start.zip(call.host.not_a_symbol).is_some_and(|(start, at)| at.0.wrapping_sub(start.0) < variable.size)
    };
    let meant = buffers.live().find(holds);
    let (given, fix, memory) = if let Some(variable) = meant.map(bare_name) {
        (
            format!("the address of `{variable}`, not the symbol itself"),
            format!("pass `{variable}` itself, without `&`"),
            Some(variable),
        )
    } else if argument.starts_with('"') {
        let variable = argument.trim_matches('"');
        (
            format!("the name of `{variable}` as a string, not the symbol itself"),
            format!("pass `{variable}` without the quotes"),
            Some(variable.to_owned()),
        )
    } else if let Some(buffer) = buffers.at(call.host.not_a_symbol.unwrap_or(symbol)) {
        (
            format!("a pointer to {}, not a symbol", name(buffer)),
            "copy through a device pointer with `cudaMemcpy`".into(),
            Some(bare_name(buffer)),
        )
    } else {
        (
            "something that is not a `__device__` or `__constant__` variable".into(),
            "pass the variable itself, by its name in the source".into(),
            None,
        )
    };
    let unchecked = if statement.drops_result_of(call.api) { "; this line does not look at the result" } else { "" };
    let finding = Finding::error(Mode::InvalidSymbol, format!("`{}` is given {given}", call.api))
        .about(memory)
        .at(&call.stack, "returns `cudaErrorInvalidSymbol`")
        .note(format!("the call does nothing, so its destination keeps the value it had{unchecked}"))
        .notes(direction_as_offset(call, statement))
        .caused_by(meant.and(Some(Cause::AddressOfSymbol)))
        .fix(fix);
    Some(finding)
}

fn direction_as_offset(call: &Call, statement: &Statement) -> Option<String> {
    let Op::CopySymbol { offset: offset @ 1..=4, .. } = call.op else { return None };
    let argument = statement.arguments(call.api).into_iter().nth(3).filter(|text| text.starts_with("cudaMemcpy"))?;
    Some(format!("the fourth argument is an offset in bytes, so `{argument}` there means an offset of {offset}"))
}

/// The direction of a symbol copy stands where its offset belongs: the offset is the direction's own number,
/// and either the copy is refused for it or it splits one of the variable's numbers in two.
pub(in crate::checks) fn kind_as_offset(
    call: &Call,
    buffers: &Buffers,
    statement: impl FnOnce() -> Statement,
) -> Option<Finding> {
    let Op::CopySymbol { symbol, offset, size, to_symbol, .. } = call.op else { return None };
    let across = if to_symbol { Direction::HostToDevice } else { Direction::DeviceToHost };
    let direction =
        [across, Direction::DeviceToDevice, Direction::Default].into_iter().find(|&it| it as u64 == offset)?;
    let variable = buffers.variable(symbol)?;
    let splits = |field: &Field| match field.kind {
        FieldKind::Number(number) => offset < number.size() && size >= number.size(),
        FieldKind::Pointer => size >= size_of::<Address>() as u64,
        FieldKind::Other => false,
    };
    let is_shown = match call.result {
        Ok(_) => variable.element.as_ref()?.fields.first().is_some_and(splits),
        Err(_) => size == variable.size,
    };
    if !is_shown {
        return None;
    }
    let note = direction_as_offset(call, &statement()).unwrap_or_else(|| {
        format!("the fourth argument is an offset in bytes, and {offset} is the value of `{direction}`")
    });
    let finding = Finding::error(Mode::BadCopy, format!("`{}` has its direction in the place of its offset", call.api))
        .at(&call.stack, if call.result.is_ok() { "copies the wrong bytes" } else { "refused" })
        .note(note)
        .fix("leave the direction out, or put an offset of 0 before it");
    Some(finding)
}

/// A kernel reads a variable that the host assigned to, and never copied to.
pub(in crate::checks) fn assigned_on_host(
    targets: &Targets,
    variable: &Buffer,
    contents: &Contents,
    sources: &Sources,
) -> Option<Finding> {
    let state = contents.state(variable.id).filter(|state| state.placeholder_set && !contents.is_blind())?;
    if !state.uploaded.is_empty() || !state.written.is_empty() {
        return None;
    }
    let (launch, name) = (&targets.launch, bare_name(variable));
    let in_kernel = |line: &Location| launch.kernel.sites.iter().any(|site| site.stack.contains(line));
    let assignment =
        launch.stack.first().and_then(|here| assignments(&name, &here.file, sources).find(|line| !in_kernel(line)));
    let finding = Finding::error(Mode::DevicePointerOnHost, format!("host code assigns to `{name}`, which lives on the device"))
        .about(name.clone())
        .line(assignment.as_ref(), "this changes only a placeholder in host memory")
        .line(targets.aimed_at(MemoryObject::Buffer(variable.id)).find_map(|site| site.stack.first()), "the kernel still reads the initial value")
        .launched(launch)
        .note("a `__device__` or `__constant__` variable starts as zero, or as its initialiser, until something is copied to it")
        .fix(format!("put the value in a host variable, and copy it with `cudaMemcpyToSymbol({name}, &value, sizeof value)`"));
    Some(finding)
}
