//! The syntax trees of a program's files, and ways to walk them.

use std::iter;
use std::ops::Range;

use super::plain::respell;
use crate::evidence::Location;

struct File<'a> {
    name: &'a str,
    text: &'a str,
    tree: Option<tree_sitter::Tree>,
}

/// All the files of a program.
pub struct Code<'a>(Vec<File<'a>>);

/// A piece of syntax. Kinds and fields have the names that tree-sitter's C++ grammar gives them.
#[derive(Clone, Copy)]
pub struct Node<'a> {
    pub code: &'a Code<'a>,
    pub file: usize,
    raw: tree_sitter::Node<'a>,
}

impl PartialEq for Node<'_> {
    fn eq(&self, other: &Self) -> bool {
        (self.file, self.raw) == (other.file, other.raw)
    }
}

impl<'a> Code<'a> {
    /// Takes each file's name and text.
    pub fn parse(files: impl IntoIterator<Item = (&'a str, &'a str)>) -> Self {
        let mut parser = tree_sitter::Parser::new();
        parser.set_language(&tree_sitter_cuda::LANGUAGE.into()).expect("the grammar is built with its library");
        let file = |(name, text)| {
            let mut parses = |piece: &str| parser.parse(piece, None).is_some_and(|tree| !tree.root_node().has_error());
            let plain = respell(text, &mut parses);
            File { name, text, tree: parser.parse(plain, None) }
        };
        Self(files.into_iter().map(file).collect())
    }

    pub fn roots(&'a self) -> impl Iterator<Item = Node<'a>> {
        let root =
            |(file, parsed): (usize, &'a File)| Some(Node { code: self, file, raw: parsed.tree.as_ref()?.root_node() });
        self.0.iter().enumerate().filter_map(root)
    }

    pub fn all(&'a self, kind: &'static str) -> impl Iterator<Item = Node<'a>> {
        self.roots().flat_map(move |root| root.all(kind))
    }

    /// The definitions of functions, found without looking inside them.
    pub fn functions(&'a self) -> impl Iterator<Item = Node<'a>> {
        let mut waiting: Vec<_> = self.roots().collect();
        iter::from_fn(move || {
            loop {
                match waiting.pop()? {
                    node if node.is("function_definition") => return Some(node),
                    node => waiting.extend(node.children().into_iter().rev()),
                }
            }
        })
    }

    /// What starts on a line, and the parts of a simple statement that runs over it. Outer nodes come first.
    pub fn on(&'a self, location: &Location) -> Vec<Node<'a>> {
        let Some(root) = self.roots().find(|root| *self.0[root.file].name == *location.file) else { return Vec::new() };
        let mut lengths = root.source().split_inclusive('\n').map(str::len);
        let start = lengths.by_ref().take((location.line as usize).saturating_sub(1)).sum();
        let line = start..start + lengths.next().unwrap_or(0);
        let covers = |node: &Node| node.start() < line.end && line.start < node.end();
        let belongs = |node: &Node| {
            line.contains(&node.start())
                || node.is_simple_statement()
                || node.kind().ends_with("_expression") && !node.is("lambda_expression")
        };
        root.descendants().filter(covers).filter(belongs).collect()
    }
}

impl<'a> Node<'a> {
    fn with(self, raw: tree_sitter::Node<'a>) -> Self {
        Self { raw, ..self }
    }

    pub fn kind(self) -> &'a str {
        self.raw.kind()
    }

    pub fn is(self, kind: &str) -> bool {
        self.kind() == kind
    }

    pub fn range(self) -> Range<usize> {
        self.raw.byte_range()
    }

    pub fn start(self) -> usize {
        self.raw.start_byte()
    }

    pub fn end(self) -> usize {
        self.raw.end_byte()
    }

    /// The text of the whole file.
    pub fn source(self) -> &'a str {
        self.code.0[self.file].text
    }

    pub fn text(self) -> &'a str {
        self.source().get(self.range()).unwrap_or_default()
    }

    /// Whether two pieces differ only in spacing, casts and outer parentheses.
    pub fn reads_as(self, other: Self) -> bool {
        let letters = |node: Self| node.bare().text().chars().filter(|letter| !letter.is_whitespace());
        letters(self).eq(letters(other))
    }

    pub fn field(self, name: &str) -> Option<Self> {
        self.raw.child_by_field_name(name).map(|raw| self.with(raw))
    }

    pub fn fields(self, name: &str) -> Vec<Self> {
        self.raw.children_by_field_name(name, &mut self.raw.walk()).map(|raw| self.with(raw)).collect()
    }

    /// Without punctuation and comments.
    pub fn children(self) -> Vec<Self> {
        self.raw.named_children(&mut self.raw.walk()).filter(|raw| !raw.is_extra()).map(|raw| self.with(raw)).collect()
    }

    pub fn parent(self) -> Option<Self> {
        self.raw.parent().map(|raw| self.with(raw))
    }

    /// This node, and then those around it from the inside out.
    pub fn ancestors(self) -> impl Iterator<Item = Self> {
        iter::successors(Some(self), |node| node.parent())
    }

    /// This node and all within it, in the order of the text.
    pub fn descendants(self) -> impl Iterator<Item = Self> {
        let mut waiting = vec![self];
        iter::from_fn(move || waiting.pop().inspect(|node| waiting.extend(node.children().into_iter().rev())))
    }

    pub fn all(self, kind: &'static str) -> impl Iterator<Item = Self> {
        self.descendants().filter(move |node| node.is(kind))
    }

