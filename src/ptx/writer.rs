//! Adds the instructions that a [`Compound`] is spelt out as, and those that keep shadows of pointers.

use super::mnemonic::split;
use super::{Body, Compound, Guard, Instruction, Name, Operand, Register, Statement, Type};
use crate::evidence::Stack;

/// Adds instructions to a body, all on one line of the source.
pub(super) struct Writer<'b> {
    pub body: &'b mut Body,
    pub stack: &'b Stack,
}

impl Writer<'_> {
    pub fn register(&mut self, ty: Type) -> Register {
        let index = self.body.registers.len() as u32;
        let register = Register { name: format!("%pitfalls_part{index}").into(), index, ty };
        self.body.registers.push(register.clone());
        register
    }

    pub fn registers(&mut self, ty: Type, count: usize) -> Vec<Operand> {
        (0..count).map(|_| Operand::Register(self.register(ty))).collect()
    }

    /// Adds an instruction whose result is a new register, and returns that.
    pub fn compute(&mut self, mnemonic: &str, result: Type, sources: &[&Operand]) -> Operand {
        let result = Operand::Register(self.register(result));
        self.add(mnemonic, &[&[&result], sources].concat());
        result
    }

    /// Adds a comparison, and returns the guard under which it holds.
    pub fn test(&mut self, mnemonic: &str, left: &Operand, right: &Operand) -> Guard {
        let predicate = self.register(Type::Pred);
        self.add(mnemonic, &[&Operand::Register(predicate.clone()), left, right]);
        Guard { predicate, negated: false }
    }

    /// A name that no other compound has, since each adds statements.
    pub fn label(&self, purpose: &str) -> Name {
        format!("$pitfalls_{purpose}{}", self.body.statements.len()).into()
    }

    pub fn place(&mut self, label: &Name) {
        self.body.statements.push(Statement::Label(label.clone()));
    }

    pub fn branch(&mut self, label: &Name, guard: Option<Guard>) {
        self.push(Instruction { guard, ..self.instruction("bra", &[&Operand::Label(label.clone())]) });
    }

    /// Adds code that is skipped unless `guard` holds.
    pub fn under(&mut self, guard: Option<&Guard>, add: impl FnOnce(&mut Self)) {
        let Some(Guard { predicate, negated }) = guard else { return add(self) };
        let end = self.label("end");
        self.branch(&end, Some(Guard { predicate: predicate.clone(), negated: !negated }));
        add(self);
        self.place(&end);
    }

    pub fn add(&mut self, mnemonic: &str, operands: &[&Operand]) {
        self.push(self.instruction(mnemonic, operands));
    }

    pub fn add_part(&mut self, whole: Compound, guard: Option<Guard>, mnemonic: &str, operands: &[&Operand]) {
        self.push(Instruction { part_of: Some(whole), guard, ..self.instruction(mnemonic, operands) });
    }

    pub fn push(&mut self, instruction: Instruction) {
        self.body.statements.push(Statement::Instruction(instruction));
    }

    pub fn instruction(&self, mnemonic: &str, operands: &[&Operand]) -> Instruction {
        let (opcode, suffixes) = split(mnemonic);
        let operands = operands.iter().copied().cloned().collect();
        Instruction { guard: None, opcode, suffixes, operands, stack: self.stack.clone(), part_of: None }
    }

    /// The base of an address in a new register, as wide as it needs.
    pub fn base(&mut self, base: &Operand) -> (Operand, Type) {
        let is_narrow = base.register().is_some_and(|register| register.ty.size() < 8);
        let ty = if is_narrow { Type::S32 } else { Type::S64 };
        (self.compute(&format!("mov.b{}", 8 * ty.size()), ty, &[base]), ty)
    }
}

/// `[base+offset]`
pub(super) fn at(base: &Operand, offset: i64) -> Operand {
    Operand::Address { base: Box::new(base.clone()), offset }
}

/// The end of the name of a load or store of these registers, and its operand.
pub(super) fn data(registers: &[Operand], ty: Type) -> (String, Operand) {
    match registers {
        [register] => (ty.to_string(), register.clone()),
        _ => (format!("v{}.{ty}", registers.len()), Operand::Vector(registers.to_vec())),
    }
}
