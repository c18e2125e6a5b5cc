//! The conditions that keep spare threads from working.

use super::case::{Candidate, Case};
use super::padding::only_sums;
use crate::fix::source::Edit;
use crate::fix::syntax::{Index, Kernel, Launch, Node, Variable};

/// Turns the `<=` that lets a stray index through into `<`, or the `>` that fails to stop it into `>=`.
pub fn exclude_limit(case: &Case) -> Option<Candidate> {
    let access = case.first().find(|node| node.is("subscript_expression"))?;
    let used: Vec<_> = case
        .first()
        .filter_map(Node::subscript)
        .flat_map(|(_, index)| index.expanded())
        .filter_map(Node::variable)
        .collect();
    let corrected = |comparison: Node| {
        let (index, operator, limit) = comparison.binary()?;
        let owner = comparison.statement().filter(|owner| owner.start() < access.start())?;
        let operator = match operator {
            "<=" if owner.holds(access) => "<",
            ">" if !owner.holds(access) && owner.all("return_statement").next().is_some() => ">=",
            _ => return None,
        };
        let is_last = limit.bare().operator() == "-" || limit.value() == Some(0);
        (used.contains(&index.variable()?) && !is_last).then_some(comparison.field("operator")?.replace(operator))
    };
    Some(Candidate::new(
        "stop before the limit, not at it",
        access.function()?.all("binary_expression").filter_map(corrected),
    ))
}

/// Whether a guard of `index` stands between it and `node`.
fn is_guarded(index: Index, node: Node) -> bool {
    index.guards().filter_map(|(comparison, _)| comparison.statement()).any(|guard| {
        guard.holds(node) || guard.start() < node.start() && guard.all("return_statement").next().is_some()
    })
}

/// Where the launch does not show a limit: a column's is the stride beside it, and another's the one count that is left.
fn limit_by_use<'a>(kernel: Kernel<'a>, index: Index<'a>) -> Option<&'a str> {
    let indices = kernel.indices();
    let is_index = |name: Node<'a>| indices.iter().any(|index| Some(index.variable) == name.variable());
    let stride_and_column = |sum: Node<'a>| {
        let (product, "+", column) = sum.binary()? else { return None };
        let (row, "*", stride) = product.binary()? else { return None };
        (is_index(row) && is_index(column)).then_some((stride, column))
    };
    let strides: Vec<_> = kernel.0.descendants().filter_map(stride_and_column).collect();
    if let Some((stride, _)) = strides.iter().find(|(_, column)| column.variable() == Some(index.variable)) {
        return Some(stride.text());
    }
    let is_count = |each: &Variable| {
        each.declarator == each.name
            && each
                .base_type()
                .is_some_and(|kind| kind.contains("int") || ["size_t", "unsigned", "long"].contains(&kind))
    };
    let is_stride = |each: &Variable<'a>| strides.iter().any(|(stride, _)| stride.variable() == Some(*each));
    let (used, others): (Vec<_>, Vec<_>) = kernel.0.parameters().into_iter().filter(is_count).partition(is_stride);
    match (&used[..], &others[..]) {
        (_, [only]) | ([only], []) => Some(only.text()),
        _ => None,
    }
}

/// The elements of the finding's buffer, if the kernel has one dimension.
fn flat_length<'a>(case: &Case<'a>, kernel: Kernel) -> Option<Node<'a>> {
    case.allocation()?.length().filter(|_| kernel.indices().iter().all(|index| index.axis == 0))
}

/// What the kernel calls the limit of an index. If it has no name for it, `edits` gets those that pass it in.
fn limit<'a>(case: &Case<'a>, launch: Launch<'a>, index: Index<'a>, edits: &mut Vec<Edit>) -> Option<String> {
    if let Some(limit) = index.limit() {
        return Some(limit.text().into());
    }
    let kernel = launch.kernel()?;
    let length = || flat_length(case, kernel);
    let Some(extent) = launch.extent(index.axis).filter(|_| index.by_block).or_else(length) else {
        return limit_by_use(kernel, index).map(String::from);
    };
    if let Some(name) = launch.in_kernel(extent) {
        return Some(name.into());
    }
    let name = Some(extent.text()).filter(|_| extent.is_name()).unwrap_or("n");
    let kind = extent.variable().and_then(|variable| variable.base_type()).unwrap_or("int");
    if kernel.0.mentions(name) {
        return None;
    }
    edits.push(kernel.0.parameters().pop()?.declaration.suffix(format!(", {kind} {name}")));
    for other in kernel.launches() {
        edits.push(
            other.call.arguments().pop()?.suffix(format!(", {}", other.extent(index.axis).unwrap_or(extent).text())),
        );
    }
    Some(name.into())
}