    pub fn holds(self, other: Self) -> bool {
        self.file == other.file && self.start() <= other.start() && other.end() <= self.end()
    }

    pub fn function(self) -> Option<Self> {
        self.ancestors().find(|node| node.is("function_definition"))
    }

    pub fn is_simple_statement(self) -> bool {
        matches!(self.kind(), "expression_statement" | "declaration" | "return_statement")
    }

    pub fn is_loop(self) -> bool {
        matches!(self.kind(), "for_statement" | "for_range_loop" | "while_statement" | "do_statement")
    }

    /// The innermost statement around this node. The head of a loop belongs to the loop.
    pub fn statement(self) -> Option<Self> {
        let is_head = |node: Self| node.parent().is_some_and(|parent| parent.field("initializer") == Some(node));
        self.ancestors().find(|node| {
            node.kind().ends_with("_statement") || node.is_loop() || node.is("declaration") && !is_head(*node)
        })
    }

    /// The statement of `block` itself that holds this node.
    pub fn statement_in(self, block: Self) -> Option<Self> {
        self.ancestors().find(|node| node.parent() == Some(block))
    }

    /// The statements that hold this node, one for each block around it, from the inside out.
    pub fn enclosing_statements(self) -> impl Iterator<Item = Self> {
        self.ancestors().filter(|node| node.parent().is_some_and(|block| block.is("compound_statement")))
    }

    /// The statements before this one in its block.
    pub fn earlier(self) -> impl DoubleEndedIterator<Item = Self> {
        self.parent().into_iter().flat_map(Self::children).filter(move |each| each.end() <= self.start())
    }

    /// The statements after this one in its block.
    pub fn later(self) -> impl Iterator<Item = Self> {
        self.parent().into_iter().flat_map(Self::children).filter(move |each| each.start() >= self.end())
    }

    /// The innermost block that holds both nodes.
    pub fn block_with(self, other: Self) -> Option<Self> {
        self.ancestors().find(|node| node.is("compound_statement") && node.holds(other))
    }

    /// A block's statements, or a lone statement itself.
    pub fn statements(self) -> Vec<Self> {
        if self.is("compound_statement") { self.children() } else { vec![self] }
    }

    /// The expression inside any parentheses and casts.
    pub fn bare(self) -> Self {
        let inner = match self.kind() {
            "parenthesized_expression" | "condition_clause" => self.children().pop(),
            "cast_expression" => self.field("value"),
            _ if self.callee().is_some_and(|name| name.ends_with("_cast")) => self.arguments().pop(),
            _ => None,
        };
        inner.map_or(self, Self::bare)
    }

    pub fn operator(self) -> &'a str {
        self.field("operator").map_or("", Self::text)
    }

    /// The left side, the operator and the right side of a binary expression or an assignment.
    pub fn binary(self) -> Option<(Self, &'a str, Self)> {
        Some((self.field("left")?, self.operator(), self.field("right")?))
    }

    /// The row, the stride and the column of `row * stride + column`. `is_row` tells the two factors apart.
    pub fn row_and_column(self, is_row: impl Fn(Self) -> bool) -> Option<(Self, Self, Self)> {
        let (left, "+", right) = self.binary()? else { return None };
        let (product, column) = if left.bare().operator() == "*" { (left, right) } else { (right, left) };
        let (first, "*", second) = product.bare().binary()? else { return None };
        Some(if is_row(first) { (first, second, column) } else { (second, first, column) })
    }

    /// The `x` of `&x` or `*x`.
    pub fn under(self, operator: &str) -> Option<Self> {
        Some(self.bare()).filter(|node| node.is("pointer_expression") && node.operator() == operator)?.field("argument")
    }

    /// The address of this element, as text: `p` for `*p`, and `&a[i]` for `a[i]`.
    pub fn address(self) -> String {
        self.under("*").map_or(format!("&{}", self.bare().text()), |pointer| pointer.text().into())
    }

    /// The array and the index of `array[index]`.
    pub fn subscript(self) -> Option<(Self, Self)> {
        Some((self.field("argument")?, self.field("indices")?.children().pop()?))
    }

    /// The name that a call calls, without template arguments.
    pub fn callee(self) -> Option<&'a str> {
        let function = self.field("function").filter(|_| self.is("call_expression"))?;
        function.text().split('<').next().map(str::trim)
    }

    pub fn arguments(self) -> Vec<Self> {
        self.field("arguments").map(Self::children).unwrap_or_default()
    }

    /// The calls within this node of the functions whose names start with `prefix`.
    pub fn calls(self, prefix: &'static str) -> impl Iterator<Item = Self> {
        self.descendants().filter(move |node| node.callee().is_some_and(|name| name.starts_with(prefix)))
    }

    /// Without types to go by, the grammar takes the `N` of `vector<int> all(N)` for one.
    pub fn is_name(self) -> bool {
        matches!(self.kind(), "identifier" | "type_identifier")
    }

    pub fn names(self) -> impl Iterator<Item = Self> {
        self.descendants().filter(|node| node.is_name())
    }

    pub fn mentions(self, name: &str) -> bool {
        self.names().any(|node| node.text() == name)
    }

    /// What an assignment, `++` or `--` changes.
    pub fn assigned(self) -> Option<Self> {
        match self.kind() {
            "assignment_expression" => self.field("left"),
            "update_expression" => self.field("argument"),
            _ => None,
        }
    }
}
