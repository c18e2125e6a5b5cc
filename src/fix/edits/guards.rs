//! The conditions that keep spare threads from working.

use super::case::{Candidate, Case};
use super::padding::neutral;
use crate::findings::Cause;
use crate::fix::source::Edit;
use crate::fix::syntax::{Index, Kernel, Launch, Node, Variable, width};

/// Turns the `<=` that lets a stray index through into `<`, or the `>` that fails to stop it into `>=`.
pub fn exclude_limit(case: &Case) -> Option<Candidate> {
    let subscripts = case.subscripts();
    let used: Vec<_> = subscripts
        .iter()
        .filter_map(|access| access.subscript())
        .flat_map(|(_, index)| index.expanded())
        .filter_map(Node::variable)
        .collect();
    let corrected = |comparison: Node, access: Node| {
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
    // A count that starts at 1 would lose its last element.
    let is_shifted = matches!(case.finding.cause, Some(Cause::IndexShifted { .. }));
    let comparisons = subscripts.first().filter(|_| !is_shifted)?.function()?.all("binary_expression");
    let edits =
        comparisons.filter_map(|comparison| subscripts.iter().find_map(|access| corrected(comparison, *access)));
    Some(Candidate::new("stop before the limit, not at it", edits))
}

/// Turns `i < n` into `i + 1 < n` where the access is to `i + 1`.
pub fn leave_room_for_neighbour(case: &Case) -> Option<Candidate> {
    let tightened = |access: &Node| {
        let index = access.subscript()?.1;
        let (own, "+", step) = index.bare().binary()? else { return None };
        let guard = own.variable()?.uses().find(|name| {
            name.parent()
                .and_then(Node::binary)
                .is_some_and(|(left, operator, _)| left == *name && ["<", ">="].contains(&operator))
        });
        Some(guard.filter(|guard| guard.start() < access.start() && step.value().is_some())?.replace(index.text()))
    };
    let edit = case.subscripts().iter().find_map(tightened);
    Some(Candidate::new("stop where there is no neighbour", edit).guess_if(true))
}

/// Turns `x < w || y < h` into `x < w && y < h`, and the reverse for a guard that returns.
pub fn all_axes(case: &Case) -> Option<Candidate> {
    let indices = case.kernel()?.indices();
    let guards: Vec<_> = indices.iter().flat_map(|index| index.guards()).map(|(comparison, _)| comparison).collect();
    let corrected = |joint: Node| {
        let (_, operator, right) = joint.binary().filter(|(_, _, right)| guards.contains(&right.bare()))?;
        let is_among_guards = guards.iter().filter(|guard| joint.holds(**guard)).count() > 1;
        let operator = match (operator, right.bare().operator()) {
            ("||", "<") => "&&",
            ("&&", ">=") => "||",
            _ => return None,
        };
        is_among_guards.then_some(joint.field("operator")?.replace(operator))
    };
    Some(Candidate::new(
        "let through only threads that are inside along every axis",
        case.kernel()?.0.descendants().filter_map(corrected),
    ))
}

/// Whether a guard of `index` stands between it and `node`.
fn is_guarded(index: Index, node: Node) -> bool {
    index.guards().filter_map(|(comparison, _)| comparison.statement()).any(|guard| {
        guard.holds(node) || guard.start() < node.start() && guard.all("return_statement").next().is_some()
    })
}

/// The row, the stride and the column of `row * stride + column`.
fn row_and_column<'a>(sum: Node<'a>, indices: &[Index<'a>]) -> Option<(Variable<'a>, Node<'a>, Variable<'a>)> {
    let index = |name: Node<'a>| name.variable().filter(|own| indices.iter().any(|each| each.variable == *own));
    let (row, stride, column) = sum.row_and_column(|factor| index(factor).is_some())?;
    Some((index(row)?, stride, index(column)?))
}

/// How many values of `index` there was room for in the run, in the smallest of the buffers that it indexes.
fn room<'a>(case: &Case<'a>, kernel: Kernel<'a>, index: Index<'a>) -> Option<u64> {
    if let Some(Cause::MissingGuard { axis, limit: Some(limit) }) = case.finding.cause
        && axis as usize == index.axis
    {
        return Some(limit);
    }
    let indices = kernel.indices();
    let in_access = |(array, position): (Node<'a>, Node<'a>)| {
        let elements = || {
            let array = array.variable()?;
            Some(case.buffer_of(array)?.bytes / width(array.base_type()?)?)
        };
        match row_and_column(position.definition(), &indices) {
            Some((_, stride, column)) if column == index.variable => case.value(stride),
            Some((row, stride, _)) if row == index.variable => elements()?.checked_div(case.value(stride)?),
            _ => elements().filter(|_| position.variable() == Some(index.variable)),
        }
    };
    kernel.0.descendants().filter_map(Node::subscript).filter_map(in_access).min()
}

