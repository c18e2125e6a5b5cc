//! Allocations, copies and kernels that disagree about how many elements there are.

use super::case::{Candidate, Case};
use crate::fix::syntax::{Allocation, Node, Transfer, Variable, operand, width};

/// Takes a string's terminator along, where its buffer and its copies are sized by `strlen`.
pub fn with_terminator(case: &Case) -> Option<Candidate> {
    let allocation = case.allocation()?;
    let sizes = allocation.transfers().map(|copy| copy.size).chain([allocation.size]);
    let lengths = sizes.filter(|size| size.origin().callee().is_some_and(|name| name.ends_with("strlen")));
    Some(
        Candidate::new("leave room for the string's terminator", lengths.map(|size| size.suffix(" + 1")))
            .guess_if(true),
    )
}

/// Passes the number of the buffer's elements as the limit of the kernel's guard.
pub fn count<'a>(case: &Case<'a>) -> Option<Candidate> {
    let (launch, kernel, buffer) = (case.launch()?, case.kernel()?, case.buffer()?);
    let is_own = |(array, _): &(Node<'a>, Node<'a>)| array.variable().is_some_and(|own| case.is_subject(own));
    let (_, position) = kernel.0.descendants().filter_map(Node::subscript).find(is_own)?;
    let given = launch.argument_for(position.variable()?.limit()?.variable()?)?;
    let length = case.length(given).filter(|length| !length.reads_as(given))?;
    let is_in_bytes = given.count().is_some_and(|count| count.reads_as(length));
    // Where another buffer has that many elements, the limit may be right and this allocation wrong.
    let mut buffers = kernel.0.parameters().into_iter().filter_map(|parameter| case.buffer_of(parameter));
    let is_agreed = buffers.all(|other| other.elements() == buffer.elements());
    // A program may mean to use part of a buffer, but hardly none of it, or less than its grid is worked out for.
    let is_shown = is_in_bytes
        || case.value(given) == Some(0)
        || launch.extent(0).is_some_and(|own| own.reads_as(length)) && given.definition().binary().is_none();
    (is_in_bytes || is_agreed && case.value(given) != Some(buffer.elements())).then(|| {
        let title = format!("pass `{}` as the number of elements", length.text());
        Candidate::new(title, [given.replace(length.text())]).guess_if(!is_shown)
    })
}

/// Has a kernel that takes its elements as vectors, such as `float4`, count those and not the elements.
pub fn count_of_vectors<'a>(case: &Case<'a>) -> Option<Candidate> {
    let (launch, bytes) = (case.launch()?, case.buffer()?.bytes);
    let corrected = |(array, position): (Node<'a>, Node<'a>)| {
        let cast = array.descendants().find(|node| node.is("type_identifier")).map(Node::text);
        let kind = cast.or_else(|| array.variable()?.base_type())?;
        let (element, lanes) = kind.split_at_checked(kind.len().checked_sub(1)?)?;
        let (each, lanes) = (width(element)?, lanes.parse::<u64>().ok()?);
        let limit = position.variable()?.limit()?;
        case.value(limit).filter(|count| count * each == bytes && count.is_multiple_of(lanes))?;
        let takes_vectors = cast.is_none() && !array.is_local();
        let count = if takes_vectors { launch.argument_for(limit.variable()?)? } else { limit };
        let edit = count.replace(format!("{} / {lanes}", operand(count.text())));
        Some(Candidate::new(format!("count in `{kind}`s"), [edit]).guess_if(true))
    };
    case.first().filter_map(Node::subscript).find_map(corrected)
}

