//! Spare threads that must take part in a reduction of their block or warp, and so bring a value that changes nothing.

use super::case::{Candidate, Case};
use crate::fix::syntax::{Kernel, Node, width};

/// The value in place of `load` that leaves the kernel's sum, minimum or maximum as it is, if it takes only one of them.
pub fn neutral(kernel: Kernel, load: Node) -> Option<&'static str> {
    let operation = |node: Node| {
        let name = node.callee().map(str::to_lowercase).unwrap_or_default();
        let kept = || {
            let (mut test, kept) = (node.field("condition")?.bare(), node.field("consequence")?);
            while let Some((_, "&&", last)) = test.binary() {
                test = last.bare();
            }
            let kept = kept
                .all("assignment_expression")
                .find(|each| each.operator() == "=")
                .map_or(Some(kept), |each| each.field("right"))?;
            let (left, operator, right) = test.binary().filter(|(_, operator, _)| operator.starts_with(['<', '>']))?;
            let is_left = [left, right].iter().position(|side| side.reads_as(kept))? == 0;
            Some(if is_left == operator.starts_with('<') { "min" } else { "max" })
        };
        let is_step = node.parent().is_some_and(|owner| owner.field("update") == Some(node));
        let updates = node.assigned().filter(|_| !is_step).map_or("", |_| node.operator());
        let is_product = updates == "*=" && node.all("subscript_expression").next().is_some();
        (["min", "max"].into_iter().find(|word| name.contains(word)).or_else(kept))
            .or((updates == "+=").then_some("sum"))
            .or(is_product.then_some("product"))
    };
    let mut operations: Vec<_> = kernel
        .0
        .descendants()
        .filter_map(Node::called)
        .chain([kernel.0])
        .flat_map(Node::descendants)
        .filter_map(operation)
        .collect();
    operations.dedup();
    let kind = || load.descendants().find_map(Node::subscript).map_or(load, |(array, _)| array).base()?.base_type();
    match operations[..] {
        ["sum"] => Some("0"),
        [extreme @ ("min" | "max")] => match (extreme, kind()?) {
            ("min", "float" | "double") => Some("INFINITY"),
            ("max", "float" | "double") => Some("-INFINITY"),
            ("min", "int") => Some("INT_MAX"),
            ("max", "int") => Some("INT_MIN"),
            _ => None,
        },
        _ => None,
    }
}

/// The value that a statement stores or declares.
fn loaded(statement: Node) -> Option<Node> {
    let value = |node: Node<'_>| node.is("init_declarator") || node.operator() == "=";
    let holder = statement.children().into_iter().find(|node| value(*node))?;
    holder.field("right").or(holder.field("value")).filter(|value| value.all("subscript_expression").next().is_some())
}

/// Turns `if (i >= n) return; x = in[i];` into `x = i < n ? in[i] : 0;`.
pub fn instead_of_return(case: &Case) -> Option<Candidate> {
    let kernel = case.kernel()?;
    let statements = kernel.0.field("body")?.children();
    let exit =
        statements.iter().position(|each| each.is("if_statement") && each.all("return_statement").next().is_some())?;
    let (index, ">=", limit) = statements[exit].field("condition")?.bare().binary()? else { return None };
    let value = loaded(*statements[exit + 1..].iter().find(|each| each.mentions(index.text()))?)?;
    let load =
        value.replace(format!("{} < {} ? {} : {}", index.text(), limit.text(), value.text(), neutral(kernel, value)?));
    Some(Candidate::new("keep the spare threads, with values that change nothing", [statements[exit].remove(), load]))
}

/// Turns `if (i < n) tile[t] = in[i];` into `tile[t] = i < n ? in[i] : 0;`.
pub fn instead_of_skipping(case: &Case) -> Option<Candidate> {
    let kernel = case.kernel()?;
    let padded = |branch: Node| {
        let [store] = branch.field("consequence").filter(|_| branch.field("alternative").is_none())?.statements()[..]
        else {
            return None;
        };
        let (target, value) = (store.children().pop()?.assigned()?, loaded(store)?);
        let condition = branch.field("condition")?.bare();
        let is_tile = target.base().is_some_and(|array| array.is_marked("__shared__"));
        let spare = neutral(kernel, value)?;
        // A condition on the thread alone picks who fills the array, not which elements exist.
        (is_tile && !condition.axes_of("blockIdx").is_empty() && target.axes_of("blockIdx").is_empty())
            .then(|| branch.replace(format!("{} = {} ? {} : {spare};", target.text(), condition.text(), value.text())))
    };
    Some(
        Candidate::new(
            "have the spare threads store values that change nothing",
            kernel.0.all("if_statement").filter_map(padded),
        )
        .guess_if(true),
    )
}

