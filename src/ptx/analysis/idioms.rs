//! Recognises code that looks like a mistake in a trace but is an idiom: waiting for a flag, looking
//! before an atomic, and shuffling from a lane whose value is then ignored.

use rustc_hash::FxHashSet;

use super::flow::{At, Flow, Registers};
use super::places::{Place, Places, moves_of_address};
use crate::evidence::Order;
use crate::ptx::{Instruction, Operand, Register, StateSpace};

pub(super) struct Idioms<'m, 'f> {
    flow: &'f Flow<'m>,
    places: &'f Places<'m>,
    atomics: Vec<(At, &'m Instruction, Place<'m>)>,
    /// The loads that a loop repeats until their value lets it out.
    spinning: Vec<(At, &'m Instruction)>,
    exits: Vec<At>,
}

fn guarded_by(instruction: &Instruction, registers: &Registers) -> bool {
    instruction.guard.as_ref().is_some_and(|guard| registers.contains(&guard.predicate.index))
}

/// Whether it is this operation, on memory that other threads see.
fn is_public(instruction: &Instruction, opcode: &str) -> bool {
    &*instruction.opcode == opcode
        && matches!(instruction.space(), None | Some(StateSpace::Global | StateSpace::Shared))
}

impl<'m, 'f> Idioms<'m, 'f> {
    pub fn new(flow: &'f Flow<'m>, places: &'f Places<'m>) -> Self {
        let instructions = || flow.body.instructions();
        let atomics = instructions()
            .filter(|(_, instruction)| matches!(&*instruction.opcode, "atom" | "red"))
            .filter_map(|(at, atomic)| Some((at, atomic, places.address(atomic)?)))
            .collect();
        let exits = instructions().filter(|(_, instruction)| instruction.leaves()).map(|(at, _)| at).collect();
        let mut idioms = Self { flow, places, atomics, spinning: Vec::new(), exits };
        idioms.spinning =
            instructions().filter(|&(at, load)| is_public(load, "ld") && idioms.spins(at, load)).collect();
        idioms
    }

    /// The branches and returns whose condition is worked out from `values`.
    fn decisions(&self, values: &Registers) -> Vec<At> {
        let readers = values.iter().flat_map(|&register| self.flow.readers(register));
        let decides =
            |reader: &Instruction| guarded_by(reader, values) && (reader.branch().is_some() || reader.leaves());
        readers.filter(|(_, reader)| decides(reader)).map(|(at, _)| at).collect()
    }

    /// Whether one way on from a decision is in `set`, and the other is not.
    fn parts(&self, decision: At, set: impl Fn(At) -> bool) -> bool {
        self.flow.successors(decision).iter().filter(|&&next| set(next)).count() == 1
    }

    fn spins(&self, at: At, load: &Instruction) -> bool {
        let decisions = self.decisions(&self.flow.derived(&load.written()));
        if decisions.is_empty() {
            return false;
        }
        // A plain load in a loop that stores is a bound, such as `i < *n`, which the compiler could not hoist.
        let plain = load.order() == Order::Plain;
        let moves = moves_of_address(self.flow, load);
        let stores = |each: &Instruction| is_public(each, "st") || is_public(each, "atom") || each.call().is_some();
        let stop = |each: At| moves.contains(&each) || plain && self.flow.instruction(each).is_some_and(stores);
        let after = self.flow.after(self.flow.successors(at), stop);
        if !after[at] || stop(at) {
            return false;
        }
        let before = self.flow.before(&[at], stop);
        decisions.iter().any(|&decision| after[decision] && self.parts(decision, |next| before[next] && !stop(next)))
    }

    /// Whether a loop repeats this load until the value lets it out. The compiler often makes the
    /// first round a load of its own, before the loop.
    pub fn polls(&self, at: At, load: &'m Instruction) -> bool {
        let first_round = |spin: &'m Instruction| {
            spin.stack == load.stack
                && spin.modifiers == load.modifiers
                && self.places.address(spin) == self.places.address(load)
                && !self.decisions(&self.flow.derived(&load.written())).is_empty()
        };
        self.spinning.iter().any(|&(spin_at, spin)| spin_at == at || first_round(spin))
    }

