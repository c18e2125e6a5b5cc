//! What names stand for, and the values of expressions that the source fixes.

use std::iter;

use super::tree::Node;

/// How many names are followed from one expression. It also ends the circle of `int n = n;`.
const DEEPEST: usize = 8;

/// A variable, a parameter or a `#define`.
#[derive(Clone, Copy, PartialEq)]
pub struct Variable<'a> {
    pub name: Node<'a>,
    /// The name with its `*`, `[]` and value.
    pub declarator: Node<'a>,
    pub declaration: Node<'a>,
}

/// `text` in parentheses, if it needs them to be multiplied or divided.
pub fn operand(text: &str) -> String {
    let mut depth = 0;
    let is_loose = text.replace("->", ".").chars().any(|letter| {
        depth += i32::from(matches!(letter, '(' | '[')) - i32::from(matches!(letter, ')' | ']'));
        depth == 0 && "+-/%<>?&|^".contains(letter)
    });
    if is_loose { format!("({text})") } else { text.into() }
}

impl<'a> Variable<'a> {
    /// Those that one declaration declares.
    pub fn declared_by(declaration: Node<'a>) -> Vec<Self> {
        let declarators = match declaration.kind() {
            "preproc_def" => declaration.fields("name"),
            "declaration" | "parameter_declaration" | "optional_parameter_declaration" => {
                declaration.fields("declarator")
            }
            _ => Vec::new(),
        };
        let variable =
            |declarator: Node<'a>| Some(Self { name: declarator.all("identifier").next()?, declarator, declaration });
        declarators.into_iter().filter_map(variable).collect()
    }

    /// All that are declared within `node`.
    pub fn within(node: Node<'a>) -> impl Iterator<Item = Self> {
        node.descendants().flat_map(Self::declared_by)
    }

    pub fn text(self) -> &'a str {
        self.name.text()
    }

    /// The expression after `=`, or the list in brackets.
    pub fn initializer(self) -> Option<Node<'a>> {
        match self.declaration.kind() {
            "preproc_def" => self.declaration.field("value"),
            _ => self.declarator.field("value").or(self.declarator.field("parameters")),
        }
    }

    /// The type without its `*` and `[]`.
    pub fn base_type(self) -> Option<&'a str> {
        self.declaration.field("type").map(Node::text)
    }

    fn wrappers(self, kind: &'static str) -> impl Iterator<Item = Node<'a>> {
        self.name.ancestors().take_while(move |node| *node != self.declaration).filter(move |node| node.is(kind))
    }

    pub fn is_pointer(self) -> bool {
        self.wrappers("pointer_declarator").next().is_some()
    }

    pub fn is_array(self) -> bool {
        self.wrappers("array_declarator").next().is_some()
    }

    /// The size in each pair of brackets.
    pub fn lengths(self) -> Vec<Node<'a>> {
        self.wrappers("array_declarator").filter_map(|array| array.field("size")).collect()
    }

    pub fn is_parameter(self) -> bool {
        self.declaration.kind().ends_with("parameter_declaration")
    }

    pub fn is_global(self) -> bool {
        self.declaration.is("preproc_def") || self.declaration.function().is_none()
    }

    /// Whether the declaration has a word such as `__shared__` or `const`.
    pub fn is_marked(self, word: &str) -> bool {
        self.declaration.source()[self.declaration.start()..self.name.start()]
            .split_whitespace()
            .any(|each| each == word)
    }

    /// Where its name stands after the declaration.
    pub fn uses(self) -> impl Iterator<Item = Node<'a>> {
        let scope = self.declaration.function().filter(|_| !self.is_global());
        let scopes: Vec<_> = scope.map_or_else(|| self.name.code.roots().collect(), |function| vec![function]);
        let names = scopes.into_iter().flat_map(Node::names);
        names.filter(move |name| name.text() == self.text() && *name != self.name && name.variable() == Some(self))
    }

    fn is_reassigned(self) -> bool {
        let changes = |name: Node| name.parent().is_some_and(|user| user.assigned().or(user.under("&")) == Some(name));
        !self.is_marked("const") && self.uses().any(changes)
    }
}

