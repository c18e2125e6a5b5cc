//! Works out which bytes of each loaded value are computed with, which are only copied, and which are dropped.
//!
//! Copying a struct copies its padding, and the compiler widens loads, so not every byte read is used.

use std::cell::LazyCell;

use super::flow::{At, Flow, Registers};
use crate::ptx::{Instruction, Length, Opcode, Operand, Register, StateSpace, Statement, Type};

/// What becomes of some bytes, one bit each.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub(super) struct Fate {
    pub computed: u32,
    pub copied: u32,
}

const COMPUTED: Fate = Fate { computed: u32::MAX, copied: 0 };
const COPIED: Fate = Fate { computed: 0, copied: u32::MAX };

/// The mask of the lowest `count` bytes.
fn low(count: u32) -> u32 {
    !u32::MAX.unbounded_shl(count)
}

impl Fate {
    fn map(self, change: impl Fn(u32) -> u32) -> Self {
        Self { computed: change(self.computed), copied: change(self.copied) }
    }

    fn with(self, other: Self) -> Self {
        Self { computed: self.computed | other.computed, copied: self.copied | other.copied }
    }

    /// The fate of `count` bytes from `start` on.
    fn slice(self, start: u32, count: u32) -> Self {
        self.map(|bytes| bytes.unbounded_shr(start) & low(count))
    }

    /// The fate of a value of which these are the bytes from `start` on.
    fn at(self, start: u32) -> Self {
        self.map(|bytes| bytes.unbounded_shl(start))
    }

    /// The fate of a `ty` that was widened into these bytes. A sign is spread over all the new ones.
    fn narrowed(self, ty: Type) -> Self {
        let signed = matches!(ty, Type::S8 | Type::S16 | Type::S32);
        let sign = self.slice(ty.size(), 32).map(|upper| u32::from(signed && upper != 0));
        self.slice(0, ty.size()).with(sign.at(ty.size() - 1))
    }
}

/// A constant number of bits as a number of bytes, if it is a whole one.
fn bytes(bits: &Operand) -> Option<u32> {
    match *bits {
        Operand::Integer(bits @ 0..=64) if bits % 8 == 0 => Some(bits as u32 / 8),
        _ => None,
    }
}

pub(super) struct Fates<'m, 'f> {
    flow: &'f Flow<'m>,
    by_register: Vec<Fate>,
}

impl<'m, 'f> Fates<'m, 'f> {
    pub fn new(flow: &'f Flow<'m>) -> Self {
        let mut fates = Self { flow, by_register: vec![Fate::default(); flow.body.registers.len()] };
        let mut pending: Vec<&Instruction> = flow.body.instructions().map(|(_, instruction)| instruction).collect();
        while let Some(instruction) = pending.pop() {
            let mut meet = |fates: &mut Self, register: &Register, fate: Fate| {
                let known = &mut fates.by_register[register.index as usize];
                let old = std::mem::replace(known, known.with(fate.slice(0, register.ty.size())));
                if old != *known {
                    pending.extend(flow.writers(register.index).map(|(_, writer)| writer));
                }
            };
            for (index, source) in instruction.sources().iter().enumerate() {
                for (element, operand) in source.elements().iter().enumerate() {
                    let fate = fates.of_source(instruction, index, element as u32).unwrap_or(COMPUTED);
                    operand.each_leaf(&mut |leaf| {
                        leaf.register().into_iter().for_each(|each| meet(&mut fates, each, fate))
                    });
                }
            }
            if let Some(guard) = &instruction.guard {
                meet(&mut fates, &guard.predicate, COMPUTED);
            }
        }
        fates
    }

    /// The fate of the bytes that the load at `at` reads.
    pub fn of_load(&self, at: At, load: &Instruction, ty: Type) -> Fate {
        let elements = load.destination().map_or(&[][..], Operand::elements).iter().zip(0..);
        let elements = elements.filter(|(element, _)| element.register().is_none_or(|each| !self.is_spare(each)));
        let fate = elements.map(|(element, index)| self.of(element).narrowed(ty).at(index * ty.size()));
        let Fate { computed, copied } = fate.fold(Fate::default(), Fate::with);
        let used = self.used_bytes(at).unwrap_or(u32::MAX);
        Fate { computed: computed & used, copied: copied & !computed & used }
    }

