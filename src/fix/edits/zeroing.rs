//! Sums, counters and extremes that need a starting value. Only they get one: zeros would hide any other missing value.
//!
//! A sum that is read in each pass of a loop starts anew in each pass.

use super::case::{Candidate, Case};
use super::copies::UP;
use super::padding::neutral;
use crate::fix::syntax::{Allocation, Kernel, Launch, Node, Variable, operand};

/// The variable in which this node builds up a result, and the value that leaves the result as it is.
pub fn accumulated(node: Node) -> Option<(Variable, &'static str)> {
    if let Some(operation) = node.callee().and_then(|name| name.strip_prefix("atomic")) {
        let variable = node.arguments().first()?.base()?;
        let start = match (operation, variable.base_type().unwrap_or_default()) {
            ("Add" | "Sub" | "Inc" | "Or" | "Xor", _) | ("Max", "unsigned" | "unsigned int") => "0",
            ("Min", "unsigned" | "unsigned int") => "UINT_MAX",
            ("Min", "int") => "INT_MAX",
            ("Max", "int") => "INT_MIN",
            _ => return None,
        };
        return Some((variable, start));
    }
    let target = node.assigned()?;
    let operator = match node.field("right").and_then(|value| value.bare().binary()) {
        Some((left, operator, right))
            if node.operator() == "=" && (left.reads_as(target) || right.reads_as(target)) =>
        {
            operator
        }
        _ => node.operator().trim_end_matches('='),
    };
    match operator {
        "+" | "++" | "-" | "|" | "^" => Some((target.base()?, "0")),
        "*" => Some((target.base()?, "1")),
        _ => None,
    }
}

/// The inner loop that builds `variable` up by `update`, where an outer loop reads the result after it in each pass.
fn restarting_loop<'a>(variable: Variable<'a>, update: Node<'a>) -> Option<Node<'a>> {
    let is_read_after = |own: &Node<'a>| own.later().any(|later| variable.uses().any(|name| later.holds(name)));
    let inner = update.enclosing_statements().filter(|own| own.is_loop()).find(is_read_after)?;
    inner.ancestors().skip(1).any(|outer| outer.is_loop() && !outer.holds(variable.name)).then_some(inner)
}

/// The first update on the finding's line that passes `test`, with what [`accumulated`] says of it.
fn first_update<'a>(
    case: &Case<'a>,
    test: impl Fn(Variable<'a>, &str) -> bool,
) -> Option<(Node<'a>, Variable<'a>, &'static str)> {
    let mut updates = case.first().filter_map(|node| accumulated(node).map(|(own, start)| (node, own, start)));
    updates.find(|&(_, variable, start)| test(variable, start))
}

pub fn local(case: &Case) -> Option<Candidate> {
    let (update, variable, start) = first_update(case, |variable, start| {
        let is_local = !(variable.is_global()
            || variable.is_parameter()
            || variable.is_pointer()
            || variable.is_marked("__shared__"));
        is_local && variable.initializer().is_none() && (start == "0" || !variable.is_array())
    })?;
    let name = variable.text();
    let edits = match restarting_loop(variable, update) {
        Some(_) if variable.is_array() => return None,
        Some(inner) => inner.insert_before(&format!("{name} = {start};")),
        None => vec![variable.declarator.suffix(format!(" = {}", if variable.is_array() { "{}" } else { start }))],
    };
    Some(Candidate::new(format!("start `{name}` at {start}"), edits))
}

pub fn shared(case: &Case) -> Option<Candidate> {
    let (update, variable, start) = first_update(case, |variable, _| variable.is_marked("__shared__"))?;
    let is_stored = |name: Node| {
        name.ancestors().any(|node| node.operator() == "=" && node.assigned().is_some_and(|target| target.holds(name)))
    };
    let name = variable.text();
    let (thread, threads) = match case.shape()?.block.0 {
        _ if variable.is_global() || variable.uses().any(is_stored) => return None,
        _ if restarting_loop(variable, update).is_some() => return None,
        [_, 1, 1] => ("threadIdx.x", "blockDim.x"),
        [_, _, 1] => ("threadIdx.y * blockDim.x + threadIdx.x", "blockDim.x * blockDim.y"),
        _ => return None,
    };
    let each = |count: &str, element: &str| {
        format!("for (int k = {thread}; k < {count}; k += {threads}) {name}{element} = {start};")
    };
    let clear = match variable.lengths()[..] {
        [length] => each(length.text(), "[k]"),
        [rows, columns] => {
            let columns =
                if columns.binary().is_some() { format!("({})", columns.text()) } else { columns.text().into() };
            each(&format!("{} * {columns}", operand(rows.text())), &format!("[k / {columns}][k % {columns}]"))
        }
        [] if variable.is_array() => each(case.launch()?.in_kernel(case.launch()?.shared?.count()?)?, "[k]"),
        [] => format!("if ({thread} == 0) {name} = {start};"),
        _ => return None,
    };
    Some(Candidate::new(
        format!("start `{name}` at {start}"),
        variable.declaration.surround(&[], &[&clear, "__syncthreads();"]),
    ))
}

