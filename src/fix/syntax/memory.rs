//! The calls that allocate, fill and copy device memory.

use super::tree::{Code, Node};
use super::variables::Variable;

/// `cudaMalloc(&pointer, size)`, or one of its relatives.
#[derive(Clone, Copy)]
pub struct Allocation<'a> {
    pub call: Node<'a>,
    pub pointer: Node<'a>,
    pub size: Node<'a>,
}

/// `cudaMemcpy(to, from, size, kind)`, or one of its relatives.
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
        known.contains(&call.callee()?).then_some(Self { call, pointer: address.under("&")?, size })
    }

    pub fn all(code: &'a Code) -> impl Iterator<Item = Self> {
        code.all("call_expression").filter_map(Self::of)
    }

    /// The allocation that `pointer` names.
    pub fn behind(pointer: Node<'a>) -> Option<Self> {
        Self::all(pointer.code).find(|allocation| allocation.is_named_by(pointer))
    }

    pub fn is_named_by(self, pointer: Node<'a>) -> bool {
        self.pointer.reads_as(pointer) && self.pointer.base() == pointer.base()
    }

    pub fn is_on_device(self) -> bool {
        matches!(self.call.callee(), Some("cudaMalloc" | "cudaMallocAsync"))
    }

    /// The copies to and from it.
    pub fn transfers(self) -> impl Iterator<Item = Transfer<'a>> {
        Transfer::all(self.call.code).filter(move |copy| self.is_named_by(copy.to) || self.is_named_by(copy.from))
    }

    /// The number of elements: the `n` of `n * sizeof(int)`, or of `sizeof array` for an `array[n]`.
    pub fn length(self) -> Option<Node<'a>> {
        let size = self.size.definition();
        match size.binary() {
            Some((count, "*", each) | (each, "*", count)) if each.is("sizeof_expression") => Some(count),
            _ => match size.measured()?.lengths()[..] {
                [length] => Some(length),
                _ => None,
            },
        }
    }
}

impl<'a> Transfer<'a> {
    pub fn of(call: Node<'a>) -> Option<Self> {
        let name = call.callee()?.strip_prefix("cudaMemcpy")?.trim_end_matches("Async");
        let &[to, from, size, ref rest @ ..] = &call.arguments()[..] else { return None };
        let kind = rest.first().copied().filter(|_| name.is_empty());
        ["", "ToSymbol", "FromSymbol"].contains(&name).then_some(Self { call, to, from, size, kind })
    }

    pub fn all(code: &'a Code) -> impl Iterator<Item = Self> {
        code.all("call_expression").filter_map(Self::of)
    }
}

impl<'a> Node<'a> {
    /// The variable whose size a `sizeof` takes.
    pub fn measured(self) -> Option<Variable<'a>> {
        self.children().pop().filter(|_| self.is("sizeof_expression"))?.variable()
    }
}
