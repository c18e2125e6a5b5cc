//! Sizes that must be given in bytes.

use super::case::{Candidate, Case};
use crate::findings::{Cause, Severity};
use crate::fix::source::Edit;
use crate::fix::syntax::{Allocation, Node, Transfer, Variable, operand, width};

/// A size in bytes that a call takes, and the pointers to the memory that it is for.
#[derive(Clone)]
struct Size<'a> {
    call: Node<'a>,
    size: Node<'a>,
    pointers: Vec<Node<'a>>,
}

impl<'a> Size<'a> {
    fn of(call: Node<'a>) -> Option<Self> {
        let (size, pointers) = match (
            Allocation::of(call),
            Transfer::of(call),
            call.callee()?.trim_start_matches("std::"),
            &call.arguments()[..],
        ) {
            (Some(allocation), ..) => (allocation.size, vec![allocation.pointer]),
            (_, Some(copy), ..) => (copy.size, vec![copy.to, copy.from]),
            (.., "cudaMemset" | "cudaMemsetAsync" | "memset", &[pointer, _, size, ..]) => (size, vec![pointer]),
            (.., "memcpy", &[to, from, size]) => (size, vec![to, from]),
            (.., "malloc", &[size]) => (size, Vec::from_iter(call.receiver())),
            (.., "cudaMallocPitch", &[address, _, width, _]) => (width, vec![address.under("&")?]),
            (.., "cudaMemset2D", &[pointer, _, _, width, _]) => (width, vec![pointer]),
            (.., "cudaMemcpy2D" | "cudaMemcpy2DAsync", &[to, _, from, _, width, ..]) => (width, vec![to, from]),
            (.., "cudaMemcpy2DToArray", &[_, _, _, host, _, width, ..])
            | (.., "cudaMemcpy2DFromArray", &[host, _, _, _, _, width, ..]) => (width, vec![host]),
            (.., "cudaMalloc3D", &[_, extent]) => {
                let hosts =
                    call.function()?.calls("make_cudaPitchedPtr").flat_map(|own| own.arguments().first().copied());
                (*extent.definition().arguments().first()?, hosts.collect())
            }
            _ => return None,
        };
        Some(Self { call, size, pointers })
    }

    /// For the width of a copy of rows, also each pitch that is written like it.
    fn with_pitches(self) -> Vec<Self> {
        let pitches: &[usize] = match self.call.callee().and_then(|name| name.strip_prefix("cudaMemcpy2D")) {
            Some("ToArray") => &[4],
            Some("FromArray") => &[1],
            Some(_) => &[1, 3],
            None => &[],
        };
        let arguments = self.call.arguments();
        let alike = pitches.iter().map(|&position| arguments[position]).filter(|pitch| pitch.reads_as(self.size));
        alike.chain([self.size]).map(|size| Self { size, ..self.clone() }).collect()
    }

    /// The same for each call of the function around it, if that function takes its size in bytes too.
    fn in_callers(self) -> Vec<Self> {
        let is_in_bytes = |size: &Variable<'a>| {
            self.kind().is_none() || size.arguments().into_iter().any(|argument| argument.measure().is_some())
        };
        let Some(parameter) = self.size.variable().filter(|size| size.is_parameter()).filter(is_in_bytes) else {
            return vec![self];
        };
        let in_caller = |call: Node<'a>| {
            let pointers = self.pointers.iter().map(|own| call.memory_in_caller(*own).unwrap_or(*own)).collect();
            Some(Self { call, size: call.argument_for(parameter)?, pointers })
        };
        self.call.function().into_iter().flat_map(Node::callers).filter_map(in_caller).collect()
    }

    fn holders(&self) -> impl Iterator<Item = Variable<'a>> {
        self.pointers.iter().filter_map(|pointer| pointer.holder())
    }

    /// The type of the elements.
    fn kind(&self) -> Option<&'a str> {
        self.holders()
            .filter(|each| each.is_pointer() || each.is_array() || each.is_vector())
            .find_map(Variable::element_type)
    }
}

