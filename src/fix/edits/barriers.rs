//! Barriers that are missing, or that only some threads reach.

use super::case::{Candidate, Case};
use crate::findings::{Cause, Mode};
use crate::fix::source::Edit;
use crate::fix::syntax::{Node, Variable};

const BARRIER: &str = "__syncthreads();";

/// The two statements that race, in the order of the text. They may be one.
fn racing<'a>(case: &Case<'a>) -> Option<(Node<'a>, Node<'a>)> {
    // Where a line has several statements, the two are a write and another use that no barrier parts.
    let writes = |statement: Node<'a>| {
        let mut targets = statement.descendants().filter_map(|node| node.assigned().or(node.under("&")));
        targets.any(|target| target.base().is_some_and(|array| case.is_subject(array)))
    };
    let other = if case.lines.len() > 1
        && case.uses_on(1).any(|own| own.function() == case.first().last().and_then(Node::function))
    {
        1
    } else {
        0
    };
    let mut pairs = case.uses_on(0).flat_map(|first| case.uses_on(other).map(move |second| (first, second)));
    let unparted = pairs
        .find(|&(first, second)| first != second && (writes(first) || writes(second)) && !is_parted(first, second));
    if let Some((first, second)) = unparted {
        return Some(if first.start() <= second.start() { (first, second) } else { (second, first) });
    }
    let first = case.uses_on(0).find(|own| reads_other_element(*own).is_some()).or_else(|| case.statements().next())?;
    let beside = |other: &Node| {
        other.function() == first.function()
            && !other.is_barrier()
            && (!other.is("declaration") || other.all("subscript_expression").next().is_some())
    };
    let second = case.statements().take(2).skip(1).find(beside).unwrap_or(first);
    Some(if first.start() <= second.start() { (first, second) } else { (second, first) })
}

fn is_parted(first: Node, second: Node) -> bool {
    let between = first.end().min(second.end())..first.start().max(second.start());
    let mut statements = first.function().into_iter().flat_map(Node::descendants);
    statements.any(|each| between.contains(&each.start()) && each.is_barrier())
}

/// Whether only some threads of a block may come to `node`.
fn is_divergent(node: Node) -> bool {
    let mut conditions = node.ancestors().skip(1).filter_map(|owner| owner.field("condition"));
    conditions.any(|condition| !condition.axes_of("threadIdx").is_empty())
}

/// Puts a barrier before the later of two statements.
pub fn between(case: &Case) -> Option<Candidate> {
    let is_in_block = matches!(case.finding.cause, Some(Cause::MissingBarrier { .. }))
        || case.kernel().is_none_or(|kernel| kernel.has_shared_memory());
    let (earlier, later) = racing(case).filter(|_| is_in_block)?;
    let block = earlier.block_with(later).filter(|block| block.function().is_some_and(Node::runs_on_device))?;
    let (earlier, later) = (earlier.statement_in(block)?, later.statement_in(block)?);
    let has_barrier =
        block.children().iter().any(|each| each.is_barrier() && (earlier.end()..later.start()).contains(&each.start()));
    let edits = match block.parent().filter(|_| is_divergent(later)) {
        _ if earlier == later || has_barrier => return None,
        None => later.insert_before(BARRIER),
        Some(branch) => vec![split_branch(branch, later, later.text())?],
    };
    Some(
        Candidate::new("wait for the whole block between the two accesses", edits)
            .guess_if(case.finding.mode == Mode::UninitializedRead),
    )
}

/// Parts two accesses to global memory, where the threads that race are of one block.
pub fn in_global_memory(case: &Case) -> Option<Candidate> {
    let barrier = match case.finding.cause {
        Some(Cause::MissingBarrier { .. }) => between(case).or_else(|| split_update(case)),
        _ => None,
    };
    barrier.map(|candidate| candidate.guess_if(true))
}

/// Ends an `if` before `statement`, and opens it again after a barrier. `rest` takes the statement's place.
fn split_branch(branch: Node, statement: Node, rest: &str) -> Option<Edit> {
    let block = statement.parent()?;
    let mut declared = statement.earlier().flat_map(Variable::declared_by);
    let is_needed_later = declared.any(|variable| variable.uses().any(|name| name.start() >= statement.start()));
    if !branch.is("if_statement") || branch.field("alternative").is_some() || is_divergent(branch) || is_needed_later {
        return None;
    }
    let (line, head) = (branch.separator(), &branch.source()[branch.start()..block.start()]);
    let rest = if rest.is_empty() { String::new() } else { statement.separator() + rest };
    let mut split = statement.replace(format!("{line}}}{line}{BARRIER}{line}{head}{{{rest}"));
    split.range.start = statement.source()[..statement.start()].trim_end().len();
    Some(split)
}

