//! Input that never reaches the device, or that is sent too early.

use super::case::{Candidate, Case};
use super::copies::{UP, address, are_counterparts, counterparts};
use super::zeroing;
use crate::fix::syntax::{Allocation, Launch, Node, Transfer, Variable};

/// Sends to the unfilled buffer an upload that overwrites another.
pub fn right_target(case: &Case) -> Option<Candidate> {
    let (launch, unfilled) =
        (case.launch()?, case.allocation().filter(|_| case.buffer().is_some_and(|own| own.uploaded == 0))?);
    let is_upload = |copy: &Transfer| {
        copy.call.function() == launch.call.function()
            && copy.call.end() < launch.call.start()
            && Allocation::behind(copy.to).is_some()
    };
    let uploads: Vec<_> = Transfer::all(case.code).filter(is_upload).collect();
    let is_doubled =
        |copy: &&Transfer| uploads.iter().any(|other| other.to.reads_as(copy.to) && !other.from.reads_as(copy.from));
    let is_own =
        |copy: &Transfer| copy.from.base().is_some_and(|host| are_counterparts(host.text(), unfilled.pointer.text()));
    let copy = uploads.iter().filter(is_doubled).max_by_key(|copy| is_own(copy))?;
    Some(
        Candidate::new(format!("copy to `{}`", unfilled.pointer.text()), [copy.to.replace(unfilled.pointer.text())])
            .guess_if(!is_own(copy)),
    )
}

/// Whether the host gives a variable values before `node`, other than the zeros of its declaration.
fn is_filled_before(variable: Variable, node: Node) -> bool {
    let has_values = |value: Node| {
        value.is("initializer_list") && value.children().len() > 1
            || value.is("string_literal")
            || value.is("argument_list") && value.children().len() > 1
    };
    variable.is_parameter()
        || variable.initializer().is_some_and(has_values)
        || variable.uses().any(|name| {
            name.start() < node.start()
                && name.ancestors().all(|user| !user.is("sizeof_expression") && Allocation::of(user).is_none())
        })
}

/// Whether `statement` assigns to the variable or to one of its elements.
fn changes<'a>(statement: Node<'a>, variable: Variable<'a>) -> bool {
    statement.descendants().any(|node| node.assigned().and_then(Node::base) == Some(variable))
}

/// Copies the host's side of the finding's buffer to the device.
pub fn missing<'a>(case: &Case<'a>) -> Option<Candidate> {
    let (launch, allocation) = (case.launch()?, case.allocation()?);
    let outermost = allocation.first_statement_to_run(launch.call)?;
    // An input that is filled in each pass of a loop is copied in each pass.
    let refilled = |own: Node<'a>| {
        let is_refilled = |host: &Variable<'a>| own.earlier().any(|each| changes(each, *host));
        Some((own, counterparts(allocation, own).into_iter().find(is_refilled)?))
    };
    let is_filled = |host: &Variable<'a>| {
        // A number's first value is a starting value too. A 0 is often there only so that the variable has one.
        let first = host.initializer().filter(|value| !value.kind().ends_with("_list"));
        let is_start = |first: Node| !zeroing::is_zero(first) || zeroing::buffer(case).is_none();
        is_filled_before(*host, outermost) || !host.is_pointer() && !host.is_array() && first.is_some_and(is_start)
    };
    let mut inner = launch.call.enclosing_statements().filter(|own| outermost.holds(*own) && *own != outermost);
    let (place, host) = inner
        .find_map(refilled)
        .or_else(|| Some((outermost, counterparts(allocation, outermost).into_iter().find(is_filled)?)))?;
    let copy =
        format!("cudaMemcpy({}, {}, {}, {UP})", allocation.pointer.text(), address(host), allocation.bytes(place)?);
    (case.buffer()?.uploaded == 0 && right_target(case).is_none()).then(|| {
        Candidate::new(format!("copy `{}` to the device", host.text()), place.insert_before(&place.checked(&copy)))
    })
}

/// Copies a member to the device where the other members of its struct are copied.
pub fn member<'a>(case: &Case<'a>) -> Option<Candidate> {
    let allocation = case.allocation().filter(|_| case.buffer().is_some_and(|own| own.uploaded == 0))?;
    let (pointer, device) = (allocation.pointer.bare().text(), allocation.pointer.member()?);
    let members: Vec<_> = device.declaration.parent()?.children().into_iter().flat_map(Variable::declared_by).collect();
    let host = members.iter().find(|own| are_counterparts(own.text(), device.text()))?;
    let is_other_upload = |copy: &Transfer<'a>| {
        let is_member = |end: Node<'a>| end.holder().is_some_and(|own| members.contains(&own));
        is_member(copy.to) && is_member(copy.from) && Allocation::behind(copy.to).is_some_and(Allocation::is_on_device)
    };
    let other = Transfer::all(case.code).filter(is_other_upload).last()?.call.statement()?;
    let allocated = allocation.call.statement()?;
    let place = if other.later().any(|each| each == allocated) { allocated } else { other };
    let source = pointer.strip_suffix(device.text())?.to_owned() + &address(*host);
    let copy = format!("cudaMemcpy({pointer}, {source}, {}, {UP})", allocation.bytes(place)?);
    Some(Candidate::new(format!("copy `{}` to the device", host.text()), place.insert_after(&place.checked(&copy))))
}

/// Fills a `__constant__` or `__device__` array from the one host array of its type and size that goes nowhere else.
pub fn symbol(case: &Case) -> Option<Candidate> {
    let (place, buffer) = (case.launch()?.call.statement()?, case.buffer()?);
    let symbol = place.visible().find(|each| each.text() == buffer.name && each.is_global() && each.is_array())?;
    let lengths = |array: Variable| array.lengths().into_iter().map(Node::value).collect::<Vec<_>>();
    let is_like = |host: &Variable| {
        (host.base_type(), lengths(*host)) == (symbol.base_type(), lengths(symbol))
            && *host != symbol
            && is_filled_before(*host, place)
            && Transfer::all(case.code).all(|copy| copy.to.base() != Some(*host) && copy.from.base() != Some(*host))
    };
    let [host] = place.visible().filter(is_like).collect::<Vec<_>>()[..] else { return None };
    let copy = format!("cudaMemcpyToSymbol({}, {1}, sizeof({1}))", symbol.text(), host.text());
    (buffer.uploaded == 0).then(|| {
        Candidate::new(format!("copy `{}` to the device", host.text()), place.insert_before(&place.checked(&copy)))
    })
}

/// Moves an upload to after the host has filled the array.
pub fn later(case: &Case) -> Option<Candidate> {
    let copy = case.nodes().filter_map(Transfer::of).find(|copy| Allocation::behind(copy.to).is_some())?;
    let (statement, host) = (copy.call.statement()?, copy.from.base()?);
    let before_launch = statement.later().take_while(|each| each.descendants().all(|node| Launch::of(node).is_none()));
    let fill = before_launch.filter(|each| changes(*each, host)).last()?;
    let edits = fill.insert_after(statement.text()).into_iter().chain([statement.remove()]);
    Some(Candidate::new(format!("copy `{}` only after it is filled", host.text()), edits))
}
