//! Finds the *base* of an address whose object the code does not show: the register with the pointer, loaded or
//! chosen at run time, to which only integers are added. The access must stay in the object that the base points into.
//!
//! A wrong base would make a correct access look out of bounds, so any doubt gives none.

use rustc_hash::FxHashSet;

use super::flow::{At, Flow, Registers};
use super::origins::Origins;
use crate::ptx::{Instruction, Opcode, Operand, Register, Type};

/// The pointer that an address is derived from.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct BasePointer {
    pub register: Register,
    /// What to add to it for an address that tells its object. Where objects touch, the start of one is also the
    /// end of another. So this is 1 for a pointer that is known to be the start of a variable, and otherwise 0.
    pub inset: u64,
}

/// An instruction that passes a pointer to a register, with or without adding to it.
pub(super) struct Derivation<'m> {
    pub at: At,
    pub from: &'m Operand,
    to: u32,
}

/// All the ways in which an address comes about.
#[derive(Default)]
pub(super) struct Lineage<'m> {
    /// The registers that it starts from, which hold pointers just as they were loaded or named.
    roots: Vec<&'m Register>,
    is_loaded: bool,
    pub steps: Vec<Derivation<'m>>,
}

/// The base of the access at `at`, if it has one and anything is added to it.
pub(super) fn of<'m>(flow: &Flow<'m>, origins: &Origins<'m, '_>, at: At) -> Option<BasePointer> {
    let address = flow.instruction(at)?.address()?.0.register()?;
    flow.body.shadows.get(&address.index).cloned().or_else(|| Lineage::of(flow, origins, address)?.base(flow, at))
}

impl<'m> Lineage<'m> {
    /// `None` if anything but integers may be added on the way.
    pub fn of(flow: &Flow<'m>, origins: &Origins<'m, '_>, address: &'m Register) -> Option<Self> {
        let (mut lineage, mut pending, mut seen) = (Self::default(), vec![address], Registers::default());
        while let Some(register) = pending.pop() {
            let mut copies = Registers::default();
            if !seen.insert(register.index) {
                continue;
            } else if is_unchanged_pointer(flow, register, &mut copies) {
                let mut writers = copies.into_iter().flat_map(|copy| flow.writers(copy));
                lineage.is_loaded |= writers.any(|(_, writer)| matches!(writer.opcode, Opcode::Ld | Opcode::Ldu));
                lineage.roots.push(register);
                continue;
            }
            for (at, writer) in flow.writers(register.index) {
                for from in pointer_sources(flow, origins, writer)? {
                    match from {
                        Operand::Register(source) => pending.push(source),
                        other => is_named_pointer(other).then_some(())?,
                    }
                    lineage.steps.push(Derivation { at, from, to: register.index });
                }
            }
        }
        Some(lineage)
    }

    pub fn inset(&self) -> u64 {
        u64::from(!self.is_loaded)
    }

    /// Its only root, if that still holds the pointer when the access at `at` is over.
    pub fn base(&self, flow: &Flow<'m>, at: At) -> Option<BasePointer> {
        let (&[root], access) = (&self.roots[..], flow.instruction(at)?) else { return None };
        let (address, offset) = access.address()?;
        let is_sound = (offset != 0 || !self.steps.is_empty())
            && self.steps.iter().all(|step| step.from.register().is_some())
            && access.written().iter().all(|result| result.index != root.index)
            && !can_be_outdated(flow, root.index, &self.steps, (at, address.register()?.index));
        is_sound.then(|| BasePointer { register: root.clone(), inset: self.inset() })
    }
}

/// A variable's address, or null.
fn is_named_pointer(operand: &Operand) -> bool {
    matches!(operand, Operand::Variable(_) | Operand::Integer(0))
}

