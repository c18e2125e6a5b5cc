//! Where an expression gets its value, and the values that the source fixes.

use std::iter;

use super::tree::Node;
use super::variables::Variable;

/// How many steps are followed from one expression. It also ends the circle of `int n = n;`.
const DEEPEST: usize = 12;

/// Gives the value of an expression, if it has been seen in a run.
pub type Known<'a, 'k> = &'k dyn Fn(Node<'a>) -> Option<u64>;

impl<'a> Variable<'a> {
    /// The expressions that change it or one `member` of it, or that take the address.
    fn changes(self, member: Option<&str>) -> Vec<Node<'a>> {
        let change = |name: Node<'a>| {
            let place = match member {
                Some(_) => name.parent().filter(|access| access.field("field").map(Node::text) == member)?,
                None => name,
            };
            place.parent().filter(|user| user.assigned().or(user.under("&")) == Some(place))
        };
        if self.is_constant() { Vec::new() } else { self.uses().filter_map(change).collect() }
    }

    /// What it, or one `member` of it, was last given before `place`, if that is certain.
    fn held(self, member: Option<&str>, place: Node<'a>) -> Option<Node<'a>> {
        let (earlier, later): (Vec<_>, Vec<_>) = (self.changes(member).into_iter())
            .partition(|change| change.end() <= place.start() && change.function() == place.function());
        let comes_round = |change: &Node| change.ancestors().any(|node| node.is_loop() && node.holds(place));
        if later.iter().any(|change| self.is_global() || comes_round(change)) {
            return None;
        }
        let Some(last) = earlier.last() else { return self.initializer().filter(|_| member.is_none()) };
        let statement = last.parent().filter(|statement| statement.is("expression_statement"))?;
        let block = statement.parent().filter(|block| block.is("compound_statement"))?;
        last.field("right").filter(|_| last.operator() == "=" && block.holds(place))
    }
}

impl<'a> Node<'a> {
    /// What the variable or member that this expression names holds here.
    fn held(self) -> Option<Self> {
        let node = self.bare();
        match node.field("field") {
            Some(member) => node.field("argument")?.variable()?.held(Some(member.text()), node),
            None => node.variable()?.held(None, node),
        }
    }

    /// What the only call of this function passes for the parameter that this expression names.
    fn passed(self) -> Option<Self> {
        let parameter = self.variable().filter(|each| each.is_parameter() && each.changes(None).is_empty())?;
        let [argument] = parameter.arguments()[..] else { return None };
        Some(argument)
    }

    /// What the reference that this expression starts from is bound to: the `all[i]` of `auto &one = all[i]`.
    pub fn referent(self) -> Option<Self> {
        let reference = self.base().filter(|variable| variable.is_reference())?;
        reference.initializer().or_else(|| reference.arguments().pop())
    }

    /// The expression itself, or what the variable that it names was given.
    pub fn definition(self) -> Self {
        iter::successors(Some(self), |node| node.held()).take(DEEPEST).last().unwrap_or(self).bare()
    }

    /// The expression, and each earlier one that its value passed through, also in other functions.
    pub fn history(self) -> impl Iterator<Item = Self> {
        let step = |node: &Self| node.held().or_else(|| node.passed()).or_else(|| node.bare().called()?.returned());
        iter::successors(Some(self), step).take(DEEPEST).map(Self::bare)
    }

    /// Where its value is worked out. That text may mean nothing here, but it can be edited where it stands.
    pub fn origin(self) -> Self {
        self.history().last().unwrap_or(self)
    }

    /// The nodes of this expression, of what its variables were given and its functions return, and so on.
    pub fn expanded(self) -> Vec<Self> {
        let (mut nodes, mut followed, mut next): (Vec<_>, _, _) = (self.descendants().collect(), vec![self], 0);
        while let Some(&node) = nodes.get(next) {
            let value = match node.is_name() {
                true => node.variable().and_then(|variable| variable.initializer().or_else(|| node.held())),
                false => node.called().and_then(Self::returned),
            };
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
        let Some(last) = self.history().filter(|node| node.is_dim3()).last() else { return vec![self] };
        let value = last.definition();
        let mut sides = match value.kind() {
            "argument_list" | "parameter_list" | "initializer_list" => value.children(),
            _ if value.callee() == Some("dim3") => value.arguments(),
            _ => vec![value],
        };
        let named = self.history().filter(|node| node.is_dim3()).find_map(|node| {
            let variable = node.variable().filter(|variable| !variable.is_parameter())?;
            Some(["x", "y", "z"].map(|member| variable.held(Some(member), node)))
        });
        for (axis, side) in named.into_iter().flatten().enumerate() {
            if let Some(side) = side.filter(|_| axis <= sides.len()) {
                sides.splice(axis..sides.len().min(axis + 1), [side]);
            }
        }
        sides
    }

    pub fn is_dim3(self) -> bool {
        self.callee() == Some("dim3") || self.variable().and_then(Variable::base_type) == Some("dim3")
    }

    /// The integer that this expression always comes to.
    pub fn value(self) -> Option<u64> {
        self.value_given(&|_| None)
    }

    pub fn value_given(self, known: Known<'a, '_>) -> Option<u64> {
        self.bare().value_within(known, DEEPEST)
    }

    fn value_within(self, known: Known<'a, '_>, depth: usize) -> Option<u64> {
        let depth = depth.checked_sub(1)?;
        let value = |node: Self| node.bare().value_within(known, depth);
        if let Some(seen) = known(self) {
            return Some(seen);
        }
        if let Some(earlier) = self.held().or_else(|| self.passed()) {
            return value(earlier);
        }
        if let Some(result) = self.called().and_then(Self::returned) {
            let given = |name: Self| value(self.argument_for(name.variable()?)?);
            return result.bare().value_within(&given, depth);
        }
        if let Some(member) = self.field("field") {
            let axis = ["x", "y", "z"].iter().position(|axis| *axis == member.text())?;
            return value(*self.field("argument").filter(|owner| owner.is_dim3())?.sides().get(axis)?);
        }
        let Some((left, operator, right)) = self.binary() else {
            return self.text().trim_end_matches(['u', 'U', 'l', 'L']).parse().ok();
        };
        let (left, right) = (value(left)?, value(right)?);
        match operator {
            "+" => left.checked_add(right),
            "-" => left.checked_sub(right),
            "*" => left.checked_mul(right),
            "/" => left.checked_div(right),
            "<<" => left.checked_shl(right.try_into().ok()?),
            _ => None,
        }
    }
}