fn corrected(given: &Size) -> Option<Edit> {
    let (call, size, kind) = (given.call, given.size, given.kind()?);
    // Between arrays of different types, no size makes a copy right.
    if given.holders().filter_map(|each| width(each.element_type()?)).any(|other| Some(other) != width(kind)) {
        return None;
    }
    let Some(measure) = size.measure() else {
        let is_scaled = size.expanded().iter().any(|node| {
            node.operator() == "*"
                && node.children().iter().any(|factor| factor.is("number_literal") && factor.value() == width(kind))
        });
        // A variable that serves only as a size is corrected where it is defined.
        let is_size =
            |name: Node| name.parent().and_then(Node::parent).and_then(Size::of).is_some_and(|own| own.size == name);
        let is_only_size =
            size.variable().is_some_and(|variable| !variable.is_global() && variable.uses().all(is_size));
        let place = size.variable().and_then(Variable::initializer).filter(|_| is_only_size).unwrap_or(size);
        return (width(kind) != Some(1) && !is_scaled)
            .then(|| place.replace(format!("{} * sizeof({kind})", operand(place.text()))));
    };
    // `n + 1 * sizeof(int)` counts only its last term in bytes.
    if let Some((count, "+" | "-", rest)) = size.origin().binary()
        && let Some((last, "*", _)) = rest.binary().filter(|(.., each)| *each == measure)
        && count.measure().is_none()
    {
        let sum = count.start()..last.end();
        return Some(Edit { range: sum.clone(), ..count.replace(format!("({})", &count.source()[sum])) });
    }
    let named = measure.children().pop()?.bare();
    let measured = measure.measured().or_else(|| named.member());
    if let Some(vector) = measured.filter(|variable| variable.is_vector()) {
        let count = if measure == size.origin() { format!("{}.size() * ", named.text()) } else { String::new() };
        return Some(measure.replace(format!("{count}sizeof({})", vector.element_type()?)));
    }
    let is_pointer = |variable: Variable| {
        variable.is_pointer() != variable.is_array() && (variable.is_pointer() || variable.is_parameter())
    };
    if measured.is_some_and(is_pointer) {
        if measure != size.origin() {
            return Some(measure.replace(format!("sizeof({kind})")));
        }
        let others = Allocation::all(call.code)
            .filter(|each| each.call != call && given.pointers.iter().any(|own| each.is_named_by(*own)));
        let allocated = others
            .filter(|each| each.size.measure().is_none_or(|own| own.measured().is_none_or(|own| !is_pointer(own))));
        let bytes = allocated
            .filter_map(|each| each.bytes(measure))
            .next()
            .or_else(|| named.host_bytes().map(|(_, bytes)| bytes))?;
        return Some(measure.replace(bytes));
    }
    // `sizeof(int *)` is the size of a pointer too.
    let is_other = named.text().strip_suffix('*').map_or_else(
        || match width(plain_type(kind, call)) {
            Some(own) => Some(width(plain_type(named.text(), call))? != own),
            // `3 * n * sizeof(float)` may be right for a struct of three.
            None => width(named.text()).map(|_| is_struct(kind, call) && size.count().is_some_and(Node::is_name)),
        },
        |own| Some(own.trim() == kind && given.holders().all(|each| each.stars() < 2)),
    )?;
    (is_other && width(kind) != Some(1)).then(|| named.replace(kind))
}

/// The type that a `typedef` or a `using` gives this name, or else the name itself.
fn plain_type<'a>(kind: &'a str, near: Node<'a>) -> &'a str {
    let mut aliases = near.code.all("type_definition").chain(near.code.all("alias_declaration"));
    let own =
        aliases.find(|alias| alias.field("declarator").or(alias.field("name")).is_some_and(|name| name.text() == kind));
    own.and_then(|alias| alias.field("type")).map_or(kind, Node::text)
}

