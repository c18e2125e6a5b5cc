//! Updates that must be atomic, and the fences that go with atomics.

use super::case::{Candidate, Case};
use super::indices;
use super::padding::neutral;
use super::zeroing::accumulated;
use crate::findings::Cause;
use crate::fix::source::Edit;
use crate::fix::syntax::{AXES, Node, Variable, operand};

/// The statement to replace, what it updates, the atomic function and its operand.
type Update<'a> = (Node<'a>, Node<'a>, &'static str, String);

/// Reads `x += v`, `x++`, `x = x + v`, `x = max(x, v)` and `if (v > x) x = v;`.
fn as_update(node: Node) -> Option<Update> {
    let target = node.assigned()?;
    let is_statement = node.parent()?.is("expression_statement");
    if node.is("update_expression") {
        // An atomic returns the old value, as `x++` does and `++x` does not.
        let function = if node.operator() == "++" { "atomicAdd" } else { "atomicSub" };
        return (is_statement || target.start() == node.start()).then(|| (node, target, function, "1".into()));
    }
    let (_, operator, value) = node.binary().filter(|_| is_statement)?;
    // The old value may have been read into a variable first.
    let value = Some(value.definition())
        .filter(|own| {
            operator == "="
                && own.binary().is_some()
                && own.is_usable_at(node)
                && own.expanded().iter().any(|part| part.reads_as(target))
        })
        .unwrap_or(value);
    let other = |a: Node<'_>, b: Node<'_>| {
        [(a, b), (b, a)]
            .into_iter()
            .find(|(own, _)| own.definition().reads_as(target))
            .map(|(_, other)| other.text().to_owned())
    };
    let (operator, value) = match (operator, value.bare().binary(), &value.arguments()[..]) {
        ("=", Some((left, "-", right)), _) if left.definition().reads_as(target) => ("-", right.text().into()),
        ("=", Some((left, operator @ ("+" | "|" | "&" | "^"), right)), _) if other(left, right).is_some() => {
            (operator, other(left, right)?)
        }
        ("=", _, &[left, right]) => (value.callee()?, other(left, right)?),
        ("=", ..) => return as_extreme(node, target, value),
        _ => (operator.trim_end_matches('='), value.text().into()),
    };
    let function = match operator {
        "+" => "atomicAdd",
        // There is no `atomicSub` for real numbers.
        "-" => return Some((node, target, "atomicAdd", format!("-{}", operand(&value)))),
        "|" => "atomicOr",
        "&" => "atomicAnd",
        "^" => "atomicXor",
        "max" | "fmax" | "fmaxf" => "atomicMax",
        "min" | "fmin" | "fminf" => "atomicMin",
        _ => return None,
    };
    Some((node, target, function, value))
}

fn as_extreme<'a>(assignment: Node<'a>, target: Node<'a>, value: Node<'a>) -> Option<Update<'a>> {
    let branch = assignment.ancestors().find(|node| node.is("if_statement") && node.field("alternative").is_none())?;
    let (left, operator, right) = branch.field("condition")?.bare().binary()?;
    let is_greater = operator.starts_with('>');
    let is_largest = match () {
        _ if branch.field("consequence")?.statements() != [assignment.parent()?]
            || !operator.starts_with(['<', '>']) =>
        {
            return None;
        }
        _ if left.reads_as(value) && right.reads_as(target) => is_greater,
        _ if left.reads_as(target) && right.reads_as(value) => !is_greater,
        _ => return None,
    };
    Some((branch, target, if is_largest { "atomicMax" } else { "atomicMin" }, value.text().into()))
}

/// Whether an element is found from a thread's place in the grid by sums and products alone. Threads that meet
/// there have a wrong index, and an atomic would hide it.
fn is_meant_for_one_thread(target: Node) -> bool {
    let merges = |node: &Node| {
        node.is("subscript_expression")
            || node.is("call_expression")
            || node.is("conditional_expression")
            || node.binary().is_some_and(|(_, operator, _)| !["+", "*"].contains(&operator))
    };
    target.referent().unwrap_or(target).descendants().find_map(Node::subscript).is_some_and(|(_, index)| {
        let axes = |builtin| index.axes_of(builtin);
        let spans_launch = index
            .function()
            .is_some_and(|kernel| kernel.axes_of("threadIdx").iter().all(|axis| axes("threadIdx").contains(axis)));
        spans_launch
            && !axes("blockIdx").is_empty()
            && !axes("threadIdx").is_empty()
            && !index.expanded().iter().any(merges)
    })
}

