//! Calls and launches that are given the wrong thing.

use super::case::{Candidate, Case};
use super::copies::are_counterparts;
use crate::findings::Cause;
use crate::fix::source::Edit;
use crate::fix::syntax::{Allocation, Launch, Node, Transfer, Variable};

/// Passes the device's copy of each host array.
pub fn device_pointer(case: &Case) -> Option<Candidate> {
    let replaced = |argument: Node| {
        if let Some(edit) = argument.names().find_map(device_vector) {
            return Some(edit);
        }
        let host = argument.base().filter(|_| Allocation::behind(argument).is_none())?;
        let copied = Transfer::all(case.code).filter_map(|copy| match (copy.to, copy.from) {
            (device, other) | (other, device) if other.base() == Some(host) => Allocation::behind(device),
            _ => None,
        });
        let named = Allocation::all(case.code).filter(|each| are_counterparts(each.pointer.text(), host.text()));
        Some(argument.replace(copied.chain(named).next()?.pointer.text()))
    };
    let pointers: Vec<_> = match case.launch() {
        Some(launch) => {
            let bindings = launch.call.bindings().into_iter();
            bindings.filter(|(own, _)| own.is_pointer() || own.is_array()).map(|(_, argument)| argument).collect()
        }
        // A call of one of NVIDIA's libraries.
        None => case
            .first()
            .filter(|call| call.callee().is_some_and(|name| name.starts_with("cu")))
            .flat_map(Node::arguments)
            .collect(),
    };
    Some(Candidate::new("pass the pointer to device memory", pointers.into_iter().filter_map(replaced)))
}

/// Puts in place of a host's vector the `device_vector` that was made from it.
fn device_vector(name: Node) -> Option<Edit> {
    let is_copy = |own: &Variable| {
        own.base_type().is_some_and(|kind| kind.contains("device_vector"))
            && own.initializer().is_some_and(|value| value.mentions(name.text()))
    };
    name.variable().filter(|own| own.is_vector() && own.base_type().is_some_and(|kind| !kind.contains("device")))?;
    Some(name.replace(name.visible().find(is_copy)?.text()))
}

/// Exchanges an input that the kernel only wrote with an output that it only read.
pub fn exchange(case: &Case) -> Option<Candidate> {
    let arguments = case.launch()?.call.arguments();
    let (first, second) = match case.finding.cause {
        Some(Cause::ArgumentsExchanged { first, second, .. }) => (*arguments.get(first)?, *arguments.get(second)?),
        _ => {
            let mut used = arguments.iter().filter_map(|argument| Some((*argument, case.account_of(*argument)?)));
            let (input, _) = used.clone().find(|(_, buffer)| {
                buffer.uploaded > 0 && buffer.read == 0 && buffer.written > 0 && buffer.copied_back == 0
            })?;
            (input, used.find(|(_, buffer)| buffer.uploaded == 0 && buffer.written == 0 && buffer.copied_back > 0)?.0)
        }
    };
    Some(Candidate::new(format!("exchange `{}` and `{}`", first.text(), second.text()), first.exchange(second)))
}

/// Exchanges two counts that are each named like the other's parameter, as `height, width` are for `w, h`.
pub fn crossed_counts<'a>(case: &Case<'a>) -> Option<Candidate> {
    // A kernel that is launched from several places may be meant to work on a transpose in one.
    let launch = case.launch().filter(|_| case.kernel().is_some_and(|kernel| kernel.launches().len() == 1))?;
    let is_like = |parameter: Variable, argument: Node| {
        let given = argument.field("field").unwrap_or(argument);
        let [own, given] = [parameter.text(), given.text()].map(str::to_lowercase);
        own.starts_with(&given) || given.starts_with(&own)
    };
    let bindings = launch.call.bindings().into_iter();
    let unlike: Vec<_> = bindings.filter(|&(own, given)| own.is_integer() && !is_like(own, given)).collect();
    let mut pairs = unlike.iter().flat_map(|first| unlike.iter().map(move |second| (first, second)));
    let (&(_, first), &(_, second)) = pairs.find(|(a, b)| is_like(a.0, b.1) && is_like(b.0, a.1))?;
    Some(Candidate::new(format!("exchange `{}` and `{}`", first.text(), second.text()), first.exchange(second)))
}

