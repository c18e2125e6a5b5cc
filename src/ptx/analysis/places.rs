//! Tells when two instructions name the same address, by numbering the expressions that make it.

use rustc_hash::{FxHashMap, FxHashSet};

use super::flow::{At, Flow};
use super::roles::registers;
use crate::evidence::Order;
use crate::ptx::{Instruction, Opcode, Operand, Special, Suffix};

/// A value, less any constant added to it.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(super) enum Base<'m> {
    Zero,
    /// A variable's or parameter's address.
    Named(&'m str),
    Special(&'m Special),
    /// Whatever this register holds.
    Register(u32),
    /// The result of an operation; equal numbers mean the same operation on the same values.
    Computed(usize),
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(super) struct Place<'m> {
    pub base: Base<'m>,
    pub offset: i64,
}

impl Place<'_> {
    fn plus(self, offset: i64) -> Self {
        Self { offset: self.offset.wrapping_add(offset), ..self }
    }
}

pub(super) struct Places<'m> {
    by_register: Vec<Place<'m>>,
}

/// Whether its result is the same for as long as its operands are. That is taken to hold for a plain
/// load too, which the compiler repeats only because some store might have changed the memory.
fn is_steady(instruction: &Instruction) -> bool {
    instruction.is_arithmetic() || instruction.opcode == Opcode::Ld && instruction.order() == Order::Plain
}

impl<'m> Places<'m> {
    pub fn new(flow: &Flow<'m>) -> Self {
        let own = |index| Place { base: Base::Register(index as u32), offset: 0 };
        let mut places = Self { by_register: (0..flow.body.registers.len()).map(own).collect() };
        let mut numbers: FxHashMap<(&Opcode, &[Suffix], Vec<Place<'m>>), usize> = FxHashMap::default();
        for (_, instruction) in flow.body.instructions().filter(|(_, instruction)| is_steady(instruction)) {
            let Some(Operand::Register(result)) = instruction.destination() else { continue };
            let sources: Option<Vec<Place<'m>>> =
                instruction.sources().iter().map(|source| places.of(source)).collect();
            let (Some(sources), Some(_)) = (sources, flow.definition(result.index)) else { continue };
            places.by_register[result.index as usize] = match (&instruction.opcode, &sources[..]) {
                (Opcode::Mov | Opcode::Cvta, &[source]) => source,
                (Opcode::Add, &[source, Place { base: Base::Zero, offset }]) => source.plus(offset),
                _ => {
                    let next = numbers.len();
                    let number = *numbers.entry((&instruction.opcode, &instruction.suffixes, sources)).or_insert(next);
                    Place { base: Base::Computed(number), offset: 0 }
                }
            };
        }
        places
    }

    pub fn of(&self, operand: &'m Operand) -> Option<Place<'m>> {
        match operand {
            Operand::Register(register) => Some(self.by_register[register.index as usize]),
            Operand::Integer(offset) => Some(Place { base: Base::Zero, offset: *offset }),
            Operand::Variable(name) | Operand::Parameter(name) => Some(Place { base: Base::Named(name), offset: 0 }),
            Operand::Special(special) => Some(Place { base: Base::Special(special), offset: 0 }),
            Operand::Address { base, offset } | Operand::Sum { base, offset } => Some(self.of(base)?.plus(*offset)),
            _ => None,
        }
    }

    /// The address that an instruction touches.
    pub fn address(&self, instruction: &'m Instruction) -> Option<Place<'m>> {
        let (base, offset) = instruction.address()?;
        Some(self.of(base)?.plus(offset))
    }
}

/// The statements after which the address of `access` may be another.
pub(super) fn moves_of_address(flow: &Flow<'_>, access: &Instruction) -> FxHashSet<At> {
    let mut pending = registers(access.address().map(|(base, _)| base));
    let (mut seen, mut moves) = (FxHashSet::default(), FxHashSet::default());
    while let Some(register) = pending.pop() {
        if seen.insert(register.index) {
            match flow.definition(register.index).filter(|definition| is_steady(definition)) {
                Some(definition) => pending.extend(definition.read()),
                None => moves.extend(flow.writers(register.index).map(|(at, _)| at)),
            }
        }
    }
    moves
}
