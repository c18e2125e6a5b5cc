//! The calls that allocate, fill and copy device memory.

use std::iter;

use super::tree::{Code, Node};
use super::variables::{Variable, operand};

/// `cudaMalloc(&pointer, size)`, one of its relatives, or a call of a function that wraps one.
#[derive(Clone, Copy)]
pub struct Allocation<'a> {
    pub call: Node<'a>,
    pub pointer: Node<'a>,
    /// The runtime's call and its size, which may lie in a wrapper.
    pub inner: Node<'a>,
    pub size: Node<'a>,
}

/// `cudaMemcpy(to, from, size, kind)`, one of its relatives, or a call of a function that wraps one.
/// The size and the kind may lie in the wrapper.
#[derive(Clone, Copy)]
pub struct Transfer<'a> {
    pub call: Node<'a>,
    pub to: Node<'a>,
    pub from: Node<'a>,
    pub size: Node<'a>,
    pub kind: Option<Node<'a>>,
}

impl<'a> Allocation<'a> {
    pub fn of(call: Node<'a>) -> Option<Self> {
        let known = ["cudaMalloc", "cudaMallocAsync", "cudaMallocManaged", "cudaMallocHost", "cudaHostAlloc"];
        let &[address, size, ..] = &call.arguments()[..] else { return None };
        let pointer = known.contains(&call.callee()?).then(|| address.under("&").unwrap_or(address.bare()))?;
        Some(Self { call, pointer, inner: call, size })
    }

    pub fn all(code: &'a Code) -> impl Iterator<Item = Self> {
        let in_callers = |own: Self| {
            let wrapped = move |call: Node<'a>| {
                let pointer = call.memory_in_caller(own.pointer)?;
                Some(Self { call, pointer: pointer.under("&").unwrap_or(pointer), ..own })
            };
            wrappers(own.call, &[own.pointer]).into_iter().filter_map(wrapped).chain([own])
        };
        code.all("call_expression").filter_map(Self::of).flat_map(in_callers)
    }

    /// The allocation that `pointer` names.
    pub fn behind(pointer: Node<'a>) -> Option<Self> {
        Self::all(pointer.code).find(|allocation| allocation.is_named_by(pointer))
    }

    pub fn is_named_by(self, pointer: Node<'a>) -> bool {
        // A function that allocates a member does so for any object.
        let member = self.pointer.member().filter(|_| self.pointer.base().is_none_or(Variable::is_parameter));
        pointer.history().any(|each| {
            self.pointer.reads_as(each) && self.pointer.base() == each.base()
                || member.is_some() && member == each.member()
        })
    }

    pub fn is_on_device(self) -> bool {
        matches!(self.inner.callee(), Some("cudaMalloc" | "cudaMallocAsync"))
    }

    /// Its size in bytes, as it can be written at `place`.
    pub fn bytes(self, place: Node<'a>) -> Option<String> {
        let size = self.in_caller(self.size).filter(|size| size.is_usable_at(place)).map(|size| size.text().into());
        size.or_else(|| {
            let count = self.length().filter(|count| count.is_usable_at(place))?;
            Some(format!("{} * {}", operand(count.text()), self.pointer.element_size()))
        })
    }

    /// The statement beside this allocation that leads to `call`, also through a function that is called there.
    pub fn first_statement_to_run(self, call: Node<'a>) -> Option<Node<'a>> {
        let only_caller = |call: &Node<'a>| Some(call.function()?.callers()).filter(|all| all.len() == 1)?.pop();
        let mut calls = iter::successors(Some(call), only_caller).take(4);
        calls.find_map(|call| call.statement_in(call.block_with(self.call)?))
    }

    /// A part of the size as the caller has it.
    fn in_caller(self, part: Node<'a>) -> Option<Node<'a>> {
        if self.call == self.inner { Some(part) } else { self.call.argument_for(part.definition().variable()?) }
    }

    /// The copies to and from it.
    pub fn transfers(self) -> impl Iterator<Item = Transfer<'a>> {
        Transfer::all(self.call.code).filter(move |copy| self.is_named_by(copy.to) || self.is_named_by(copy.from))
    }

    /// The number of elements: the `n` of `n * sizeof(int)`, or of `sizeof array` for an `array[n]`.
    pub fn length(self) -> Option<Node<'a>> {
        match self.in_caller(self.size) {
            Some(size) => size.count(),
            None => self.in_caller(self.size.count()?),
        }
    }
}