impl<'a> Node<'a> {
    /// The variables that can be named here, the innermost first.
    pub fn visible(self) -> impl Iterator<Item = Variable<'a>> {
        let in_scope = move |scope: Self| match scope.kind() {
            "function_definition" => scope.parameters(),
            "compound_statement" | "for_statement" => {
                let earlier = scope.children().into_iter().filter(|child| child.start() < self.start());
                earlier.rev().flat_map(Variable::declared_by).collect()
            }
            _ => Vec::new(),
        };
        let globals = self.code.roots().flat_map(Self::globals);
        self.ancestors().flat_map(in_scope).chain(globals)
    }

    fn globals(self) -> Vec<Variable<'a>> {
        let holds_more = |node: Self| {
            node.kind().starts_with("preproc_if") || node.is("namespace_definition") || node.is("declaration_list")
        };
        let of_child = |child: Self| if holds_more(child) { child.globals() } else { Variable::declared_by(child) };
        self.children().into_iter().flat_map(of_child).collect()
    }

    /// The parameters of a function's definition.
    pub fn parameters(self) -> Vec<Variable<'a>> {
        let list = self.field("declarator").and_then(|declarator| declarator.all("parameter_list").next());
        list.into_iter().flat_map(Self::children).flat_map(Variable::declared_by).collect()
    }

    /// The variable that this expression names, if it is only a name.
    pub fn variable(self) -> Option<Variable<'a>> {
        let name = self.bare().names().next().filter(|name| name.text() == self.bare().text())?;
        name.visible().find(|variable| variable.text() == name.text())
    }

    /// The expression itself, or the value that the variable it names always has.
    pub fn definition(self) -> Self {
        let follow = |node: &Self| node.variable().filter(|variable| !variable.is_reassigned())?.initializer();
        iter::successors(Some(self), follow).take(DEEPEST).last().unwrap_or(self).bare()
    }

    /// The nodes of this expression and of the initializers of the variables in it, and so on.
    pub fn expanded(self) -> Vec<Self> {
        let (mut nodes, mut followed, mut next): (Vec<_>, _, _) = (self.descendants().collect(), vec![self], 0);
        while let Some(&node) = nodes.get(next) {
            let value = Some(node).filter(|node| node.is_name()).and_then(|name| name.variable()?.initializer());
            if let Some(value) = value.filter(|value| !followed.contains(value)) {
                followed.push(value);
                nodes.extend(value.descendants());
            }
            next += 1;
        }
        nodes
    }

    /// The sides that a grid or a block is written with: those of its `dim3`, or else the expression itself.
    pub fn sides(self) -> Vec<Self> {
        let value = self.definition();
        match value.kind() {
            "argument_list" | "parameter_list" | "initializer_list" => value.children(),
            _ if value.callee() == Some("dim3") => value.arguments(),
            _ if self.is_dim3() => vec![value],
            _ => vec![self],
        }
    }

    pub fn is_dim3(self) -> bool {
        self.callee() == Some("dim3") || self.variable().and_then(Variable::base_type) == Some("dim3")
    }

    /// The integer that this expression always comes to.
    pub fn value(self) -> Option<u64> {
        self.value_within(DEEPEST)
    }

    fn value_within(self, depth: usize) -> Option<u64> {
        let (node, depth) = (self.definition(), depth.checked_sub(1)?);
        if node.is("field_expression") {
            let axis = ["x", "y", "z"].iter().position(|axis| Some(*axis) == node.field("field").map(Self::text))?;
            return node.field("argument").filter(|owner| owner.is_dim3())?.sides().get(axis)?.value_within(depth);
        }
        let Some((left, operator, right)) = node.binary() else {
            let number = node.text().split("//").next()?.trim_matches(['(', ')', ' ', '\t', '\r']);
            return number.trim_end_matches(['u', 'U', 'l', 'L']).parse().ok();
        };
        let (left, right) = (left.value_within(depth)?, right.value_within(depth)?);
        match operator {
            "+" => left.checked_add(right),
            "-" => left.checked_sub(right),
            "*" => left.checked_mul(right),
            "/" => left.checked_div(right),
            "<<" => left.checked_shl(right.try_into().ok()?),
            _ => None,
        }
    }

    /// The variable that an access or an address starts from: the `a` of `a[i].x`, `*a`, `&a[0]`, `a + 1` and `a.data()`.
    pub fn base(self) -> Option<Variable<'a>> {
        let node = self.bare();
        match ["argument", "left", "function"].into_iter().find_map(|field| node.field(field)) {
            Some(inner) => inner.base(),
            None => node.variable(),
        }
    }
}