fn memset<'a>(allocation: Allocation<'a>, near: Node<'a>) -> Option<String> {
    Some(near.checked(&format!("cudaMemset({}, 0, {})", allocation.pointer.text(), allocation.bytes(near)?)))
}

/// Whether a launch is in a counted loop whose passes all do the same.
fn is_only_repeated(launch: Launch) -> bool {
    let repeat = launch.call.ancestors().find(|node| node.is_loop());
    let Some(repeat) = repeat.filter(|own| own.is("for_statement")) else { return false };
    let is_changed = |name: Node| {
        let is_assigned = repeat.descendants().filter_map(Node::assigned).any(|target| target.mentions(name.text()));
        is_assigned || name.variable().is_some_and(|own| repeat.holds(own.name))
    };
    let given: Vec<_> = launch.call.arguments().into_iter().flat_map(Node::names).collect();
    let is_other_work = |call: Node| {
        let is_runtimes = Launch::of(call).is_some() || call.callee().is_some_and(|name| name.starts_with("cudaMem"));
        call != launch.call && (is_runtimes || given.iter().any(|name| call.mentions(name.text())))
    };
    !repeat.all("call_expression").any(is_other_work) && !given.into_iter().any(is_changed)
}

/// The statement before which a sum must start: the nearest to the launch that a copy back follows.
fn start_of_sum<'a>(launch: Launch<'a>, allocation: Allocation<'a>) -> Option<Node<'a>> {
    let fetches: Vec<_> = allocation.transfers().filter(|copy| allocation.is_named_by(copy.from)).collect();
    // The launch may be beside the call of a wrapper, or inside it.
    let is_fetch =
        |statement: Node| fetches.iter().any(|copy| statement.holds(copy.call) || statement.holds(copy.size));
    let mut around = launch.call.enclosing_statements().take_while(|own| !own.holds(allocation.call));
    let nearest = around.find(|own| own.later().any(is_fetch));
    let usable = nearest.filter(|own| allocation.pointer.is_usable_at(*own) && allocation.bytes(*own).is_some());
    usable.or_else(|| allocation.first_statement_to_run(launch.call))
}

pub fn buffer<'a>(case: &Case<'a>) -> Option<Candidate> {
    let (launch, allocation) = (case.launch()?, case.allocation()?);
    let is_buffer = |variable| launch.argument_for(variable).is_some_and(|argument| allocation.is_named_by(argument));
    let (update, variable, start) = first_update(case, |variable, _| is_buffer(variable))?;
    let buffer = case.buffer().filter(|buffer| buffer.uploaded == 0)?;
    // An element that gets one addition is an input that is updated in place, and what it lacks is its upload.
    let is_repeated = update.callee().is_some() || update.ancestors().chain(launch.call.ancestors()).any(Node::is_loop);
    if (!is_repeated || start != "0") && buffer.elements() > 1 {
        return None;
    }
    let pointer = allocation.pointer.text();
    let place = match is_only_repeated(launch) {
        // Each launch makes its elements whole, so the loop is there to be timed.
        true if update.callee().is_none() && update.ancestors().any(Node::is_loop) => launch.call.statement()?,
        // It may be there to be timed, or to add up trials.
        true if update.callee().is_some() => return None,
        _ => start_of_sum(launch, allocation)?,
    };
    if start == "0" {
        let edits = place.insert_before(&memset(allocation, place)?);
        return Some(Candidate::new(format!("clear `{pointer}` before the launch"), edits));
    }
    let name = place.fresh_name(&["start", "firstValue"])?;
    let declaration = format!("const {} {name} = {start};", variable.base_type()?);
    let copy = place.checked(&format!("cudaMemcpy({pointer}, &{name}, sizeof({name}), {UP})"));
    Some(Candidate::new(format!("start `{pointer}` at `{start}`"), place.surround(&[&declaration, &copy], &[])))
}