/// What the kernel can name that came to `room`: a stride beside the index, a parameter, or a constant that it uses.
fn limit_by_value<'a>(case: &Case<'a>, kernel: Kernel<'a>, index: Index<'a>, room: u64) -> Option<String> {
    let indices = kernel.indices();
    let strides: Vec<_> = kernel.0.descendants().filter_map(|sum| row_and_column(sum, &indices)).collect();
    let own = strides.iter().filter(|(.., column)| *column == index.variable).map(|(_, stride, _)| *stride);
    let mut counts: Vec<_> = kernel.0.parameters().into_iter().filter(|each| each.is_integer()).collect();
    // In a square, the count that is no stride is that of the rows.
    counts.sort_by_key(|count| strides.iter().any(|(_, stride, _)| stride.variable() == Some(*count)));
    let constants =
        kernel.0.names().filter(|name| name.variable().is_some_and(|each| each.is_global() && each.is_constant()));
    let mut named = own.chain(counts.iter().map(|count| count.name)).chain(constants);
    named.find(|name| case.value(*name) == Some(room)).map(|name| name.text().into()).or_else(|| {
        let pairs =
            counts.iter().enumerate().flat_map(|(at, first)| counts[at..].iter().map(move |second| (first, second)));
        let mut products = pairs.filter(|(first, second)| {
            case.value(first.name).zip(case.value(second.name)).and_then(|(a, b)| a.checked_mul(b)) == Some(room)
        });
        products.next().map(|(first, second)| format!("{} * {}", first.text(), second.text()))
    })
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
    let room = room(case, kernel, index);
    let fits = |count: &Node<'a>| case.value(*count).zip(room).is_none_or(|(count, room)| count <= room);
    let extent = launch.extent(index.axis).filter(|_| index.by_block).filter(fits);
    let extent =
        extent.or_else(|| flat_length(case, kernel).filter(|length| length.is_usable_at(launch.call)).filter(fits));
    let by_value = || limit_by_value(case, kernel, index, room?);
    if let Some(name) = extent.and_then(|extent| launch.in_kernel(extent)).map(String::from).or_else(by_value) {
        return Some(name);
    }
    let extent = extent?;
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
    // A guard would drop the last element of a count that starts at 1.
    let is_shifted = matches!(case.finding.cause, Some(Cause::IndexShifted { .. }));
    let (launch, kernel) = (case.launch().filter(|_| !is_shifted)?, case.kernel()?);
    let access = case.accesses().chain(case.in_kernel()).find(|node| node.is("subscript_expression"));
    // The access may be made by a function, such as `surf2Dwrite`.
    let access = access.or_else(|| case.in_kernel().find(|node| node.is("call_expression")))?;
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
        edits.push(access.replace(format!("{inside} ? {} : {}", access.text(), neutral(kernel, access)?)));
        is_guess = true;
    } else {
        edits.push(Some(statement).filter(|statement| !statement.is("declaration"))?.prefix(format!("if ({inside}) ")));
    }
    // A guard would only hide a read of a neighbour, and it changes nothing where no thread is spare.
    let shape = case.shape()?;
    let has_spare = |index: &Index<'a>| {
        let threads = u64::from(shape.grid.0[index.axis]) * u64::from(shape.block.0[index.axis]);
        launch
            .extent(index.axis)
            .or_else(|| flat_length(case, kernel))
            .and_then(|extent| case.value(extent))
            .is_none_or(|extent| extent < threads)
    };
    let is_offset = access
        .subscript()
        .and_then(|(_, position)| position.binary())
        .is_some_and(|(_, operator, right)| operator != "*" && right.is("number_literal"));
    indices.iter().any(has_spare).then(|| {
        Candidate::new(format!("let only threads with `{inside}` work"), edits).guess_if(is_guess || is_offset)
    })
}