/// In a loop that takes a buffer in parts of one length, ends the last part where the buffer ends.
pub fn last_part<'a>(case: &Case<'a>) -> Option<Candidate> {
    let (allocation, copy) = (case.allocation()?, case.first().find_map(Transfer::of)?);
    let body = copy.call.ancestors().find(|node| node.is_loop())?.field("body")?;
    let pointer = [copy.to, copy.from].into_iter().find(|end| end.base() == allocation.pointer.base())?.bare();
    let sum = pointer.binary().filter(|(_, operator, _)| *operator == "+").map(|(.., offset)| offset);
    let offset = sum.or_else(|| Some(pointer.under("&")?.subscript()?.1))?;
    let count = copy.size.count().filter(|count| body.holds(*count))?.variable()?;
    let left =
        format!("{} - {}", allocation.length().filter(|own| own.is_usable_at(offset))?.text(), operand(offset.text()));
    let shorter = |whole: &str| format!("{left} < {whole} ? {left} : {whole}");
    let edits = if body.holds(count.name) {
        let whole = count.initializer().filter(|whole| whole.is_name() && offset.is_usable_at(*whole))?;
        vec![whole.replace(shorter(whole.text()))]
    } else {
        let is_in_offset = |name: &Node| name.ancestors().any(|own| own.reads_as(offset.definition()));
        let uses: Vec<_> = count.uses().filter(|name| body.holds(*name) && !is_in_offset(name)).collect();
        let (name, place) = (body.fresh_name(&["length", "partLength"])?, uses.first()?.statement_in(body)?);
        let declaration = place.insert_before(&format!("const auto {name} = {};", shorter(count.text())));
        uses.iter().map(|own| own.replace(name)).chain(declaration).collect()
    };
    Some(Candidate::new("end the last part where the buffer ends", edits).guess_if(true))
}

/// Allocates as much as a copy of the buffer moves, or else as much as the launch's other buffers have.
pub fn larger_allocation<'a>(case: &Case<'a>) -> Option<Candidate> {
    let (allocation, buffer) = (case.allocation()?, case.buffer()?);
    let old = allocation.length()?;
    let is_larger =
        |count: &Node<'a>| count.is_usable_at(old) && case.value(*count).is_some_and(|count| count > buffer.elements());
    let copied =
        allocation.transfers().filter_map(|copy| copy.size.count()).find(is_larger).map(|count| count.text().into());
    // What the kernel's guards admit, or for an array of one result a block, the grid.
    let admitted = || {
        let (launch, access) = (case.launch()?, *case.subscripts().first()?);
        let position = access.subscript()?.1;
        if position.definition().text() == "blockIdx.x" {
            let is_usable = launch.grid.is_usable_at(old) && !launch.grid.is_dim3();
            return Some(
                if is_usable { launch.grid } else { *launch.grid.definition().sides().first()? }.text().into(),
            );
        }
        // The guards say nothing of an index that is looked up or computed.
        let is_plain =
            |node: Node| !node.is("subscript_expression") && !["/", "%", ">>", "&"].contains(&node.operator());
        position.definition().descendants().all(|node| is_plain(node) && node.callee().is_none()).then_some(())?;
        let mut counters: Vec<_> = position.definition().names().chain([position]).filter_map(Node::variable).collect();
        counters.dedup();
        let limits: Vec<_> =
            counters.into_iter().filter(|each| !each.is_parameter()).filter_map(Variable::limit).collect();
        let count = limits.iter().try_fold(1, |all: u64, limit| all.checked_mul(case.value(*limit)?))?;
        let mut others = launch.kernel()?.0.parameters().into_iter().filter_map(|each| case.buffer_of(each));
        let factors: Vec<_> = limits.iter().map(|limit| operand(&launch.call.in_caller(*limit))).collect();
        let is_agreed = others.any(|other| other.name != buffer.name && other.elements() == count);
        (is_agreed && count > buffer.elements()).then(|| factors.join(" * "))
    };
    let count: String = copied.or_else(admitted)?;
    let count = if old.parent()?.is("binary_expression") { operand(&count) } else { count };
    Some(Candidate::new(format!("allocate `{count}` elements"), [old.replace(count)]).guess_if(true))
}