/// Tells Thrust that raw pointers are the device's.
pub fn thrust_policy(case: &Case) -> Option<Candidate> {
    let call = case.first().find(|node| node.callee().is_some_and(|name| name.starts_with("thrust::")))?;
    let first = *call.arguments().first().filter(|first| first.base().is_some_and(|variable| variable.is_pointer()))?;
    let includes: Vec<_> =
        case.code.all("preproc_include").filter(|include| include.text().contains("<thrust/")).collect();
    let header =
        includes.first().filter(|_| includes.iter().all(|include| !include.text().contains("execution_policy")));
    let edits = header.map(|header| header.prefix("#include <thrust/execution_policy.h>\n")).into_iter();
    Some(Candidate::new("have Thrust work on the device", edits.chain([first.prefix("thrust::device, ")])))
}

/// Passes the pitch of each pitched allocation in place of its width.
pub fn pitch(case: &Case) -> Option<Candidate> {
    let arguments = case.launch()?.call.arguments();
    let replaced = |call: Node| {
        let &[pointer, pitch, width, _] = &call.arguments()[..] else { return None };
        let (pointer, pitch) = (pointer.under("&")?, pitch.under("&")?);
        let is_passed = |wanted: Node| arguments.iter().any(|argument| argument.reads_as(wanted));
        // A kernel takes its sizes before its steps, so of two that are the width, the later is the step.
        let step = arguments.iter().rfind(|argument| argument.reads_as(width))?;
        (is_passed(pointer) && !is_passed(pitch)).then(|| step.replace(pitch.text()))
    };
    let calls = case.code.roots().flat_map(|root| root.calls("cudaMallocPitch"));
    Some(Candidate::new("pass the pitch, not the width", calls.filter_map(replaced)))
}

/// Has a lambda capture copies of the members that it uses, and not `this`.
pub fn captured_members(case: &Case) -> Option<Candidate> {
    let lambda = case.first().flat_map(Node::ancestors).find(|node| node.is("lambda_expression"))?;
    let fields = case.code.all("field_declaration").flat_map(|field| field.fields("declarator"));
    let members = fields
        .filter(|field| field.all("parameter_list").next().is_none())
        .filter_map(|field| field.all("field_identifier").next());
    let is_used =
        |member: &Node| lambda.all("identifier").any(|name| name.text() == member.text() && name.variable().is_none());
    let copies: Vec<_> =
        members.filter(is_used).map(|member| format!("auto {0} = this->{0};", member.text())).collect();
    let edits = lambda.statement()?.surround(&Vec::from_iter(copies.iter().map(String::as_str)), &[]);
    (!copies.is_empty()).then(|| Candidate::new("let the lambda capture copies of the members", edits))
}

/// Passes a pitch in elements to a kernel that steps by it in elements.
pub fn pitch_in_elements(case: &Case) -> Option<Candidate> {
    let (arguments, mut edits) = (case.launch()?.call.arguments(), Vec::new());
    for call in case.code.roots().flat_map(|root| root.calls("cudaMallocPitch")) {
        let &[pointer, pitch, ..] = &call.arguments()[..] else { continue };
        let (each, pitch) = (pointer.under("&")?.element_size(), pitch.under("&")?);
        edits.extend(arguments.iter().filter(|own| own.reads_as(pitch)).map(|own| own.suffix(format!(" / {each}"))));
    }
    Some(Candidate::new("pass the pitch in elements", edits))
}

/// Drops the `&` before a pointer in a copy or a memset, and adds it in an allocation.
pub fn address(case: &Case) -> Option<Candidate> {
    let is_plain_pointer =
        |name: &Node| name.variable().is_some_and(|each| each.stars() == 1 && !each.is_array() && !each.is_parameter());
    let moves = case
        .first()
        .filter(|call| call.callee().is_some_and(|name| name.starts_with("cudaMem") && !name.contains("Symbol")));
    // A pointer is rightly copied by its address when that is all that the copy takes.
    let of_data = moves.filter(|call| {
        call.arguments()
            .get(2)
            .and_then(|size| size.definition().children().pop())
            .is_none_or(|own| !own.text().ends_with('*'))
    });
    let dropped = of_data.flat_map(Node::arguments).filter_map(|own| match own.under("&")? {
        name if name.variable()?.is_vector() => Some(own.replace(format!("{}.data()", name.text()))),
        name => is_plain_pointer(&name).then(|| own.replace(name.text())),
    });
    let allocations = case.code.all("call_expression").filter(|call| Allocation::of(*call).is_some());
    let added = allocations.map(|call| call.arguments()[0].bare()).filter(is_plain_pointer).map(|own| own.prefix("&"));
    Some(Candidate::new("pass a pointer itself to a copy, and its address to an allocation", dropped.chain(added)))
}