/// Guards an access whose index is written out in its brackets, as in `out[threadIdx.x]`.
pub fn add_for_expression(case: &Case) -> Option<Candidate> {
    let Some(Cause::MissingGuard { limit: Some(room), .. }) = case.finding.cause else { return None };
    let (kernel, access) = (case.kernel()?, *case.subscripts().first()?);
    let (position, statement) = (access.subscript()?.1, access.statement()?);
    let is_written_out =
        position.names().all(|name| name.variable().is_none()) && position.axes_of("threadIdx").len() == 1;
    let named = case.count_given(room).map(Variable::text);
    let limit = named.or_else(|| case.launch()?.in_kernel(case.allocation()?.length()?))?;
    let inside = format!("{} < {limit}", position.text());
    (is_written_out && statement.is("expression_statement") && !kernel.synchronizes()).then(|| {
        Candidate::new(format!("let only threads with `{inside}` work"), [statement.prefix(format!("if ({inside}) "))])
    })
}

/// Guards each of the several elements that a thread takes in a loop, as in `out[first + k]`.
pub fn add_for_each_element<'a>(case: &Case<'a>) -> Option<Candidate> {
    let (kernel, access) = (case.kernel()?, *case.subscripts().first()?);
    let (position, statement) = (access.subscript()?.1, access.statement()?);
    let parts = position.expanded();
    let repeat = statement.ancestors().find(|node| node.is("for_statement"))?;
    let (counter, "<", each) = repeat.field("condition")?.binary()? else { return None };
    // Threads whose first elements are not that far apart read their neighbours', and a guard would choose an edge.
    let is_factor = |part: &Node| part.operator() == "*" && part.children().iter().any(|own| own.reads_as(each));
    (parts.iter().any(|part| part.reads_as(counter)) && parts.iter().any(is_factor)).then_some(())?;
    let inside = format!("{} < {}", position.text(), case.count_of_buffer()?.text());
    (statement.is("expression_statement") && !kernel.synchronizes()).then(|| {
        Candidate::new(format!("use only elements with `{inside}`"), [statement.prefix(format!("if ({inside}) "))])
    })
}

/// Holds a row below the number of rows, where it is held below the length of a row.
pub fn rows_not_columns<'a>(case: &Case<'a>) -> Option<Candidate> {
    let elements = case.buffer()?.elements();
    let corrected = |sum: Node<'a>| {
        let (row, stride, column) = sum.row_and_column(Node::is_local)?;
        let limits = [row, column].map(|own| own.variable()?.limit().filter(|limit| limit.reads_as(stride)));
        let [Some(limit), Some(_)] = limits else { return None };
        let rows = elements.checked_div(case.value(stride)?).filter(|rows| Some(*rows) != case.value(stride))?;
        let count = case.count_given(rows)?.text();
        Some(Candidate::new(format!("hold `{}` below `{count}`", row.text()), [limit.replace(count)]))
    };
    case.accesses().filter_map(Node::subscript).find_map(|(_, position)| corrected(position.definition()))
}

/// Where a neighbour is skipped beyond one end of the buffer, skips it beyond the other too.
pub fn other_end<'a>(case: &Case<'a>) -> Option<Candidate> {
    let count = case.count_of_buffer()?;
    let completed = |access: &Node<'a>| {
        let position = access.subscript().map(|(_, own)| own).filter(|own| own.definition().binary().is_some())?;
        let conditions = access.ancestors().filter(|own| !own.is_loop()).filter_map(|own| own.field("condition"));
        let tests = conditions.filter(|test| !test.holds(*access)).flat_map(|test| test.all("binary_expression"));
        let [test] = tests.filter(|test| test.children()[0].reads_as(position)).collect::<Vec<_>>()[..] else {
            return None;
        };
        let is_neighbour = position.expanded().iter().any(|part| part.operator() == "-");
        match test.binary()? {
            (_, ">=", zero) if zero.text() == "0" => {
                Some(test.suffix(format!(" && {} < {}", position.text(), count.text())))
            }
            (_, "<", limit) if limit.variable() == Some(count) && is_neighbour => {
                Some(test.prefix(format!("{} >= 0 && ", position.text())))
            }
            _ => None,
        }
    };
    Some(
        Candidate::new("skip the neighbours beyond both ends", case.subscripts().iter().find_map(completed))
            .guess_if(true),
    )
}