pub fn is_zero(value: Node) -> bool {
    value.text().trim_end_matches(['f', 'u', 'l', 'U', 'L']).parse::<f64>().is_ok_and(|value| value == 0.0)
}

/// The `target` of `target = 0`.
fn cleared(node: Node) -> Option<Node> {
    let (target, "=", value) = node.binary()? else { return None };
    is_zero(value).then_some(target)
}

/// A kernel cannot clear a sum that its other blocks may already be adding to.
pub fn move_to_host(case: &Case) -> Option<Candidate> {
    let (launch, kernel, allocation) = (case.launch()?, case.kernel()?, case.allocation()?);
    let is_buffer =
        |variable: &Variable| launch.argument_for(*variable).is_some_and(|argument| allocation.is_named_by(argument));
    let (store, sum) =
        case.in_kernel().find_map(|node| Some((node.statement()?, cleared(node)?.base().filter(is_buffer)?)))?;
    kernel.0.descendants().filter_map(accumulated).find(|(variable, _)| *variable == sum)?;
    let is_alone = |branch: &Node| {
        branch.field("alternative").is_none()
            && branch.field("consequence").is_some_and(|body| body.statements() == [store])
    };
    let mut edits = vec![store.ancestors().find(is_alone).unwrap_or(store).remove()];
    for launch in kernel.launches() {
        let place = launch.call.statement()?;
        let allocation = Allocation::behind(launch.argument_for(sum)?)?;
        let earlier = place.earlier().rfind(|each| each.mentions(allocation.pointer.text()));
        if earlier.is_none_or(|earlier| earlier.calls("cudaMemset").next().is_none()) {
            edits.extend(place.insert_before(&memset(allocation, place)?));
        }
    }
    Some(Candidate::new("clear the sum before the launch, not in the kernel", edits))
}

/// Turns the host's `*pointer = 0` into a memset.
pub fn instead_of_store(case: &Case) -> Option<Candidate> {
    let (store, target) = case.first().find_map(|node| Some((node.statement()?, cleared(node)?)))?;
    let kind = target.base()?.base_type()?;
    let call = store.checked(&format!("cudaMemset({}, 0, sizeof({kind}))", target.address()));
    Some(Candidate::new("clear device memory with `cudaMemset`", [store.replace(call)]))
}

/// Clears the output that a product of cuBLAS adds to, which is its last argument but the step.
pub fn product(case: &Case) -> Option<Candidate> {
    let allocation = case.allocation().filter(|_| case.buffer().is_some_and(|buffer| buffer.uploaded == 0))?;
    let call = case
        .first()
        .find(|node| node.callee().is_some_and(|name| name.starts_with("cublas") && name.contains("gem")))?;
    let [.., output, _] = call.arguments()[..] else { return None };
    let place = allocation.first_statement_to_run(call).filter(|_| allocation.is_named_by(output))?;
    let title = format!("clear `{}` before the call", allocation.pointer.text());
    Some(Candidate::new(title, place.insert_before(&memset(allocation, place)?)).guess_if(true))
}

/// Starts a local minimum or maximum at the value that any other replaces.
pub fn extreme<'a>(case: &Case<'a>) -> Option<Candidate> {
    let started = |update: Node<'a>| {
        let variable = update.assigned()?.variable().filter(|own| own.declarator == own.name && !own.is_parameter())?;
        let step = update.ancestors().take(4).find(|owner| owner.is("if_statement")).unwrap_or(update);
        let is_set_before = variable.uses().any(|name| name.start() < step.start());
        let is_compared = variable.uses().filter(|name| step.holds(*name)).count() > 1;
        (is_compared && !is_set_before && !variable.is_global() && !variable.is_marked("__shared__")).then_some(())?;
        let start = neutral(Kernel(step), variable.name).filter(|start| *start != "0")?;
        Some(Candidate::new(
            format!("start `{}` at `{start}`", variable.text()),
            [variable.name.suffix(format!(" = {start}"))],
        ))
    };
    case.first().next()?.function()?.all("assignment_expression").filter(|_| case.buffer().is_none()).find_map(started)
}