/// Has a function that allocates into its parameter take it by reference.
pub fn allocated_by_reference(case: &Case) -> Option<Candidate> {
    let is_lost = |own: &Variable| {
        let is_returned = own.declaration.function().and_then(Node::returned).and_then(Node::variable) == Some(*own);
        own.is_parameter() && own.stars() == 1 && !own.is_reference() && !is_returned
    };
    let parameters = Allocation::all(case.code).filter_map(|each| each.pointer.variable()).filter(is_lost);
    let edits = parameters.map(|own| own.name.prefix("&"));
    case.buffer().is_none().then(|| Candidate::new("pass the pointer that is allocated by reference", edits))
}

/// Gives each variable in a list of arguments for `cudaLaunchKernel` the type of its parameter.
pub fn listed_types(case: &Case) -> Option<Candidate> {
    let call = case.nodes().find(|node| node.callee().is_some_and(|name| name.starts_with("cudaLaunch")))?;
    let name = call.arguments().first()?.names().last()?.text();
    let kernel = case.code.functions().find(|function| function.function_name() == Some(name))?;
    let retyped = |(parameter, listed): (Variable, Node)| {
        let own =
            listed.under("&")?.variable().filter(|own| own.name == own.declarator || own.initializer().is_some())?;
        let (kind, is_alone) = (parameter.base_type()?, Variable::declared_by(own.declaration).len() == 1);
        (is_alone && !parameter.is_pointer() && own.base_type()? != kind)
            .then_some(own.declaration.field("type")?.replace(kind))
    };
    let list = call.arguments().get(3)?.definition().children();
    Some(Candidate::new(
        "give each argument the type of its parameter",
        kernel.parameters().into_iter().zip(list).filter_map(retyped),
    ))
}

/// In a loop over streams, gives a pointer the offset that it has elsewhere in the loop.
pub fn own_part<'a>(case: &Case<'a>) -> Option<Candidate> {
    let body = case.statements().next()?.ancestors().find(|node| node.is_loop())?;
    let of_call = |call: Node<'a>| match Transfer::of(call) {
        Some(copy) => vec![copy.to, copy.from],
        None => Launch::of(call).map(|launch| launch.call.arguments()).unwrap_or_default(),
    };
    let pointers: Vec<_> = body.all("call_expression").flat_map(of_call).collect();
    let is_moved =
        |other: &&Node| other.bare().operator() == "+" || other.under("&").and_then(Node::subscript).is_some();
    let moved = |own: &Node<'a>| {
        let variable = own.variable().filter(|variable| variable.is_pointer())?;
        let other = pointers.iter().filter(is_moved).find(|other| other.base() == Some(variable))?;
        other.is_usable_at(*own).then(|| own.replace(other.text()))
    };
    Some(Candidate::new("give each stream its own part", pointers.iter().filter_map(moved)))
}

/// Turns the `a = b;` after a step that reads `a` and writes `b` into an exchange.
pub fn swap_roles<'a>(case: &Case<'a>) -> Option<Candidate> {
    let launch = case.launch()?;
    let is_passed =
        |name: Node| name.variable().is_some() && launch.call.arguments().iter().any(|own| own.reads_as(name));
    let body = launch.call.ancestors().find(|node| node.is_loop())?;
    let mut moves = body.all("assignment_expression").filter(|own| own.assigned().is_some_and(is_passed));
    let only = moves.next().filter(|_| moves.next().is_none())?;
    let (input, _, output) = only.binary().filter(|(.., output)| is_passed(*output))?;
    let name = only.fresh_name(&["previous", "swapped"])?;
    let (keep, give) = (format!("auto {name} = {};", input.text()), format!("{} = {name};", output.text()));
    Some(Candidate::new("exchange both pointers after each step", only.statement()?.surround(&[&keep], &[&give])))
}
