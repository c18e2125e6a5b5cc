//! Launches, the kernels that they start, and the indices by which threads find their work.

use super::tree::{Code, Node};
use super::variables::{Variable, operand};

/// In the order of a `dim3`.
pub const AXES: [&str; 3] = ["x", "y", "z"];

/// The definition of a function that runs on the device.
#[derive(Clone, Copy, PartialEq)]
pub struct Kernel<'a>(pub Node<'a>);

/// A variable that holds a thread's position along one axis.
#[derive(Clone, Copy)]
pub struct Index<'a> {
    pub variable: Variable<'a>,
    pub axis: usize,
    pub by_block: bool,
    pub by_thread: bool,
}

/// `kernel<<<grid, block, shared, stream>>>(arguments)`.
#[derive(Clone, Copy)]
pub struct Launch<'a> {
    pub call: Node<'a>,
    pub grid: Node<'a>,
    pub block: Node<'a>,
    pub shared: Option<Node<'a>>,
    pub stream: Option<Node<'a>>,
}

impl<'a> Node<'a> {
    /// The axes along which this expression reads a built-in variable such as `threadIdx`, also through variables.
    pub fn axes_of(self, builtin: &str) -> Vec<usize> {
        let axis = |node: Self| {
            node.field("argument").filter(|owner| owner.text() == builtin)?;
            AXES.iter().position(|axis| Some(*axis) == node.field("field").map(Self::text))
        };
        self.expanded().into_iter().filter_map(axis).collect()
    }

    pub fn is_barrier(self) -> bool {
        self.is("expression_statement") && self.calls("__syncthreads").next().is_some()
    }
}

impl<'a> Kernel<'a> {
    pub fn name(self) -> Option<&'a str> {
        self.0.field("declarator")?.all("identifier").next().map(Node::text)
    }

    /// Whether its threads wait for one another, so that none may return early.
    pub fn synchronizes(self) -> bool {
        ["__sync", "__shfl", "__ballot"].into_iter().any(|prefix| self.0.calls(prefix).next().is_some())
    }

    pub fn has_shared_memory(self) -> bool {
        Variable::within(self.0).any(|variable| variable.is_marked("__shared__"))
    }

    pub fn indices(self) -> Vec<Index<'a>> {
        let index = |variable: Variable<'a>| {
            let value = variable.initializer()?;
            let is_plain = |node: &Node| {
                !["subscript_expression", "call_expression", "conditional_expression"].contains(&node.kind())
                    && node.binary().is_none_or(|(_, operator, _)| ["+", "*"].contains(&operator))
            };
            let (blocks, threads) = (value.axes_of("blockIdx"), value.axes_of("threadIdx"));
            let axis = *threads.first().or(blocks.first())?;
            let is_index = !variable.is_pointer()
                && value.descendants().all(|node| is_plain(&node))
                && blocks.iter().chain(&threads).all(|other| *other == axis);
            is_index.then_some(Index { variable, axis, by_block: !blocks.is_empty(), by_thread: !threads.is_empty() })
        };
        Variable::within(self.0).filter_map(index).collect()
    }

    /// The index that stands for a thread's element along an axis.
    pub fn index(self, axis: usize) -> Option<Index<'a>> {
        let along = self.indices().into_iter().filter(|index| index.axis == axis);
        along.min_by_key(|index| (!(index.by_block && index.by_thread), index.limit().is_none()))
    }

    pub fn launches(self) -> Vec<Launch<'a>> {
        Launch::all(self.0.code).filter(|launch| launch.kernel() == Some(self)).collect()
    }
}

impl<'a> Index<'a> {
    /// Each comparison that holds it below a value which the host knows too, with that value.
    pub fn guards(self) -> impl Iterator<Item = (Node<'a>, Node<'a>)> {
        self.variable.uses().filter_map(|name| {
            let comparison = name.parent()?;
            let limit = match comparison.binary()? {
                (left, "<" | ">=", right) if left == name => right,
                (left, ">" | "<=", right) if right == name => left,
                _ => return None,
            };
            let is_known = |name: Node| name.variable().is_some_and(|each| each.is_parameter() || each.is_global());
            (limit.all("identifier").all(is_known) && limit.value() != Some(0)).then_some((comparison, limit))
        })
    }

    pub fn limit(self) -> Option<Node<'a>> {
        self.guards().next().map(|(_, limit)| limit)
    }
}

impl<'a> Launch<'a> {
    pub fn of(call: Node<'a>) -> Option<Self> {
        let settings = call.children().into_iter().find(|child| child.is("kernel_call_syntax"))?.children();
        let setting = |position: usize| settings.get(position).copied();
        Some(Self { call, grid: setting(0)?, block: setting(1)?, shared: setting(2), stream: setting(3) })
    }

    pub fn all(code: &'a Code) -> impl Iterator<Item = Self> {
        code.all("call_expression").filter_map(Self::of)
    }

    pub fn kernel(self) -> Option<Kernel<'a>> {
        let name = self.call.callee()?.rsplit("::").next();
        self.call.code.all("function_definition").map(Kernel).find(|kernel| kernel.name() == name)
    }

    /// Each parameter of the kernel with its argument.
    pub fn bindings(self) -> Vec<(Variable<'a>, Node<'a>)> {
        self.kernel().into_iter().flat_map(|kernel| kernel.0.parameters()).zip(self.call.arguments()).collect()
    }

    pub fn argument_for(self, parameter: Variable<'a>) -> Option<Node<'a>> {
        self.bindings().into_iter().find(|(each, _)| *each == parameter).map(|(_, argument)| argument)
    }

    /// An expression of the kernel as the host would write it at the launch, and its value if that is known.
    pub fn on_host(self, expression: Node<'a>) -> (String, Option<u64>) {
        let argument = |name: Node<'a>| self.argument_for(name.variable()?);
        if let Some(whole) = argument(expression) {
            return (whole.text().into(), whole.value());
        }
        let (mut text, mut done) = (String::new(), expression.start());
        for (name, argument) in expression.all("identifier").filter_map(|name| Some((name, argument(name)?))) {
            text = text + &expression.source()[done..name.start()] + &operand(argument.text());
            done = name.end();
        }
        (text + &expression.source()[done..expression.end()], expression.value())
    }

    /// An expression of the host as the kernel can write it, if it is an argument or is made of global constants.
    pub fn in_kernel(self, expression: Node<'a>) -> Option<&'a str> {
        let bindings = self.bindings();
        let passed = bindings.iter().find(|(_, argument)| argument.reads_as(expression));
        let is_shared = |name: Node| {
            name.variable().is_some_and(|variable| {
                variable.is_global()
                    && (variable.declaration.is("preproc_def")
                        || variable.is_marked("const")
                        || variable.is_marked("constexpr"))
            })
        };
        passed.map(|(parameter, _)| parameter.text()).or(expression.names().all(is_shared).then(|| expression.text()))
    }

    /// The number of elements that the grid was computed from along an axis: the `n` of `(n + 255) / 256`.
    pub fn extent(self, axis: usize) -> Option<Node<'a>> {
        let side = self.grid.sides().get(axis)?.definition();
        let divided =
            side.descendants().find(|node| node.operator() == "/").and_then(|division| division.field("left"));
        let mut extent = divided.or_else(|| side.arguments().first().copied())?.bare();
        while let Some((left, "+" | "-", _)) = extent.binary() {
            extent = left.bare();
        }
        Some(extent)
    }
}