fn is_struct(kind: &str, near: Node) -> bool {
    let structs = near.code.all("struct_specifier").chain(near.code.all("class_specifier"));
    let names = structs.filter_map(|own| own.field("name").or_else(|| own.parent()?.field("declarator")));
    names.map(Node::text).any(|name| name == kind) || kind.strip_suffix(['2', '3', '4']).and_then(width).is_some()
}

/// Gives the host's side of a copy of rows its own pitch, where it has the device's.
pub fn host_pitch(case: &Case) -> Option<Candidate> {
    let corrected = |call: Node| {
        let &[_, to, _, from, width, _, kind, ..] = &call.arguments()[..] else { return None };
        let host = match kind.text() {
            "cudaMemcpyHostToDevice" => from,
            "cudaMemcpyDeviceToHost" => to,
            _ => return None,
        };
        (to.reads_as(from) && !host.reads_as(width)).then(|| host.replace(width.text()))
    };
    let copies = case.first().filter(|node| matches!(node.callee(), Some("cudaMemcpy2D" | "cudaMemcpy2DAsync")));
    Some(Candidate::new("give the host's rows their own pitch", copies.filter_map(corrected)))
}

/// Corrects each size of the finding's memory that counts elements, or measures a pointer or another type.
pub fn in_bytes<'a>(case: &Case<'a>) -> Option<Candidate> {
    let all: Vec<_> = case
        .code
        .all("call_expression")
        .filter_map(Size::of)
        .flat_map(Size::with_pitches)
        .flat_map(Size::in_callers)
        .collect();
    let is_shown = |given: &&Size<'a>| case.nodes().any(|node| node == given.call);
    let mut memory: Vec<_> = all.iter().filter(is_shown).flat_map(Size::holders).collect();
    memory.extend(case.allocation().and_then(|allocation| allocation.pointer.holder()));
    // A plain number is as likely to count bytes, unless the check saw that it does not.
    let miscounted: Vec<_> = match &case.finding.cause {
        Some(Cause::SizeInElements { line: Some(line), .. }) => case.code.on(line),
        _ => case.first().collect(),
    };
    let miscounted = miscounted.into_iter().filter_map(Size::of).flat_map(Size::in_callers);
    let numbers: Vec<_> = miscounted.map(|given| given.size.text()).collect();
    let is_involved = |given: &&Size<'a>| {
        given.holders().any(|each| memory.contains(&each))
            && (!given.size.is("number_literal") || numbers.contains(&given.size.text()))
    };
    let edits = all.iter().filter(is_involved).filter_map(corrected);
    // A program may mean to use only part of a buffer.
    let is_guess = case.finding.severity == Severity::Note && case.finding.cause.is_none();
    Some(Candidate::new("give the size in bytes", edits).guess_if(is_guess))
}

/// Gives a copy or a memset the size of its allocation.
pub fn of_allocation<'a>(case: &Case<'a>) -> Option<Candidate> {
    let (allocation, bytes) = (case.allocation()?, case.buffer()?.bytes);
    let differs = |given: &Size<'a>| {
        let value = given.size.count().and_then(|count| case.value(count)?.checked_mul(width(given.kind()?)?));
        given.call != allocation.inner
            && given.pointers.iter().any(|pointer| allocation.is_named_by(*pointer))
            && !given.size.definition().reads_as(allocation.size.definition())
            && value != Some(bytes)
    };
    let given = case.nodes().filter_map(Size::of).find(differs)?;
    let edit = given.size.replace(allocation.bytes(given.size)?);
    Some(Candidate::new(format!("use the whole size of `{}`", allocation.pointer.text()), [edit]).guess_if(true))
}

/// Raises the limit of each thread's stack, for a kernel that recurses.
pub fn larger_stack(case: &Case) -> Option<Candidate> {
    let place = case.launch()?.call.statement()?;
    let edits = place.insert_before(&place.checked("cudaDeviceSetLimit(cudaLimitStackSize, 32 * 1024)"));
    Some(Candidate::new("give each thread a larger stack", edits).guess_if(true))
}