/// The calls of the function around `call`, if one of `pointers` is its callers' too.
fn wrappers<'a>(call: Node<'a>, pointers: &[Node<'a>]) -> Vec<Node<'a>> {
    let function = call.function().filter(|_| pointers.iter().any(|pointer| pointer.is_shared_with_caller()));
    function.map(Node::callers).unwrap_or_default()
}

impl<'a> Transfer<'a> {
    pub fn of(call: Node<'a>) -> Option<Self> {
        let name = call.callee()?.strip_prefix("cudaMemcpy")?.trim_end_matches("Async");
        let &[to, from, size, ref rest @ ..] = &call.arguments()[..] else { return None };
        let kind = rest.first().copied().filter(|_| name.is_empty());
        ["", "ToSymbol", "FromSymbol"].contains(&name).then_some(Self { call, to, from, size, kind })
    }

    pub fn all(code: &'a Code) -> impl Iterator<Item = Self> {
        let in_callers = |own: Self| {
            let wrapped = move |call: Node<'a>| {
                let [to, from] = [own.to, own.from].map(|end| call.memory_in_caller(end).unwrap_or(end));
                Self { call, to, from, ..own }
            };
            let outer: Vec<_> = wrappers(own.call, &[own.to, own.from]).into_iter().map(wrapped).collect();
            if outer.is_empty() { vec![own] } else { outer }
        };
        code.all("call_expression").filter_map(Self::of).flat_map(in_callers)
    }
}

impl<'a> Node<'a> {
    /// The number of elements in this size: the `n` of `n * sizeof(int)`, of `n * 4`, or of `sizeof a` for an `a[n]`.
    pub fn count(self) -> Option<Self> {
        let size = self.definition();
        match size.binary() {
            Some((count, "*", each) | (each, "*", count)) if each.is("sizeof_expression") => Some(count),
            Some((count, "*", each)) if ["4", "8"].contains(&each.text()) => Some(count),
            _ => match size.measured()?.lengths()[..] {
                [length] => Some(length),
                _ => None,
            },
        }
    }

    /// The type of the elements of the host's memory that this pointer leads to, and the size of all of it.
    pub fn host_bytes(self) -> Option<(&'a str, String)> {
        let variable = self.holder().filter(|_| self.bare().binary().is_none())?;
        let named = self.descendants().find(|node| node.variable().or_else(|| node.member()) == Some(variable))?;
        let (name, kind) = (named.bare().text(), variable.element_type()?);
        let bytes = match self.under("&").unwrap_or(self).origin() {
            _ if variable.is_vector() => format!("{name}.size() * sizeof({kind})"),
            _ if !variable.is_pointer() && !variable.is_parameter() && variable.lengths().len() < 2 => {
                format!("sizeof({name})")
            }
            made if !made.is_usable_at(self) => return None,
            made => made.bytes_made(kind)?,
        };
        Some((kind, bytes))
    }

    /// The bytes that this `new[]`, `malloc` or `calloc` gives for elements of type `kind`.
    pub fn bytes_made(self, kind: &str) -> Option<String> {
        if self.is("new_expression") {
            return Some(format!("{} * sizeof({kind})", operand(self.field("declarator")?.field("length")?.text())));
        }
        match (self.callee()?, &self.arguments()[..]) {
            ("malloc", [bytes]) => Some(bytes.text().into()),
            ("calloc", [count, each]) => Some(format!("{} * {}", operand(count.text()), operand(each.text()))),
            _ => None,
        }
    }

    /// The `sizeof` that this size is made with.
    pub fn measure(self) -> Option<Self> {
        self.history().flat_map(Self::expanded).find(|node| node.is("sizeof_expression"))
    }

    /// A `sizeof` for one of the elements that this pointer leads to.
    pub fn element_size(self) -> String {
        match self.holder().and_then(Variable::element_type) {
            Some(kind) => format!("sizeof({kind})"),
            None => format!("sizeof(*{})", operand(self.bare().text())),
        }
    }

    /// The variable whose size a `sizeof` takes.
    pub fn measured(self) -> Option<Variable<'a>> {
        self.children().pop().filter(|_| self.is("sizeof_expression"))?.variable()
    }
}