/// The terms of a sum.
fn terms(sum: Node) -> Vec<Node> {
    match sum.bare().binary() {
        Some((left, "+", right)) => [terms(left), terms(right)].concat(),
        _ => vec![sum],
    }
}

/// Turns each `tile[y][x] = a[row * columns + column];` into a load that stays inside the matrix.
pub fn at_edges_of_tiles<'a>(case: &Case<'a>) -> Option<Candidate> {
    let kernel = case.kernel()?;
    let is_count =
        |name: &Node| name.variable().is_some_and(|own| own.is_parameter() || own.is_global() && own.is_constant());
    let padded = |store: Node<'a>| {
        let (tile, _, load) = store.binary().filter(|_| store.ancestors().all(|owner| !owner.is("if_statement")))?;
        let (array, position) =
            load.subscript().filter(|_| tile.base().is_some_and(|own| own.is_marked("__shared__")))?;
        let elements = case.buffer_of(array.variable()?)?.bytes / width(array.variable()?.base_type()?)?;
        let terms = terms(position.definition());
        let inside = |term: &Node<'a>| {
            let (first, "*", second) = term.bare().binary()? else { return None };
            let (row, columns) = if is_count(&first) { (second, first) } else { (first, second) };
            let length = case.value(columns).filter(|_| !row.axes_of("threadIdx").is_empty())?;
            let mut counts =
                row.variable().and_then(|own| own.limit()).into_iter().chain(kernel.0.names().filter(is_count));
            let rows =
                counts.find(|rows| case.value(*rows).and_then(|rows| rows.checked_mul(length)) == Some(elements))?;
            let column: Vec<_> = terms.iter().filter(|other| *other != term).map(|other| other.bare().text()).collect();
            (!column.is_empty()).then(|| {
                format!("{} < {} && {} < {}", row.bare().text(), rows.text(), column.join(" + "), columns.text())
            })
        };
        let inside = terms.iter().find_map(inside)?;
        Some(load.replace(format!("{inside} ? {} : {}", load.text(), neutral(kernel, load)?)))
    };
    case.first().find_map(padded)?;
    let edits = kernel.0.all("assignment_expression").filter_map(padded);
    Some(Candidate::new("fill the tiles with values that change nothing beyond the edges", edits))
}

/// For the last step of a reduction, where a warp reads one result for each of 32 warps and the block has fewer.
pub fn for_absent_warps<'a>(case: &Case<'a>) -> Option<Candidate> {
    let load = *case.subscripts().first()?;
    let (array, lane) = load.subscript()?;
    let is_by_warp = |name: Node<'a>| {
        let position = name.parent().and_then(Node::subscript).and_then(|(_, own)| own.definition().binary());
        position.is_some_and(|(_, operator, by)| match operator {
            "/" => by.value() == Some(32) || by.text() == "warpSize",
            _ => operator == ">>" && by.value() == Some(5),
        })
    };
    array.variable().filter(|own| own.is_marked("__shared__"))?.uses().any(is_by_warp).then_some(())?;
    let spare = neutral(Kernel(load.function()?), load)?;
    let choice = format!("{} < (blockDim.x + 31) / 32 ? {} : {spare}", lane.text(), load.text());
    let is_whole = load
        .parent()
        .is_some_and(|user| user.field("right").or(user.field("value")) == Some(load) && !user.is("binary_expression"));
    let edit = load.replace(if is_whole { choice } else { format!("({choice})") });
    (lane.axes_of("threadIdx") == [0]).then(|| Candidate::new("read only the results of the block's own warps", [edit]))
}

/// Keeps inside the buffer each load of `in[i] + in[i + blockDim.x]`, with which a block's sum starts.
pub fn for_both_loads<'a>(case: &Case<'a>) -> Option<Candidate> {
    let (kernel, count) = (case.kernel().filter(|own| own.synchronizes())?, case.count_of_buffer()?.text());
    let padded = |sum: Node<'a>| {
        let (first, "+", second) = sum.binary()? else { return None };
        let [(array, near), (other, far)] = [first.subscript()?, second.subscript()?];
        let (start, "+", step) = far.binary()? else { return None };
        // Any shorter step is to a neighbour, and a 0 would choose what lies beyond the edge.
        let is_block_apart = step.definition().text() == "blockDim.x"
            || near.expanded().iter().any(|part| part.operator() == "*" && part.names().any(|own| own.reads_as(step)));
        let spare =
            neutral(kernel, first).filter(|_| is_block_apart && array.reads_as(other) && start.reads_as(near))?;
        let inside =
            |load: Node, at: Node| load.replace(format!("({} < {count} ? {} : {spare})", at.text(), load.text()));
        Some([inside(first, near), inside(second, far)])
    };
    Some(Candidate::new("load values that change nothing beyond the end", case.first().find_map(padded)?))
}