/// Keeps the next pass of a loop from starting while other threads are in this one.
pub fn at_loop_end(case: &Case) -> Option<Candidate> {
    let (earlier, later) = racing(case)?;
    let own = earlier.ancestors().filter(|node| node.is_loop() && node.holds(later));
    // The accesses may be in a function that the loop calls.
    let callers = case.in_kernel().filter(|call| call.called().is_some() && call.called() == earlier.function());
    let body = own
        .chain(callers.flat_map(Node::ancestors).filter(|node| node.is_loop()))
        .find_map(|node| node.field("body").filter(|body| !is_divergent(*body)))?;
    let last = body.statements().pop().filter(|last| !last.is_barrier())?;
    let is_shown = matches!(case.finding.cause, Some(Cause::MissingBarrierAtLoopEnd { .. }))
        || earlier != later
        || reads_other_element(earlier).is_some();
    Some(
        Candidate::new("wait for the whole block at the end of each pass", last.insert_after(BARRIER))
            .guess_if(!is_shown),
    )
}

/// For a loop that has neither barrier.
pub fn between_and_at_loop_end(case: &Case) -> Option<Candidate> {
    let edits = [between(case)?.edits, at_loop_end(case)?.edits].concat();
    Some(Candidate::new("wait for the whole block between the two accesses, and at the end of each pass", edits))
}

/// In `a[i] += a[j]`, the `a[j]`.
fn reads_other_element(statement: Node) -> Option<Node> {
    let (target, _, value) = statement.all("assignment_expression").next()?.binary()?;
    value.all("subscript_expression").find(|read| read.base() == target.base() && !read.reads_as(target))
}

/// Has all threads read before any writes.
pub fn split_update(case: &Case) -> Option<Candidate> {
    let statement = case.uses_on(0).chain(case.statements().take(1)).find(|own| reads_other_element(*own).is_some())?;
    let read = reads_other_element(statement)?;
    let (_, operator, value) = statement.all("assignment_expression").next()?.binary()?;
    // A lone `a[i] += a[i - 1]` in global memory is a serial loop's running sum. A barrier would only add neighbours.
    let is_running_sum = !read.base()?.is_marked("__shared__")
        && (operator == "+=" || value.bare().operator() == "+")
        && read.subscript()?.1.binary().is_some_and(|(_, sign, step)| (sign, step.text()) == ("-", "1"))
        && value.all("subscript_expression").all(|other| other.subscript().is_some_and(|(_, at)| at.operator() != "+"))
        && statement.function()?.all("expression_statement").filter_map(reads_other_element).count() == 1;
    (!is_running_sum).then_some(())?;
    let whole = statement.ancestors().take_while(|node| !node.is_loop()).find(|node| !is_divergent(*node))?;
    let kind = read.base()?.base_type()?;
    let name = statement.fresh_name(&["value", "operand", "fetched"])?;
    let load = match whole.field("condition") {
        None => value.text().into(),
        Some(condition) if whole.field("consequence")?.statements() == [statement] => {
            format!("{} ? {} : 0", condition.bare().text(), value.text())
        }
        Some(_) => return None,
    };
    let edits =
        whole.surround(&[&format!("{kind} {name} = {load};"), BARRIER], &[]).into_iter().chain([value.replace(name)]);
    Some(Candidate::new("read, wait for the whole block, and only then write", edits))
}

/// Orders the steps of a sum that one warp finishes alone, as in `s[t] += s[t + 32]; s[t] += s[t + 16];`.
pub fn warp_steps(case: &Case) -> Option<Candidate> {
    let step = case.uses_on(0).chain(case.statements().take(1)).find(|own| reads_other_element(*own).is_some())?;
    let (name, kind) = (step.fresh_name(&["other", "fetched"])?, reads_other_element(step)?.base()?.base_type()?);
    let is_one_warp = |call: Node| {
        let mut tests = call.ancestors().filter_map(|owner| owner.field("condition")?.bare().binary());
        tests.any(|(_, operator, lanes)| operator == "<" && (lanes.value() == Some(32) || lanes.text() == "warpSize"))
    };
    (is_one_warp(step) || step.function()?.callers().into_iter().any(is_one_warp)).then_some(())?;
    let ordered = |statement: Node| {
        let read = reads_other_element(statement)?;
        let update = statement.text().replacen(read.text(), name, 1);
        Some(statement.replace(format!("{{ {kind} {name} = {}; __syncwarp(); {update} __syncwarp(); }}", read.text())))
    };
    let steps = step.ancestors().find(|node| node.is("compound_statement"))?.all("expression_statement");
    Some(Candidate::new("have the warp read, wait, and only then write, in each step", steps.filter_map(ordered)))
}

/// Turns a `__syncwarp` between the two accesses into a barrier.
pub fn whole_block(case: &Case) -> Option<Candidate> {
    let (earlier, later) = racing(case)?;
    let waits = earlier
        .function()?
        .calls("__syncwarp")
        .filter(|wait| (earlier.end()..later.start()).contains(&wait.start()) && !is_divergent(*wait));
    Some(Candidate::new(
        "wait for the whole block, not only the warp",
        waits.map(|wait| wait.replace("__syncthreads()")),
    ))
}

