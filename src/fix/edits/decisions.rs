//! Threads that read a value, act on it, and only then change it. The atomic that changes it must do the reading too.

use super::case::{Candidate, Case};
use crate::fix::syntax::{Node, operand};

/// Whether `address` points to `element`.
fn points_to(address: Node, element: Node) -> bool {
    let is_first = |(array, index): (Node, Node)| array.reads_as(address) && index.text() == "0";
    address.under("&").is_some_and(|own| own.reads_as(element))
        || element.under("*").is_some_and(|own| own.reads_as(address))
        || element.subscript().is_some_and(is_first)
}

/// The statements on the finding's lines that are of this kind, or that lie around one there.
fn around<'a>(case: &Case<'a>, kind: &'static str) -> impl Iterator<Item = Node<'a>> {
    case.in_kernel().filter_map(move |node| node.ancestors().find(|own| own.is(kind)))
}

/// Turns `if (!seen[k]) { seen[k] = 1; ... }` into `if (atomicCAS(&seen[k], 0, 1) == 0) { ... }`.
pub fn claim(case: &Case) -> Option<Candidate> {
    let claimed = |branch: Node| {
        let mut test = branch.field("condition")?.bare();
        while let Some((_, "&&", last)) = test.binary() {
            test = last.bare();
        }
        let (element, free) = match test.binary() {
            Some((element, "==", free)) => (element, free.text()),
            _ => (test.field("argument").filter(|_| test.operator() == "!")?, "0"),
        };
        let taking = |statement: Node| {
            let change = statement.children().pop().filter(|_| statement.is("expression_statement"))?;
            let value = match (change.binary(), &change.arguments()[..]) {
                (Some((target, "=", value)), _) if target.reads_as(element) => value,
                (_, &[address, value]) if change.callee()? == "atomicExch" && points_to(address, element) => value,
                _ => return None,
            };
            let swap = format!("atomicCAS({}, {free}, {}) == {free}", element.address(), value.text());
            value.is_usable_at(test).then(|| [test.replace(swap), statement.remove()])
        };
        branch.field("consequence")?.statements().into_iter().find_map(taking)
    };
    Some(Candidate::new("test and claim in one step", around(case, "if_statement").find_map(claimed)?))
}

/// Turns `out[*count] = v; *count += 1;` into `out[atomicAdd(count, 1)] = v;`.
pub fn take_slot(case: &Case) -> Option<Candidate> {
    let taken = |step: Node| {
        let change = step.children().pop()?;
        let counts = |element: Node| match (change.assigned(), &change.arguments()[..]) {
            (Some(target), _) => {
                let value = change.field("right").map(Node::bare);
                let is_next = |(old, operator, one): (Node, _, Node)| {
                    operator == "+" && one.text() == "1" && old.definition().reads_as(element)
                };
                target.reads_as(element)
                    && match change.operator() {
                        "+=" => value.is_some_and(|one| one.text() == "1"),
                        "=" => value.and_then(Node::binary).is_some_and(is_next),
                        operator => operator == "++",
                    }
            }
            (_, &[address, one]) => {
                change.callee() == Some("atomicAdd") && one.value() == Some(1) && points_to(address, element)
            }
            _ => false,
        };
        let earlier = step.earlier().filter(|each| each.is_simple_statement());
        let mut reads: Vec<_> =
            earlier.flat_map(Node::descendants).filter(|node| node.bare() == *node && counts(*node)).collect();
        reads.dedup_by_key(|read| read.start());
        let [read] = reads[..] else { return None };
        Some([read.replace(format!("atomicAdd({}, 1)", read.address())), step.remove()])
    };
    Some(Candidate::new(
        "take the slot with the atomic that counts it",
        around(case, "expression_statement").find_map(taken)?,
    ))
}

/// Repeats an `atomicCAS` whose answer is dropped, until it finds the value that it expects.
pub fn retry(case: &Case) -> Option<Candidate> {
    let call = case.in_kernel().find(|node| node.callee() == Some("atomicCAS"))?;
    let statement = call.parent().filter(|statement| statement.is("expression_statement"))?;
    let old = call.arguments().get(1)?.variable().filter(|old| !old.is_constant())?;
    let (seen, kind, name) = (call.fresh_name(&["seen", "found"])?, old.base_type()?, old.text());
    // A new value that is worked out beforehand would not follow the old one.
    let is_stale = call.arguments().pop()?.names().filter_map(Node::variable).any(|own| {
        own != old
            && own.initializer().is_some_and(|value| value.expanded().iter().any(|part| part.variable() == Some(old)))
    });
    let branch = statement.ancestors().take(3).find(|own| {
        own.field("alternative").is_none()
            && own.field("consequence").is_some_and(|body| body.statements() == [statement])
            && own.field("condition").is_some_and(|test| test.mentions(name))
    });
    let test =
        branch.and_then(|own| own.field("condition")).map_or(String::new(), |test| format!("{} && ", test.text()));
    let repeat = format!("for ({kind} {seen}; {test}({seen} = {}) != {name};) {name} = {seen};", call.text());
    let (address, first) = (*call.arguments().first()?, old.initializer()?);
    let is_plain = first.under("*").is_some() || first.is("subscript_expression");
    let read =
        (is_plain && address.is_usable_at(first)).then(|| first.replace(format!("atomicAdd({}, 0)", address.text())));
    let edits = read.into_iter().chain([branch.unwrap_or(statement).replace(repeat)]);
    (!is_stale).then(|| Candidate::new("repeat the `atomicCAS` until it succeeds", edits))
}

/// Turns `if (*left > 0) atomicSub(left, 1);` into a loop of `atomicCAS` that changes the count only while the test holds.
pub fn test_and_count(case: &Case) -> Option<Candidate> {
    let counted = |branch: Node| {
        let test = branch.field("condition")?.bare();
        let call = branch.field("consequence")?.calls("atomic").next()?;
        let (&[address, step], name) = (&call.arguments()[..], call.callee()?) else { return None };
        let sign = [("atomicAdd", "+"), ("atomicSub", "-")].into_iter().find(|(own, _)| *own == name)?.1;
        let read = test.descendants().find(|node| points_to(address, *node))?;
        let kind = address.holder()?.base_type().filter(|kind| ["int", "unsigned", "unsigned int"].contains(kind))?;
        let (old, seen) = (call.fresh_name(&["old", "before"])?, call.fresh_name(&["seen", "found"])?);
        let (address, holds) = (address.text(), test.text().replacen(read.text(), old, 1));
        let swap = format!("atomicCAS({address}, {old}, {old} {sign} {})", operand(step.text()));
        let read = format!("{kind} {old} = atomicAdd({address}, 0);");
        let repeat = format!("for ({kind} {seen}; ({holds}) && ({seen} = {swap}) != {old};) {old} = {seen};");
        let used = call.parent().filter(|user| user.is("expression_statement")).map_or(call.replace(old), Node::remove);
        (step.is_usable_at(test) && test.operator() != "&&")
            .then(|| branch.surround(&[&read, &repeat], &[]).into_iter().chain([test.replace(holds), used]))
    };
    Some(Candidate::new("test and count in one step", around(case, "if_statement").find_map(counted)?).guess_if(true))
}
