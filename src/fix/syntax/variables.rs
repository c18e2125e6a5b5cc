//! What names stand for.

use super::tree::Node;

/// A variable, a parameter, a member or a `#define`.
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

/// The bytes of the built-in types whose size is the same everywhere.
pub fn width(kind: &str) -> Option<u64> {
    match kind.trim_start_matches("unsigned ") {
        "char" | "bool" | "uint8_t" | "int8_t" | "void" => Some(1),
        "short" | "uint16_t" | "int16_t" => Some(2),
        "int" | "unsigned" | "float" | "uint32_t" | "int32_t" => Some(4),
        "double" | "long long" | "size_t" | "uint64_t" | "int64_t" => Some(8),
        _ => None,
    }
}

impl<'a> Variable<'a> {
    /// Those that one declaration declares.
    pub fn declared_by(declaration: Node<'a>) -> Vec<Self> {
        let declarators = match declaration.kind() {
            "declaration" | "field_declaration" | "parameter_declaration" | "optional_parameter_declaration" => {
                declaration.fields("declarator")
            }
            _ => Vec::new(),
        };
        let variable = |declarator: Node<'a>| {
            let name = declarator.descendants().find(|node| node.is("identifier") || node.is("field_identifier"))?;
            Some(Self { name, declarator, declaration })
        };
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
        self.declarator.field("value").or(self.declarator.field("parameters"))
    }

    /// The type without its `*` and `[]`.
    pub fn base_type(self) -> Option<&'a str> {
        self.declaration.field("type").filter(|_| !self.is_macro()).map(Node::text)
    }

    /// The type of its elements if it is a vector, and otherwise its base type. `None` where that says nothing.
    pub fn element_type(self) -> Option<&'a str> {
        let kind = self.base_type().filter(|kind| !["auto", "void"].contains(kind))?;
        let element = kind.split_once('<').filter(|_| self.is_vector()).and_then(|(_, rest)| rest.strip_suffix('>'));
        Some(element.map_or(kind, str::trim))
    }

    /// Whether it is a single integer, such as a count.
    pub fn is_integer(self) -> bool {
        let is_whole = |kind: &str| ["int", "size_t", "unsigned", "long"].iter().any(|word| kind.contains(word));
        !self.is_pointer() && !self.is_array() && self.base_type().is_some_and(is_whole)
    }

    pub fn is_vector(self) -> bool {
        self.base_type().is_some_and(|kind| kind.contains("vector<"))
    }

    pub fn is_macro(self) -> bool {
        self.declaration.text().starts_with('#')
    }

    pub fn is_constant(self) -> bool {
        self.is_macro() || !self.is_pointer() && (self.is_marked("const") || self.is_marked("constexpr"))
    }

    pub fn is_reference(self) -> bool {
        self.wrappers("reference_declarator").next().is_some()
    }

    /// The number of `*` before its name.
    pub fn stars(self) -> usize {
        self.wrappers("pointer_declarator").count()
    }

    fn wrappers(self, kind: &'static str) -> impl Iterator<Item = Node<'a>> {
        self.name.ancestors().take_while(move |node| *node != self.declaration).filter(move |node| node.is(kind))
    }

    pub fn is_pointer(self) -> bool {
        self.stars() > 0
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
        self.is_macro() || self.declaration.function().is_none()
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

    /// Whether this expression names a variable that is declared in a function's body.
    pub fn is_local(self) -> bool {
        self.variable().is_some_and(|variable| !variable.is_parameter() && !variable.is_global())
    }

    /// The member that `s.name` names, or a bare `name` within a class.
    pub fn member(self) -> Option<Variable<'a>> {
        let node = self.bare();
        let name = node.field("field").or(Some(node).filter(|node| node.is_name() && node.variable().is_none()))?;
        let mut members = self.code.all("field_declaration").flat_map(Variable::declared_by);
        members.find(|member| member.text() == name.text())
    }

    /// Like [`Self::base`], but it stops at a member: the `items` of `bag.items[i]`.
    pub fn holder(self) -> Option<Variable<'a>> {
        let node = self.bare();
        let method = node.field("function").and_then(|function| function.field("argument"));
        let inner = || method.or(node.field("argument")).or(node.field("left"))?.holder();
        node.variable().or_else(|| node.member()).or_else(inner)
    }

    /// The first of `names` that this node's function does not use.
    pub fn fresh_name<'n>(self, names: &[&'n str]) -> Option<&'n str> {
        let function = self.function()?;
        names.iter().copied().find(|name| !function.mentions(name))
    }

    /// Whether this expression's text would mean the same at `place`.
    pub fn is_usable_at(self, place: Self) -> bool {
        self.names().all(|name| name.variable() == place.visible().find(|each| each.text() == name.text()))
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