/// Whether `statement` can be run by threads that fail `condition`: it uses nothing that the condition tests.
fn is_independent(statement: Node, condition: Node) -> bool {
    let tested: Vec<_> =
        condition.names().filter_map(Node::variable).filter(|variable| !variable.is_global()).collect();
    !tested.is_empty()
        && statement.expanded().into_iter().filter_map(Node::variable).all(|variable| !tested.contains(&variable))
}

pub fn out_of_branch(case: &Case) -> Option<Candidate> {
    let barrier = case.nodes().find(|node| node.is_barrier())?;
    let branch = barrier
        .parent()?
        .parent()
        .filter(|branch| branch.is("if_statement") && branch.field("alternative").is_none())?;
    let (condition, statements) = (branch.field("condition")?, barrier.parent()?.children());
    let (before, from) = statements.split_at(statements.iter().position(|each| *each == barrier)?);
    let edits = if from.len() == 1 {
        [vec![barrier.remove()], branch.insert_after(BARRIER)].concat()
    } else if before.iter().all(|statement| is_independent(*statement, condition)) {
        let moved = &statements[..=before.len()];
        let texts: Vec<_> = moved.iter().map(|statement| statement.text()).collect();
        branch.surround(&texts, &[]).into_iter().chain(moved.iter().map(|statement| statement.remove())).collect()
    } else {
        vec![split_branch(branch, barrier, "")?]
    };
    Some(Candidate::new("let every thread of the block reach the barrier", edits))
}

/// Has spare threads return only after they have done their share for the block.
pub fn before_return(case: &Case) -> Option<Candidate> {
    let barrier = case.nodes().find(|node| node.is_barrier())?;
    let statements = barrier.parent()?.children();
    let returns = |each: &Node| {
        each.is("if_statement") && each.end() < barrier.start() && each.all("return_statement").next().is_some()
    };
    let exit = statements.iter().copied().find(returns)?;
    let mut skipped = statements.iter().filter(|each| (exit.end()..barrier.start()).contains(&each.start()));
    let condition = exit.field("condition")?;
    skipped.all(|statement| is_independent(*statement, condition)).then(|| {
        Candidate::new(
            "return only after the barrier",
            barrier.insert_after(exit.text()).into_iter().chain([exit.remove()]),
        )
    })
}

/// Parts the two accesses by a wait for the whole grid, in a kernel that has the group for one.
pub fn whole_grid(case: &Case) -> Option<Candidate> {
    let (earlier, later) = racing(case)?;
    let is_grid =
        |own: &Variable| own.initializer().and_then(Node::callee).is_some_and(|name| name.ends_with("this_grid"));
    let wait = format!("{}.sync();", earlier.visible().find(is_grid)?.text());
    let block = earlier.block_with(later)?;
    let (earlier, later) = (earlier.statement_in(block)?, later.statement_in(block)?);
    let is_narrow = |each: &Node| {
        let call = each.children().pop().and_then(Node::callee);
        (earlier.end()..later.start()).contains(&each.start()) && call.is_some_and(|name| name.contains("sync"))
    };
    let narrow = block.children().into_iter().find(is_narrow);
    let edits = narrow.map_or_else(|| later.insert_before(&wait), |narrow| vec![narrow.replace(&wait)]);
    (earlier != later && !is_divergent(later)).then(|| Candidate::new("wait for the whole grid", edits))
}

/// Puts a barrier between the lines that the check names, which call helpers that make the accesses.
pub fn between_calls(case: &Case) -> Option<Candidate> {
    let Some(Cause::MissingBarrier { after, before }) = &case.finding.cause else { return None };
    let [earlier, later] =
        [after, before].map(|line| case.code.on(line).into_iter().find(|own| own.is_simple_statement()));
    let block = earlier?.block_with(later?)?;
    let (earlier, later) = (earlier?.statement_in(block)?, later?.statement_in(block)?);
    let has_helper = [earlier, later].into_iter().flat_map(Node::descendants).any(|call| call.called().is_some());
    (has_helper && earlier.end() <= later.start() && !is_divergent(later) && !is_parted(earlier, later))
        .then(|| Candidate::new("wait for the whole block between the two accesses", later.insert_before(BARRIER)))
}

/// Waits between the atomics on the finding's line and the next use of their shared variable. The compiler may have
/// moved that use's read, and given it this line.
pub fn after_atomics<'a>(case: &Case<'a>) -> Option<Candidate> {
    let atomic = case.first().find(|call| call.callee().is_some_and(|name| name.starts_with("atomic")))?;
    let variable = atomic.arguments().first()?.base().filter(|own| case.is_subject(*own))?;
    let next_use = |own: Node<'a>| own.later().find(|later| later.mentions(variable.text()));
    let reader = atomic.enclosing_statements().filter(|own| !is_divergent(*own)).find_map(next_use)?;
    (!is_parted(atomic, reader)).then(|| {
        Candidate::new("wait for the whole block after the atomics", reader.insert_before(BARRIER)).guess_if(true)
    })
}
