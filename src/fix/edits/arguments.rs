//! Calls and launches that are given the wrong thing.

use super::case::{Candidate, Case};
use super::copies::are_counterparts;
use crate::findings::Cause;
use crate::fix::syntax::{Allocation, Node, Transfer};

/// Passes a symbol itself, in place of its address or its name.
pub fn symbol(case: &Case) -> Option<Candidate> {
    let call = case.first().find(|node| node.callee().is_some_and(|name| name.contains("Symbol")))?;
    let given = *call.arguments().get(usize::from(!call.callee()?.contains("ToSymbol")))?;
    let name = match given.under("&") {
        Some(symbol) => {
            symbol.subscript().filter(|(_, index)| index.value() == Some(0)).map_or(symbol, |(array, _)| array).text()
        }
        None => given.bare().text().trim_matches('"'),
    };
    Some(Candidate::new(format!("pass `{name}` itself"), [given.replace(name)]))
}

/// Passes the device's copy of each host array.
pub fn device_pointer(case: &Case) -> Option<Candidate> {
    let launch = case.launch()?;
    let replaced = |argument: Node| {
        let host = argument.base().filter(|_| Allocation::behind(argument).is_none())?;
        let copied = Transfer::all(case.code).filter_map(|copy| match (copy.to, copy.from) {
            (device, other) | (other, device) if other.base() == Some(host) => Allocation::behind(device),
            _ => None,
        });
        let named = Allocation::all(case.code).filter(|each| are_counterparts(each.pointer.text(), host.text()));
        Some(argument.replace(copied.chain(named).next()?.pointer.text()))
    };
    let pointers =
        launch.bindings().into_iter().filter(|(parameter, _)| parameter.is_pointer() || parameter.is_array());
    Some(Candidate::new("pass the pointer to device memory", pointers.filter_map(|(_, argument)| replaced(argument))))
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
