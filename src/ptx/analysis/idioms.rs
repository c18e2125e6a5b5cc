//! Recognises code that looks like a mistake in a trace but is an idiom: waiting for a flag, looking
//! before an atomic, packing an output, and shuffling from a lane whose value is then ignored.

use rustc_hash::FxHashSet;

use super::flow::{At, Flow, Registers};
use super::places::{Place, Places, moves_of_address};
use crate::evidence::Order;
use crate::ptx::{Instruction, Modifier, Opcode, Operand, Register, StateSpace, Type};

pub(super) struct Idioms<'m, 'f> {
    flow: &'f Flow<'m>,
    places: &'f Places<'m>,
    atomics: Vec<(At, &'m Instruction, Place<'m>)>,
    /// The loads that a loop repeats until their value lets it out.
    spinning: Vec<(At, &'m Instruction)>,
    exits: Vec<At>,
    /// The registers whose values depend on what is in memory, or in other lanes.
    data: Registers,
}

fn guarded_by(instruction: &Instruction, registers: &Registers) -> bool {
    instruction.guard.as_ref().is_some_and(|guard| registers.contains(&guard.predicate.index))
}

/// Whether it is this operation, on memory that other threads see.
fn is_public(instruction: &Instruction, opcode: Opcode) -> bool {
    instruction.opcode == opcode && matches!(instruction.space(), None | Some(StateSpace::Global | StateSpace::Shared))
}

impl<'m, 'f> Idioms<'m, 'f> {
    pub fn new(flow: &'f Flow<'m>, places: &'f Places<'m>) -> Self {
        let instructions = || flow.body.instructions();
        let atomics = instructions()
            .filter(|(_, instruction)| matches!(instruction.opcode, Opcode::Atom | Opcode::Red))
            .filter_map(|(at, atomic)| Some((at, atomic, places.address(atomic)?)))
            .collect();
        let exits = instructions().filter(|(_, instruction)| instruction.leaves()).map(|(at, _)| at).collect();
        let fetches = |each: &Instruction| {
            [Opcode::Ld, Opcode::Atom, Opcode::Shfl].into_iter().any(|opcode| is_public(each, opcode))
        };
        let fetched: Vec<_> =
            instructions().filter(|(_, each)| fetches(each)).flat_map(|(_, each)| each.written()).collect();
        let mut idioms = Self { flow, places, atomics, spinning: Vec::new(), exits, data: flow.derived(&fetched) };
        idioms.spinning =
            instructions().filter(|&(at, load)| is_public(load, Opcode::Ld) && idioms.spins(at, load)).collect();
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
        let stores =
            |each: &Instruction| is_public(each, Opcode::St) || is_public(each, Opcode::Atom) || each.call().is_some();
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
                && spin.suffixes == load.suffixes
                && self.places.address(spin) == self.places.address(load)
                && !self.decisions(&self.flow.derived(&load.written())).is_empty()
        };
        self.spinning.iter().any(|&(spin_at, spin)| spin_at == at || first_round(spin))
    }

    /// Whether a load of `size` bytes is a guess for a compare-and-swap, or decides whether an atomic
    /// on them is worth making.
    pub fn peeks(&self, at: At, load: &'m Instruction, size: u8) -> bool {
        let Some(place) = self.places.address(load) else { return false };
        let within = |other: Place<'_>| {
            other.base == place.base && (0..size.into()).contains(&other.offset.wrapping_sub(place.offset))
        };
        let mut atomics =
            self.atomics.iter().filter(|&&(_, atomic, other)| within(other) || atomic.has(Modifier::Cas)).peekable();
        if atomics.peek().is_none() {
            return false;
        }
        let values = self.flow.derived(&load.written());
        let is_value = |operand: &Operand| operand.register().is_some_and(|each| values.contains(&each.index));
        let moves = moves_of_address(self.flow, load);
        let stop = |each: At| each == at || moves.contains(&each);
        let after = self.flow.after(self.flow.successors(at), stop);
        atomics.any(|&(atomic_at, atomic, other)| {
            let guesses = atomic.has(Modifier::Cas) && atomic.sources().get(1).is_some_and(is_value);
            // A walk along links, as in union-find, ends at the element that it then tries to swap.
            if guesses && atomic.address().is_some_and(|(address, _)| is_value(address)) {
                return true;
            }
            if !within(other) || !after[atomic_at] || !self.bears_stale_look(atomic) {
                return false;
            }
            if guesses || guarded_by(atomic, &values) {
                return true;
            }
            let before = self.flow.before(&[atomic_at], stop);
            let leads_there = |next| before[next] && !stop(next);
            self.decisions(&values).iter().any(|&decision| after[decision] && self.parts(decision, leads_there))
        })
    }

    /// Whether an atomic does no harm when the look that led to it is out of date: it makes the
    /// comparison again, sets a flag, or tells the thread what it found.
    fn bears_stale_look(&self, atomic: &Instruction) -> bool {
        let is_flag = |operand: &Operand| operand.register().is_none_or(|each| !self.data.contains(&each.index));
        [Modifier::Cas, Modifier::Min, Modifier::Max, Modifier::And, Modifier::Or]
            .into_iter()
            .any(|operation| atomic.has(operation))
            || (atomic.has(Modifier::Exch) && atomic.sources().get(1).is_some_and(is_flag))
            || self.flow.is_used(atomic)
    }

    /// Whether the data decide where a store goes, as in `out[atomicAdd(count, 1)]` or `out[offsets[i]]`.
    pub fn scatters(&self, store: &Instruction) -> bool {
        store.address().and_then(|(address, _)| address.register()).is_some_and(|each| self.data.contains(&each.index))
    }

    /// Whether every use of a shuffle's result is under a condition that does not depend on it.
    pub fn is_guarded(&self, at: At, shuffle: &Instruction) -> bool {
        let Some(&result) = shuffle.written().first() else { return true };
        let dependent = self.flow.derived(&[result]);
        let mut seen = FxHashSet::from_iter([result.index]);
        let mut pending = vec![result.index];
        while let Some(register) = pending.pop() {
            for (reader_at, reader) in self.flow.readers(register) {
                let condition = match (&reader.opcode, reader.sources()) {
                    (Opcode::Selp, [_, _, condition]) => condition.register(),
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
            for (_, logic) in self.flow.writers(part).filter(|(_, writer)| writer.types().any(|ty| ty == Type::Pred)) {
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