/// Guards each index that the finding's line depends on and that has no guard there.
pub fn add<'a>(case: &Case<'a>) -> Option<Candidate> {
    let (launch, kernel) = (case.launch()?, case.kernel()?);
    let access = case.accesses().chain(case.in_kernel()).find(|node| node.is("subscript_expression"))?;
    let statement = access.statement()?;
    // In two dimensions, spare threads stray along both axes, though one access may show only one.
    let used: Vec<_> = statement.expanded().into_iter().filter_map(Node::variable).collect();
    let indices = (0..3).filter_map(|axis| kernel.index(axis)).filter(|index| used.contains(&index.variable));
    let mut indices: Vec<_> = indices.filter(|index| !is_guarded(*index, access)).collect();
    indices.sort_by_key(|index| index.variable.name.start());
    let (last, mut edits) = (indices.last()?.variable.declaration, Vec::new());
    let limited =
        |index: &Index<'a>| Some((index.variable.text().to_owned(), limit(case, launch, *index, &mut edits)?));
    let limits: Vec<_> = indices.iter().map(limited).collect::<Option<_>>()?;
    let joined = |comparison, joint| {
        limits.iter().map(|(index, limit)| format!("{index} {comparison} {limit}")).collect::<Vec<_>>().join(joint)
    };
    let inside = joined("<", " && ");

    let body = last.parent()?;
    let work: Vec<_> = body.children().into_iter().filter(|each| each.start() > last.start()).collect();
    let is_partly_guarded = indices.iter().any(|index| index.limit().is_some());
    let branch = Some(work[..].first()?)
        .filter(|only| work.len() == 1 && only.is("if_statement") && only.field("alternative").is_none());
    let condition = branch
        .and_then(|branch| branch.field("condition")?.children().pop())
        .filter(|condition| !condition.holds(access) && condition.operator() != "||");
    let mut is_guess = false;
    if let Some(condition) = condition {
        edits.push(condition.suffix(format!(" && {inside}")));
    } else if !kernel.synchronizes()
        && (work.len() > 1 && !is_partly_guarded
            || !statement.is("expression_statement")
            || statement.parent() != Some(body))
    {
        edits.extend(last.insert_after(&format!("if ({}) return;", joined(">=", " || "))));
    } else if kernel.synchronizes()
        && access.parent().is_some_and(|user| user.field("right").or(user.field("value")) == Some(access))
    {
        // The other threads will use what a spare one loads.
        only_sums(kernel).then_some(())?;
        edits.push(access.replace(format!("{inside} ? {} : 0", access.text())));
        is_guess = true;
    } else {
        edits.push(Some(statement).filter(|statement| !statement.is("declaration"))?.prefix(format!("if ({inside}) ")));
    }
    // A guard would only hide a read of a neighbour, and it changes nothing where no thread is spare.
    let shape = case.shape()?;
    let has_spare = |index: &Index| {
        let threads = u64::from(shape.grid.0[index.axis]) * u64::from(shape.block.0[index.axis]);
        launch
            .extent(index.axis)
            .or_else(|| flat_length(case, kernel))
            .and_then(Node::value)
            .is_none_or(|extent| extent < threads)
    };
    let is_offset = access
        .subscript()?
        .1
        .binary()
        .is_some_and(|(_, operator, right)| operator != "*" && right.is("number_literal"));
    indices.iter().any(has_spare).then(|| {
        Candidate::new(format!("let only threads with `{inside}` work"), edits).guess_if(is_guess || is_offset)
    })
}