fn atomic((whole, target, function, value): Update) -> Option<Vec<Edit>> {
    // A member of a class is not among the variables.
    let variable = target.base();
    let is_behind_pointer = target.holder().is_some_and(Variable::is_pointer);
    let is_own = !is_behind_pointer
        && variable.is_some_and(|each| {
            !(each.is_pointer()
                || each.is_reference()
                || each.is_global()
                || each.is_marked("__shared__")
                || each.is_parameter() && each.is_array())
        });
    // Where the operand is another element of the array, the threads need an order, which an atomic does not give.
    let needs_order = whole.field("right").is_some_and(|right| {
        let mut reads = right.expanded().into_iter().filter(|node| node.is("subscript_expression"));
        reads.any(|read| read.base() == variable && !read.reads_as(target))
    });
    if is_own || needs_order || is_meant_for_one_thread(target) {
        return None;
    }
    let address = target.address();
    // Every thread would add the block's one result.
    let is_result_of_block = |value: Node| {
        value.base().is_some_and(|own| own.is_marked("__shared__"))
            && value.subscript().map_or(value.is_name(), |(_, position)| position.is("number_literal"))
    };
    let is_for_one_thread = whole.field("right").is_some_and(is_result_of_block)
        && target.axes_of("threadIdx").is_empty()
        && whole.ancestors().all(|owner| owner.field("condition").is_none());
    let axes = whole.function()?.axes_of("threadIdx");
    let first = AXES.iter().enumerate().filter(|(axis, _)| *axis == 0 || axes.contains(axis));
    let first: Vec<_> = first.map(|(_, axis)| format!("threadIdx.{axis} == 0")).collect();
    let guard = if is_for_one_thread { format!("if ({}) ", first.join(" && ")) } else { String::new() };
    let end = if whole.is("if_statement") { ";" } else { "" };
    let call = match (function, target.holder().and_then(Variable::base_type)) {
        ("atomicMax" | "atomicMin", Some(kind @ ("float" | "double"))) => {
            let retry = real_extreme(whole, &address, &value, kind, function == "atomicMax")?;
            return Some(vec![whole.statement()?.replace(retry)]);
        }
        ("atomicAdd", Some("long" | "long long" | "size_t" | "unsigned long" | "int64_t" | "uint64_t")) => {
            format!("atomicAdd((unsigned long long *){address}, (unsigned long long){})", operand(&value))
        }
        _ => format!("{function}({address}, {value})"),
    };
    let reads = earlier_reads(whole, target, &value)?;
    // The atomic functions take no volatile pointer.
    let qualifiers =
        variable.into_iter().flat_map(|each| each.declaration.children()).filter(|word| word.text() == "volatile");
    let unqualified = qualifiers.map(|word| Edit { range: word.start()..word.end() + 1, ..word.replace("") });
    Some(unqualified.chain(reads).chain([whole.replace(guard + &call + end)]).collect())
}

/// Removes the variables through which `update` gets the old value of `target`. `None` if they have other uses.
fn earlier_reads<'a>(update: Node<'a>, target: Node<'a>, operand: &str) -> Option<Vec<Edit>> {
    let carries = |own: &Variable<'a>| {
        !own.is_pointer()
            && own.text() != operand
            && own.initializer().is_some_and(|value| value.expanded().iter().any(|part| part.reads_as(target)))
    };
    let mut carriers: Vec<_> = update
        .expanded()
        .into_iter()
        .filter(|node| node.is_name())
        .filter_map(Node::variable)
        .filter(carries)
        .collect();
    carriers.dedup();
    let is_within = |name: Node| update.holds(name) || carriers.iter().any(|own| own.declaration.holds(name));
    let removed = |own: &Variable| {
        (own.uses().all(is_within) && Variable::declared_by(own.declaration).len() == 1)
            .then(|| own.declaration.remove())
    };
    carriers.iter().map(removed).collect()
}

/// There is no `atomicMax` or `atomicMin` for real numbers, so this loop of `atomicCAS` stands for one.
fn real_extreme(place: Node, address: &str, value: &str, kind: &str, is_largest: bool) -> Option<String> {
    let (old, seen) = (place.fresh_name(&["old", "oldBits"])?, place.fresh_name(&["seen", "seenBits"])?);
    let (bits, to_bits, from_bits) = match kind {
        "float" => ("int", "__float_as_int", "__int_as_float"),
        _ => ("unsigned long long", "__double_as_longlong", "__longlong_as_double"),
    };
    let (address, beats) = (format!("({bits} *){address}"), if is_largest { ">" } else { "<" });
    Some(format!(
        "for ({bits} {old} = atomicOr({address}, 0), {seen}; {} {beats} {from_bits}({old}); {old} = {seen}) \
         if (({seen} = atomicCAS({address}, {old}, {to_bits}({value}))) == {old}) break;",
        operand(value)
    ))
}

pub fn update(case: &Case) -> Option<Candidate> {
    use Cause::{BlockIndexNotScaled, LoopStepTooShort, WrongRowStride};
    if let Some(BlockIndexNotScaled { .. } | LoopStepTooShort { .. } | WrongRowStride { .. }) = case.finding.cause {
        return None;
    }
    let launch = case.launch();
    let racing = case
        .lines
        .iter()
        .take(2)
        .flatten()
        .filter(|node| launch.is_none_or(|launch| node.function() != launch.call.function()));
    let edits: Vec<_> = racing.copied().filter_map(as_update).filter_map(atomic).flatten().collect();
    Some(Candidate::new("make the update atomic", edits))
}

