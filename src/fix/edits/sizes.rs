//! Sizes that must be given in bytes.

use super::case::{Candidate, Case};
use crate::fix::source::Edit;
use crate::fix::syntax::{AXES, Allocation, Node, Transfer, Variable, operand};

/// The size that a call takes, and the variables whose memory it is for.
fn sized(call: Node) -> Option<(Node, Vec<Variable>)> {
    let (size, pointers) = match (Allocation::of(call), Transfer::of(call), call.callee()?, &call.arguments()[..]) {
        (Some(allocation), ..) => (allocation.size, vec![allocation.pointer]),
        (_, Some(copy), ..) => (copy.size, vec![copy.to, copy.from]),
        (.., "cudaMemset" | "cudaMemsetAsync" | "memset", &[pointer, _, size, ..]) => (size, vec![pointer]),
        (.., "memcpy", &[to, from, size]) => (size, vec![to, from]),
        (.., "malloc", &[size]) => {
            let holder = call.ancestors().find_map(|node| {
                node.assigned().and_then(Node::base).or_else(|| {
                    Variable::declared_by(node).into_iter().find(|variable| variable.declarator.holds(call))
                })
            });
            return Some((size, Vec::from_iter(holder)));
        }
        _ => return None,
    };
    Some((size, pointers.into_iter().filter_map(Node::base).collect()))
}

/// The bytes of the built-in types whose size is the same everywhere.
fn width(kind: &str) -> Option<u64> {
    match kind.trim_start_matches("unsigned ") {
        "char" | "bool" | "uint8_t" | "int8_t" | "void" => Some(1),
        "short" | "uint16_t" | "int16_t" => Some(2),
        "int" | "unsigned" | "float" | "uint32_t" | "int32_t" => Some(4),
        "double" | "long long" | "size_t" | "uint64_t" | "int64_t" => Some(8),
        _ => None,
    }
}

fn corrected(call: Node) -> Option<Edit> {
    let (size, variables) = sized(call)?;
    let kind = variables.iter().find(|each| each.is_pointer() || each.is_array())?.base_type()?;
    // Between arrays of different types, no size makes a copy right.
    if variables.iter().filter_map(|each| width(each.base_type()?)).any(|other| Some(other) != width(kind)) {
        return None;
    }
    let parts = size.expanded();
    let Some(&measure) = parts.iter().find(|node| node.is("sizeof_expression")) else {
        let is_scaled = parts.iter().any(|node| {
            node.operator() == "*"
                && node.children().iter().any(|factor| factor.is("number_literal") && factor.value() == width(kind))
        });
        // A variable that serves only as a size is corrected where it is defined.
        let is_size =
            |name: Node| name.parent().and_then(Node::parent).and_then(sized).is_some_and(|(size, _)| size == name);
        let is_only_size =
            size.variable().is_some_and(|variable| !variable.is_global() && variable.uses().all(is_size));
        let place = size.variable().and_then(Variable::initializer).filter(|_| is_only_size).unwrap_or(size);
        return (width(kind) != Some(1) && !is_scaled)
            .then(|| place.replace(format!("{} * sizeof({kind})", operand(place.text()))));
    };
    if measure.measured().is_some_and(|variable| {
        variable.is_pointer() && !variable.is_array() || variable.is_parameter() && variable.is_array()
    }) {
        if measure != size.definition() {
            return Some(measure.replace(format!("sizeof({kind})")));
        }
        let allocated = Allocation::all(call.code).find(|each| {
            each.call != call && each.pointer.base().is_some_and(|pointer| variables.contains(&pointer))
        })?;
        return Some(measure.replace(allocated.size.text()));
    }
    let named = measure.children().pop()?.bare().text();
    (width(named)? != width(kind)? && width(kind) != Some(1)).then(|| measure.replace(format!("sizeof({kind})")))
}

/// Corrects each size of the finding's memory that counts elements, or measures a pointer or another type.
pub fn in_bytes(case: &Case) -> Option<Candidate> {
    let mut memory: Vec<_> = case.nodes().filter_map(sized).flat_map(|(_, variables)| variables).collect();
    memory.extend(case.allocation().and_then(|allocation| allocation.pointer.base()));
    let is_involved =
        |call: &Node| sized(*call).is_some_and(|(_, variables)| variables.iter().any(|each| memory.contains(each)));
    Some(Candidate::new(
        "give the size in bytes",
        case.code.all("call_expression").filter(is_involved).filter_map(corrected),
    ))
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
    let kind = device.base_type()?;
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

/// The type of the kernel's `extern __shared__` array, as the host writes it.
fn shared_type(case: &Case) -> Option<String> {
    let (launch, kernel) = (case.launch()?, case.kernel()?);
    let array = kernel
        .0
        .field("body")?
        .children()
        .pop()?
        .visible()
        .find(|each| each.is_marked("extern") && each.is_marked("__shared__"))?;
    let kind = array.base_type()?;
    let template = kernel.0.parent()?.field("parameters").map(Node::children).unwrap_or_default();
    let Some(position) = template.iter().position(|parameter| parameter.mentions(kind)) else {
        return Some(kind.into());
    };
    let given = launch.call.field("function")?.arguments().get(position).map(|given| given.text().into());
    given.or_else(|| {
        let (_, argument) =
            launch.bindings().into_iter().find(|(each, _)| each.is_pointer() && each.base_type() == Some(kind))?;
        Some(format!("*{}", argument.text()))
    })
}

/// Gives the launch an element of shared memory for each thread, or turns its count into bytes.
pub fn shared_bytes(case: &Case) -> Option<Candidate> {
    let (launch, kind) = (case.launch()?, shared_type(case)?);
    let sides = launch.block.sides().into_iter().zip(AXES).map(|(side, axis)| match launch.block.variable() {
        Some(block) if launch.block.is_dim3() => format!("{}.{axis}", block.text()),
        _ => operand(side.text()),
    });
    let bytes = format!("{} * sizeof({kind})", sides.collect::<Vec<_>>().join(" * "));
    let edit = match launch.shared {
        None => launch.block.suffix(format!(", {bytes}")),
        Some(shared) if shared.value() == Some(0) => shared.replace(bytes),
        Some(shared) if shared.expanded().iter().any(|node| node.is("sizeof_expression")) => return None,
        Some(shared) => shared.replace(format!("{} * sizeof({kind})", operand(shared.text()))),
    };
    Some(Candidate::new("give the launch its bytes of shared memory", [edit]))
}

/// For a kernel that keeps two arrays there, or two elements for each thread.
pub fn twice_the_shared_bytes(case: &Case) -> Option<Candidate> {
    let edit = match shared_bytes(case).and_then(|mut once| once.edits.pop()) {
        Some(once) => Edit { text: once.text.replacen("sizeof", "2 * sizeof", 1), ..once },
        None => case.launch()?.shared.map(|shared| shared.replace(format!("2 * {}", operand(shared.text()))))?,
    };
    Some(Candidate::new("give the launch twice the shared memory", [edit]).guess_if(true))
}