/// Gives an allocation, and the copies that have its size, the size of the host's memory that they are for.
pub fn like_host<'a>(case: &Case<'a>) -> Option<Candidate> {
    let allocation = case.allocation().filter(|own| own.call == own.inner)?;
    let own = allocation.size;
    let copies: Vec<_> = allocation.transfers().filter(|copy| copy.size.reads_as(own)).collect();
    let host = copies.first().map(|copy| if allocation.is_named_by(copy.to) { copy.from } else { copy.to })?;
    let (kind, bytes) = host.host_bytes().filter(|_| host.is_usable_at(own))?;
    let letters = |text: &str| text.split_whitespace().collect::<String>();
    let is_same = [own, own.definition()].iter().any(|size| letters(size.text()) == letters(&bytes));
    let made_with = host.holder().and_then(Variable::initializer).and_then(|list| list.children().first().copied());
    let is_same = is_same || made_with.zip(allocation.length()).is_some_and(|(count, own)| count.reads_as(own));
    let edits = copies.iter().map(|copy| copy.size).chain([own]).map(|size| size.replace(&bytes));
    (!is_same && allocation.pointer.holder()?.element_type() == Some(kind)).then(|| {
        Candidate::new(format!("give `{}` the size of `{}`", allocation.pointer.text(), host.text()), edits)
            .guess_if(true)
    })
}

/// Gives the host's array the type of the device's.
pub fn host_type(case: &Case) -> Option<Candidate> {
    let (host, device) = ends(case.first().find_map(Transfer::of)?)?;
    let (old, new) = (host.declaration.field("type")?, device.base_type()?);
    let is_alone = host.is_array() && !host.is_parameter() && Variable::declared_by(host.declaration).len() == 1;
    (is_alone && width(old.text())? != width(new)?).then(|| {
        Candidate::new(format!("make `{}` an array of `{new}`", host.text()), [old.replace(new)]).guess_if(true)
    })
}

/// The host's variable of a copy, and the device's.
fn ends(copy: Transfer) -> Option<(Variable, Variable)> {
    let (to, from) = (copy.to.base()?, copy.from.base()?);
    Some(if Allocation::behind(copy.to).is_some() { (from, to) } else { (to, from) })
}

/// Copies no more than the host's array or vector holds.
pub fn of_host_array(case: &Case) -> Option<Candidate> {
    let copy = case.first().find_map(Transfer::of)?;
    let (array, device) = ends(copy)?;
    let kind = device.element_type().or(array.element_type())?;
    let size = match array.base_type()?.split_once('<') {
        Some((_, element)) if element.trim_end_matches('>') == kind => {
            format!("{}.size() * sizeof({kind})", array.text())
        }
        None if array.is_array() && !array.is_pointer() && array.base_type()? == kind => {
            format!("sizeof({})", array.text())
        }
        _ => return None,
    };
    Some(
        Candidate::new(format!("copy only as much as `{}` holds", array.text()), [copy.size.replace(size)])
            .guess_if(true),
    )
}

/// Gives the host's array or vector room for all that is copied into it.
pub fn larger_host_array(case: &Case) -> Option<Candidate> {
    let copy = case.first().find_map(Transfer::of).filter(|copy| Allocation::behind(copy.from).is_some())?;
    let (host, count) = (copy.to.base()?, copy.size.count()?);
    let old = match host.lengths()[..] {
        [length] => length,
        _ if host.is_vector() => *host.initializer()?.children().first()?,
        _ => copy.to.definition().arguments().first()?.count()?,
    };
    let is_constant = count.names().all(|name| name.variable().is_some_and(Variable::is_constant));
    let new = if count.is_usable_at(old) && (is_constant || !host.is_array()) {
        operand(count.text())
    } else {
        count.value()?.to_string()
    };
    Some(Candidate::new(format!("give `{}` room for `{new}` elements", host.text()), [old.replace(new)]).guess_if(true))
}