    /// Whether a value is only ever one of two choices, made on other grounds, as in `i > 0 ? left : 0`.
    /// Such a value is loaded in case it is needed.
    fn is_spare(&self, value: &Register) -> bool {
        let dependent = LazyCell::new(|| self.flow.derived(&[value]));
        let depends = |operand: &Operand| operand.register().is_some_and(|each| dependent.contains(&each.index));
        let mut seen = Registers::from_iter([value.index]);
        let (mut pending, mut is_choice) = (vec![value.index], false);
        while let Some(register) = pending.pop() {
            for (_, reader) in self.flow.readers(register) {
                match (&reader.opcode, reader.sources()) {
                    (Opcode::Selp, [a, b, condition]) if depends(a) != depends(b) && !depends(condition) => {
                        is_choice = true
                    }
                    _ if reader.is_arithmetic() => pending
                        .extend(reader.written().iter().map(|each| each.index).filter(|&index| seen.insert(index))),
                    _ => return false,
                }
            }
        }
        is_choice
    }

    /// The bytes that the source asked for, where nvcc says that it has widened a load.
    fn used_bytes(&self, load: At) -> Option<u32> {
        let Statement::Verbatim(pragma) = &self.flow.body.statements[load.checked_sub(1)?] else { return None };
        let mask = pragma.split_once("used_bytes_mask ")?.1.split('"').next()?;
        mask.strip_prefix("0x").map_or_else(|| mask.parse(), |digits| u32::from_str_radix(digits, 16)).ok()
    }

    fn of(&self, result: &Operand) -> Fate {
        match result {
            Operand::Register(register) => self.by_register[register.index as usize],
            Operand::Pair(value, _) => self.of(value),
            _ => Fate::default(),
        }
    }

    /// The fate of an element of a source that the instruction only moves. `None` if it computes with it.
    fn of_source(&self, instruction: &Instruction, index: usize, element: u32) -> Option<Fate> {
        let ty = instruction.types().last()?;
        let size = ty.size();
        if instruction.opcode == Opcode::St {
            return (index == 1 && !self.passes_scalar(instruction)).then(|| COPIED.slice(0, size));
        }
        let destination = instruction.destination()?;
        let result = self.of(destination);
        Some(match (&instruction.opcode, index, instruction.sources()) {
            (Opcode::Mov, 0, [source]) => {
                let (into, from) = (destination.elements(), source.elements());
                let part = |parts: &[Operand]| size / parts.len().max(1) as u32;
                if into.len() == from.len() {
                    return Some(self.of(&into[element as usize]));
                }
                let parts = into.iter().zip(0..).map(|(each, place)| self.of(each).at(place * part(into)));
                parts.fold(Fate::default(), Fate::with).slice(element * part(from), part(from))
            }
            (Opcode::Cvt, 0, [_]) if instruction.suffixes.len() == 2 && !instruction.types().any(Type::is_float) => {
                result.slice(0, instruction.types().next()?.size()).narrowed(ty)
            }
            (Opcode::Shfl, 0, _) => result,
            // A value that may not be the one chosen is not certainly computed with.
            (Opcode::Selp, 0 | 1, _) => Fate { computed: 0, copied: result.computed | result.copied },
            (Opcode::Shl, 0, [_, bits]) => result.slice(bytes(bits)?, size),
            (Opcode::Shr, 0, [_, bits]) => result.at(bytes(bits)?).narrowed(ty),
            (Opcode::Bfe, 0, [_, start, length]) => {
                let field = bytes(length)?;
                let sign = result.slice(field, size).map(|upper| u32::from(upper != 0)).at(field.checked_sub(1)?);
                result.slice(0, field).with(sign).at(bytes(start)?)
            }
            (Opcode::Bfi, 0, [_, _, start, length]) => result.slice(bytes(start)?, bytes(length)?),
            (Opcode::Bfi, 1, [_, _, start, length]) => {
                let field = low(bytes(length)?) << bytes(start)?;
                result.map(|bytes| bytes & !field)
            }
            (Opcode::And, 0, [_, Operand::Integer(mask)]) => {
                let byte = |(mask, place): (u8, u32)| match mask {
                    0 => Fate::default(),
                    0xff => result.slice(place, 1).at(place),
                    _ => COMPUTED.slice(0, 1).at(place),
                };
                mask.to_le_bytes().into_iter().zip(0..).map(byte).fold(Fate::default(), Fate::with)
            }
            (Opcode::Prmt, 0 | 1, [_, _, Operand::Integer(selectors)]) if instruction.suffixes.len() == 1 => {
                let byte = |place: u32| result.slice(place, 1).at((selectors >> (4 * place) & 7) as u32);
                (0..4).map(byte).fold(Fate::default(), Fate::with).slice(4 * index as u32, 4)
            }
            _ => return None,
        })
    }

    /// Whether a store hands a number, rather than part of a struct, to another function, which will use it.
    fn passes_scalar(&self, store: &Instruction) -> bool {
        let is_struct = |name| {
            self.flow.body.variables.iter().any(|variable| variable.name == name && variable.length != Length::Scalar)
        };
        store.space() == Some(StateSpace::Param)
            && matches!(store.address(), Some((Operand::Variable(name), _)) if !is_struct(name.clone()))
    }
}