/// For a sum of elements that every block takes from the start, where an atomic alone would count each several times.
pub fn with_global_index(case: &Case) -> Option<Candidate> {
    let is_sum_of_elements = |(whole, target, ..): Update| {
        let mut positions = whole.expanded().into_iter().filter_map(Node::subscript).map(|(_, position)| position);
        target.axes_of("threadIdx").is_empty() && positions.any(|position| !position.axes_of("threadIdx").is_empty())
    };
    case.first().filter_map(as_update).any(is_sum_of_elements).then_some(())?;
    let (index, update) = (indices::global_index(case)?.edits, update(case)?.edits);
    (!index.is_empty() && !update.is_empty()).then(|| {
        Candidate::new("give each block its own elements, and make the update atomic", [index, update].concat())
    })
}

/// Drops the `_block` from fences and atomics.
pub fn widen_scope(case: &Case) -> Option<Candidate> {
    let narrow = case.first().next()?.function()?.all("call_expression").filter_map(|call| {
        let name = call
            .callee()?
            .strip_suffix("_block")
            .filter(|name| name.starts_with("atomic") || *name == "__threadfence")?;
        Some(call.field("function")?.replace(name))
    });
    Some(Candidate::new("order the accesses for the whole grid, not only the block", narrow))
}

/// Fences the racing statements off from the atomics that take and release a lock, or that pass a flag.
pub fn fence(case: &Case) -> Option<Candidate> {
    let is_fence =
        |statement: Option<&Node>| statement.is_some_and(|statement| statement.calls("__threadfence").next().is_some());
    let has = |statement: &Node, name| statement.calls(name).next().is_some();
    let mut edits = Vec::new();
    for statement in case.statements().take(2).filter(|statement| !has(statement, "atomic")) {
        let block = statement.parent()?.children();
        let (earlier, later) = block.split_at(block.iter().position(|each| *each == statement)?);
        if let Some(release) = later.iter().position(|each| each.is_simple_statement() && has(each, "atomicExch"))
            && !is_fence(later[..release].last())
        {
            edits.extend(later[release].insert_before("__threadfence();"));
        }
        if let Some(wait) = earlier.iter().rposition(|each| each.is_loop() && has(each, "atomic"))
            && !is_fence(block.get(wait + 1))
        {
            edits.extend(block[wait + 1].insert_before("__threadfence();"));
        }
    }
    edits.retain(|edit| !edit.text.is_empty());
    Some(Candidate::new("add a fence between the data and the atomic that guards it", edits))
}

/// For a result that each block stores in the same element: gives each its own where the buffer has one for each, and
/// otherwise adds the blocks' sums up.
pub fn result_of_each_block<'a>(case: &Case<'a>) -> Option<Candidate> {
    let (kernel, blocks, elements) = (case.kernel()?, case.shape()?.grid.0, case.buffer()?.elements());
    let (store, target, value) = plain_store(case)?;
    let position = target.subscript().map(|(_, position)| position);
    let is_first = position.is_none_or(|position| position.text() == "0");
    (is_first && kernel.has_shared_memory() && value.names().next().is_some() && blocks[0] > 1).then_some(())?;
    match position.filter(|_| elements == u64::from(blocks[0])) {
        Some(position) => Some(Candidate::new("give each block its own element", [position.replace("blockIdx.x")])),
        None if elements == 1 && neutral(kernel, value) == Some("0") => {
            Some(Candidate::new("add up the blocks' results", added(case, store)))
        }
        None => None,
    }
}

/// Adds up the sums that threads have each made of their share of a loop, and that they all store in one element.
pub fn share_of_each_thread<'a>(case: &Case<'a>) -> Option<Candidate> {
    let (kernel, (store, target, value)) = (case.kernel()?, plain_store(case)?);
    let sum = value.variable().filter(|_| value.is_local())?;
    let is_shared_out = |repeat: Node| repeat.field("initializer").is_some_and(|own| own.mentions("threadIdx"));
    let mut updates = kernel.0.descendants().filter(|node| accumulated(*node) == Some((sum, "0")));
    let is_share = updates.any(|update| update.ancestors().any(|own| is_shared_out(own) && !own.holds(store)));
    (is_share && !kernel.synchronizes() && target.axes_of("threadIdx").is_empty())
        .then(|| Candidate::new("add up the threads' sums", added(case, store)).guess_if(true))
}

/// The assignment of the finding's element that is no update, with its two sides.
fn plain_store<'a>(case: &Case<'a>) -> Option<(Node<'a>, Node<'a>, Node<'a>)> {
    let target = case.accesses().find(|access| access.parent().is_some_and(|user| user.assigned() == Some(*access)))?;
    let store = target.parent().filter(|store| store.operator() == "=" && as_update(*store).is_none())?;
    Some((store, target, store.field("right")?))
}

/// Makes a `store` an atomic addition, unless a second launch would then add to the result of the first.
fn added(case: &Case, store: Node) -> Option<Edit> {
    let (target, _, value) = store.binary().filter(|_| case.is_launched_once())?;
    Some(store.replace(format!("atomicAdd({}, {})", target.address(), value.text())))
}