/// Whether a register only ever holds a pointer just as it was loaded or named. `seen` gets those it is copied from.
fn is_unchanged_pointer(flow: &Flow<'_>, register: &Register, seen: &mut Registers) -> bool {
    !seen.insert(register.index)
        || flow.writers(register.index).all(|(_, writer)| {
            let copied = match (&writer.opcode, writer.destination()) {
                (Opcode::Ld | Opcode::Ldu, _) => return writer.types().all(|ty| ty.size() == 8),
                (Opcode::Mov | Opcode::Cvta | Opcode::Selp, Some(Operand::Register(_))) => writer.sources(),
                // The address of a shared variable is widened before it is made generic.
                (Opcode::Cvt, _) if writer.types().eq([Type::U64, Type::U32]) => writer.sources(),
                _ => return false,
            };
            copied.iter().take(2).all(|source| match source {
                Operand::Register(source) => is_unchanged_pointer(flow, source, seen),
                other => is_named_pointer(other),
            })
        })
}

/// The operands that an instruction takes a pointer from, if it adds only integers to that.
fn pointer_sources<'m>(flow: &Flow<'m>, origins: &Origins<'m, '_>, writer: &'m Instruction) -> Option<&'m [Operand]> {
    let sources = writer.sources();
    let is_integer = |index: usize| sources.get(index).is_some_and(|source| origins.is_integer(source));
    let is_offset = |index: usize| {
        sources.get(index).is_some_and(|source| may_be_offset(flow, origins, source, &mut Registers::default()))
    };
    writer.destination()?.register()?;
    sources.get(match writer.opcode {
        Opcode::Mov | Opcode::Cvta => 0..1,
        Opcode::Selp => 0..2,
        Opcode::Add | Opcode::Sub if is_integer(0) && is_integer(1) => return None,
        Opcode::Add | Opcode::Sub if is_integer(1) => 0..1,
        Opcode::Add if is_integer(0) => 1..2,
        Opcode::Add if is_offset(1) => 0..1,
        Opcode::Add if is_offset(0) => 1..2,
        Opcode::Mad if is_integer(0) && is_integer(1) && !is_integer(2) => 2..3,
        _ => return None,
    })
}

/// Whether an operand is a sum of integers and loaded words, and so no difference of pointers, which could lead from
/// one object to another. If it is the pointer after all, the base is a plain number, which points into no object.
fn may_be_offset(flow: &Flow<'_>, origins: &Origins<'_, '_>, operand: &Operand, seen: &mut Registers) -> bool {
    let Some(register) = operand.register().filter(|_| !origins.is_integer(operand)) else {
        return origins.is_integer(operand);
    };
    !seen.insert(register.index)
        || flow.writers(register.index).all(|(_, writer)| match writer.opcode {
            Opcode::Ld | Opcode::Ldu => true,
            Opcode::Mov | Opcode::Add | Opcode::Mad => {
                writer.sources().iter().all(|source| may_be_offset(flow, origins, source, seen))
            }
            _ => false,
        })
}

/// Whether the `access` can come with an `address` that was derived from an earlier value of `base`, as in a loop.
fn can_be_outdated(flow: &Flow<'_>, base: u32, derivations: &[Derivation], (access, address): (At, u32)) -> bool {
    let changes: Vec<At> = flow.writers(base).flat_map(|(at, _)| flow.successors(at)).copied().collect();
    let derived: Registers = derivations.iter().map(|each| each.to).collect();
    let mut pending: Vec<(u32, &[At])> = derived.into_iter().map(|register| (register, &changes[..])).collect();
    let mut followed = FxHashSet::default();
    while let Some((register, starts)) = pending.pop() {
        let renewals = flow.writers(register).filter(|(_, writer)| writer.guard.is_none());
        let renewals: Vec<At> = renewals.map(|(at, _)| at).collect();
        let outdated = flow.after(starts, |at| renewals.contains(&at));
        if register == address && outdated[access] {
            return true;
        }
        let spreads = |each: &&Derivation| {
            each.from.register().is_some_and(|from| from.index == register)
                && outdated[each.at]
                && followed.insert(each.at)
        };
        pending.extend(derivations.iter().filter(spreads).map(|each| (each.to, flow.successors(each.at))));
    }
    false
}
