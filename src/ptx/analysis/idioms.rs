//! Recognises code that looks like a mistake in a trace but is an idiom: waiting for a flag,
//! updating part of a word, and shuffling from a lane whose value is then ignored.

use rustc_hash::FxHashSet;

use super::flow::{At, Flow, Registers};
use super::places::{Places, moves_of_address};
use crate::evidence::Order;
use crate::ptx::{Instruction, Modifier, Opcode, Operand, Register, Special, StateSpace, Type};

pub(super) struct Idioms<'m, 'f> {
    flow: &'f Flow<'m>,
    places: &'f Places<'m>,
    /// The loads that a loop repeats until their value lets it out.
    spinning: Vec<(At, &'m Instruction)>,
    exits: Vec<At>,
}

/// Whether it is this operation, on memory that other threads see.
fn is_public(instruction: &Instruction, opcode: Opcode) -> bool {
    instruction.opcode == opcode && instruction.is_public()
}

impl<'m, 'f> Idioms<'m, 'f> {
    pub fn new(flow: &'f Flow<'m>, places: &'f Places<'m>) -> Self {
        let instructions = || flow.body.instructions();
        let exits = instructions().filter(|(_, instruction)| instruction.leaves()).map(|(at, _)| at).collect();
        let mut idioms = Self { flow, places, spinning: Vec::new(), exits };
        idioms.spinning =
            instructions().filter(|&(at, load)| is_public(load, Opcode::Ld) && idioms.spins(at, load)).collect();
        idioms
    }

    /// Whether a loop repeats this load or atomic, at the same address, until its value lets it out.
    pub fn spins(&self, at: At, load: &Instruction) -> bool {
        let decisions = self.flow.decisions(&self.flow.derived(&load.written()));
        if decisions.is_empty() {
            return false;
        }
        // A plain load in a loop that stores is a bound, such as `i < *n`, which the compiler could not hoist.
        let plain = load.opcode == Opcode::Ld && load.order() == Order::Plain;
        let moves = moves_of_address(self.flow, load);
        let stores =
            |each: &Instruction| is_public(each, Opcode::St) || is_public(each, Opcode::Atom) || each.call().is_some();
        let stop = |each: At| moves.contains(&each) || plain && self.flow.instruction(each).is_some_and(stores);
        let after = self.flow.after(self.flow.successors(at), stop);
        if !after[at] || stop(at) {
            return false;
        }
        let before = self.flow.before(&[at], stop);
        decisions
            .iter()
            .any(|&decision| after[decision] && self.flow.parts(decision, |next| before[next] && !stop(next)))
    }

    /// Whether a loop repeats this load until the value lets it out. The compiler often makes the
    /// first round a load of its own, before the loop.
    pub fn polls(&self, at: At, load: &'m Instruction) -> bool {
        let first_round = |spin: &'m Instruction| {
            spin.stack == load.stack
                && spin.suffixes == load.suffixes
                && self.places.address(spin) == self.places.address(load)
                && !self.flow.decisions(&self.flow.derived(&load.written())).is_empty()
        };
        self.spinning.iter().any(|&(spin_at, spin)| spin_at == at || first_round(spin))
    }

    /// Whether a fence always comes straight after a wait, such as for a lock, with no other access between.
    pub fn follows_wait(&self, fence: At) -> bool {
        let waits = |at: At| {
            self.flow.instruction(at).is_some_and(|each| match each.opcode {
                Opcode::Atom => self.flow.is_used(each),
                Opcode::Ld => self.polls(at, each),
                _ => false,
            })
        };
        let is_work = |each: &Instruction| {
            each.address().is_some() && each.is_public()
                || each.call().is_some()
                || matches!(each.opcode, Opcode::Bar | Opcode::Barrier)
        };
        let stop = |at: At| at == 0 || self.flow.instruction(at).is_some_and(is_work);
        let before = self.flow.before(&[fence], stop);
        (0..before.len()).filter(|&at| before[at] && stop(at)).all(waits)
    }

    /// Whether an address has been rounded down to that of a word, by `p & ~3` or by `p - (p & 3)`.
    pub fn rounds_to_word(&self, access: &Instruction) -> bool {
        let definition = |operand: &Operand| self.flow.definition(operand.register()?.index);
        let Some((base, 0)) = access.address() else { return false };
        let copied = |copy: &&Instruction| definition(copy.sources().first()?).filter(|_| copy.opcode == Opcode::Cvta);
        let masks = |and: &Instruction, wanted: &[i64]| {
            and.opcode == Opcode::And && matches!(and.sources(), [_, Operand::Integer(mask)] if wanted.contains(mask))
        };
        std::iter::successors(definition(base), copied).take(3).any(|each| match each.sources() {
            [_, low] if each.opcode == Opcode::Sub => definition(low).is_some_and(|and| masks(and, &[2, 3])),
            _ => masks(each, &[-4, -3]),
        })
    }

    /// Whether an access's address is made from an environment register, as only those of `grid.sync()` are.
    pub fn syncs_grid(&self, access: &Instruction) -> bool {
        let made_from = |operand: &&Operand| {
            let definition = self.flow.definition(operand.register()?.index)?;
            match (&definition.opcode, definition.sources()) {
                (Opcode::Mov | Opcode::Cvt | Opcode::Cvta | Opcode::Bfi, [source, ..])
                | (Opcode::Add, [source, Operand::Integer(_)]) => Some(source),
                _ => None,
            }
        };
        let mut steps = std::iter::successors(access.address().map(|(base, _)| base), made_from).take(8);
        steps.any(|operand| matches!(operand, Operand::Special(Special::Environment(_))))
    }

    /// Whether an access is a block's arrival at `grid.sync()`, with nothing but the wait for the other blocks between the
    /// barriers around it. A program that arrives and waits in two calls may do more there.
    pub fn ends_grid_phase(&self, at: At, access: &Instruction) -> bool {
        if access.opcode != Opcode::Atom || !self.syncs_grid(access) {
            return false;
        }
        let is_barrier = |at: At| {
            self.flow.instruction(at).is_some_and(|each| {
                matches!(each.opcode, Opcode::Bar | Opcode::Barrier)
                    && (each.operands.len(), &each.guard) == (1, &None)
                    && !each.has(Modifier::Warp)
            })
        };
        let before = self.flow.before(&[at], is_barrier);
        let openings = (0..before.len()).filter(|&each| before[each] && is_barrier(each));
        let starts: Vec<At> = openings.flat_map(|each| self.flow.successors(each)).copied().collect();
        let reached = self.flow.after(&starts, is_barrier);
        let between = || self.flow.body.instructions().filter(|&(each, _)| reached[each]).map(|(_, each)| each);
        let may_access = |each: &Instruction| {
            each.address().is_some() && each.space() != Some(StateSpace::Param)
                || each.call().is_some()
                || each.opcode == Opcode::Ret
        };
        !before[0]
            && between().any(|each| each.opcode == Opcode::Ld && self.syncs_grid(each))
            && between().all(|each| !may_access(each) || self.syncs_grid(each))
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