    /// Whether a load of `size` bytes is a guess for a compare-and-swap on them, or decides whether an atomic is made.
    pub fn peeks(&self, at: At, load: &'m Instruction, size: u8) -> bool {
        let Some(place) = self.places.address(load) else { return false };
        let within = |other: Place<'_>| {
            other.base == place.base && (0..size.into()).contains(&other.offset.wrapping_sub(place.offset))
        };
        let mut atomics = self.atomics.iter().filter(|&&(_, _, other)| within(other)).peekable();
        if atomics.peek().is_none() {
            return false;
        }
        let values = self.flow.derived(&load.written());
        let moves = moves_of_address(self.flow, load);
        let stop = |each: At| each == at || moves.contains(&each);
        let after = self.flow.after(self.flow.successors(at), stop);
        atomics.filter(|&&(atomic_at, ..)| after[atomic_at]).any(|&(atomic_at, atomic, _)| {
            let expected = atomic.sources().get(1).and_then(Operand::register).filter(|_| atomic.has("cas"));
            if expected.is_some_and(|expected| values.contains(&expected.index)) || guarded_by(atomic, &values) {
                return true;
            }
            let before = self.flow.before(&[atomic_at], stop);
            let leads_there = |next| before[next] && !stop(next);
            self.decisions(&values).iter().any(|&decision| after[decision] && self.parts(decision, leads_there))
        })
    }

    /// Whether every use of a shuffle's result is under a condition that does not depend on it.
    pub fn is_guarded(&self, at: At, shuffle: &Instruction) -> bool {
        let Some(&result) = shuffle.written().first() else { return true };
        let dependent = self.flow.derived(&[result]);
        let mut seen = FxHashSet::from_iter([result.index]);
        let mut pending = vec![result.index];
        while let Some(register) = pending.pop() {
            for (reader_at, reader) in self.flow.readers(register) {
                let condition = match (&*reader.opcode, reader.sources()) {
                    ("selp", [_, _, condition]) => condition.register(),
                    _ => reader.guard.as_ref().map(|guard| &guard.predicate),
                };
                if condition.is_some_and(|condition| self.has_free_part(condition, &dependent))
                    || self.can_skip(at, reader_at)
                {
                    continue;
                }
                if !reader.is_arithmetic() {
                    return false;
                }
                // The compiler may do the arithmetic first, and keep its result only if the condition holds.
                pending.extend(reader.written().iter().map(|each| each.index).filter(|&index| seen.insert(index)));
            }
        }
        true
    }

    /// Whether a condition, or one of those that it is made of, is not among the `dependent` registers.
    /// In `lane + d < n && other > best` the first half is enough. Compiled to a branch, it leaves a constant.
    fn has_free_part(&self, condition: &Register, dependent: &Registers) -> bool {
        let mut seen = FxHashSet::from_iter([condition.index]);
        let mut pending = vec![condition.index];
        while let Some(part) = pending.pop() {
            if !dependent.contains(&part) {
                return true;
            }
            for (_, logic) in self.flow.writers(part).filter(|(_, writer)| writer.has("pred")) {
                if matches!(logic.sources(), [Operand::Integer(_)]) {
                    return true;
                }
                pending.extend(logic.read().iter().map(|each| each.index).filter(|&index| seen.insert(index)));
            }
        }
        false
    }

    /// Whether control can go from one statement out of the function without passing another.
    fn can_skip(&self, from: At, skipped: At) -> bool {
        let straight = from < skipped && (from..skipped).all(|at| self.flow.successors(at) == [at + 1]);
        if straight {
            return false;
        }
        let after = self.flow.after(self.flow.successors(from), |at| at == skipped);
        self.exits.iter().any(|&exit| exit != skipped && after[exit])
    }
}
