//! Resolves the names in a function's nested scopes, and makes them unique.

use rustc_hash::{FxHashMap, FxHashSet};

use crate::ptx::{Body, Name, Operand, Register, StateSpace, Statement, Type, Variable};

/// The module's variables and functions, as operands.
pub(super) type Globals<'t> = FxHashMap<&'t str, Operand>;

#[derive(Default)]
struct Scope<'t> {
    names: FxHashMap<&'t str, Operand>,
    /// Declarations such as `%r<8>`. A register of one is made when it is first used.
    ranges: FxHashMap<&'t str, (u32, Type)>,
    labels: FxHashMap<&'t str, Name>,
    /// The uses of labels, as a statement and a place in it. A label can follow its use, so these
    /// wait until the scope closes.
    uses: Vec<(usize, usize)>,
}

/// A body that is being built.
pub(super) struct Scopes<'t, 'g> {
    globals: &'g Globals<'t>,
    /// The innermost open scope, and those around it.
    inner: Scope<'t>,
    outer: Vec<Scope<'t>>,
    taken: FxHashSet<Name>,
    pub body: Body,
}

impl<'t, 'g> Scopes<'t, 'g> {
    pub fn new(globals: &'g Globals<'t>) -> Self {
        Self { globals, inner: Scope::default(), outer: Vec::new(), taken: FxHashSet::default(), body: Body::default() }
    }

    pub fn depth(&self) -> usize {
        self.outer.len()
    }

    pub fn open(&mut self) {
        self.outer.push(std::mem::take(&mut self.inner));
    }

    /// Closes the innermost scope. The error is a name that the outermost one leaves undeclared.
    pub fn close(&mut self) -> Result<(), Name> {
        let closed = std::mem::replace(&mut self.inner, self.outer.pop().unwrap_or_default());
        for (statement, place) in closed.uses {
            let Some(name) = label_at(&mut self.body.statements[statement], place) else { continue };
            match closed.labels.get(&**name) {
                Some(unique) => *name = unique.clone(),
                None if self.outer.is_empty() => return Err(name.clone()),
                None => self.inner.uses.push((statement, place)),
            }
        }
        Ok(())
    }

    fn unique(&mut self, name: &str) -> Name {
        let mut unique = Name::from(name);
        let mut suffix = self.taken.len();
        while self.globals.contains_key(&*unique) || !self.taken.insert(unique.clone()) {
            unique = format!("{name}${suffix}").into();
            suffix += 1;
        }
        unique
    }

    fn new_register(&mut self, name: &str, ty: Type) -> Register {
        let register = Register { name: self.unique(name), index: self.body.registers.len() as u32, ty };
        self.body.registers.push(register.clone());
        register
    }

    pub fn declare_range(&mut self, prefix: &'t str, count: u32, ty: Type) {
        self.inner.ranges.insert(prefix, (count, ty));
    }

    pub fn declare_register(&mut self, name: &'t str, ty: Type, vector: u32) {
        let operand = match vector {
            1 => Operand::Register(self.new_register(name, ty)),
            _ => Operand::Vector(
                (0..vector).map(|index| Operand::Register(self.new_register(&format!("{name}_{index}"), ty))).collect(),
            ),
        };
        self.inner.names.insert(name, operand);
    }

    pub fn declare_variable(&mut self, name: &'t str, mut variable: Variable) {
        variable.name = self.unique(name);
        self.inner.names.insert(name, Operand::Variable(variable.name.clone()));
        self.body.variables.push(variable);
    }

    /// Declares a parameter or a return value, and renames it if it has to be.
    pub fn declare_formal(&mut self, name: &'t str, formal: &mut Variable) {
        let operand = if formal.space == StateSpace::Reg {
            let register = self.new_register(name, formal.element);
            formal.name = register.name.clone();
            Operand::Register(register)
        } else {
            formal.name = self.unique(name);
            Operand::Parameter(formal.name.clone())
        };
        self.inner.names.insert(name, operand);
    }

    /// Returns the label's unique name, or `None` if this scope already has it.
    pub fn declare_label(&mut self, name: &'t str) -> Option<Name> {
        let unique = self.unique(name);
        self.inner.labels.insert(name, unique.clone()).is_none().then_some(unique)
    }

    /// Appends a statement, whose labels are still as they were written.
    pub fn push(&mut self, mut statement: Statement) {
        let places = match &statement {
            Statement::Instruction(instruction) => instruction.operands.len(),
            Statement::Targets { labels, .. } => labels.len(),
            _ => 0,
        };
        let index = self.body.statements.len();
        let uses = (0..places).filter(|&place| label_at(&mut statement, place).is_some());
        self.inner.uses.extend(uses.map(|place| (index, place)));
        self.body.statements.push(statement);
    }

    fn scope(&mut self, depth: usize) -> &mut Scope<'t> {
        self.outer.get_mut(depth).unwrap_or(&mut self.inner)
    }

    /// What a name means here, unless it is a label or a special register.
    pub fn resolve(&mut self, name: &'t str) -> Option<Operand> {
        for depth in (0..=self.depth()).rev() {
            let scope = self.scope(depth);
            if let Some(operand) = scope.names.get(name) {
                return Some(operand.clone());
            }
            let prefix = name.trim_end_matches(|digit: char| digit.is_ascii_digit());
            if let Some(&(count, ty)) = scope.ranges.get(prefix)
                && name[prefix.len()..].parse().is_ok_and(|number: u32| number < count)
            {
                let operand = Operand::Register(self.new_register(name, ty));
                self.scope(depth).names.insert(name, operand.clone());
                return Some(operand);
            }
        }
        self.globals.get(name).cloned()
    }
}

fn label_at(statement: &mut Statement, place: usize) -> Option<&mut Name> {
    match statement {
        Statement::Instruction(instruction) => match &mut instruction.operands[place] {
            Operand::Label(name) => Some(name),
            _ => None,
        },
        Statement::Targets { labels, .. } => Some(&mut labels[place]),
        _ => None,
    }
}
