//! Decides whether rounds of one form can share their code: each must take its registers from the round before in the
//! same way, its numbers must grow evenly, and nothing that comes after may need a register of an earlier round.

use std::ops::Range;

use rustc_hash::{FxHashMap, FxHashSet};

use super::form::Forms;
use crate::ptx::Statement;

/// Rounds that can become a loop.
#[derive(PartialEq, Eq, PartialOrd, Ord)]
pub(super) struct Repeat {
    pub start: usize,
    /// The statements in a round.
    pub length: usize,
    pub rounds: usize,
    /// What each of a round's numbers grows by.
    pub steps: Vec<i32>,
    /// The registers to set before the first round, each with the one that it takes its value from.
    pub first_moves: Vec<(u32, u32)>,
    /// The same, between rounds.
    pub moves: Vec<(u32, u32)>,
}

impl Repeat {
    pub fn end(&self) -> usize {
        self.start + self.rounds * self.length
    }
}

/// The registers and numbers of a round. A register's *slot* is its place in the order in which they are first named.
struct Round {
    statements: Range<usize>,
    registers: Vec<u32>,
    slots: FxHashMap<u32, usize>,
    /// The slot of each register that it names, in order.
    pattern: Vec<usize>,
    numbers: Vec<i64>,
}

impl Round {
    fn new(forms: &Forms, statements: Range<usize>) -> Self {
        let (mut registers, mut slots) = (Vec::new(), FxHashMap::default());
        let fillings = &forms.fillings[statements.clone()];
        let slot = |&register: &u32| {
            *slots.entry(register).or_insert_with(|| {
                registers.push(register);
                registers.len() - 1
            })
        };
        let pattern = fillings.iter().flat_map(|filling| &filling.registers).map(slot).collect();
        let numbers = fillings.iter().flat_map(|filling| &filling.numbers).copied().collect();
        Self { statements, registers, slots, pattern, numbers }
    }

    /// What it does with the register in each slot.
    fn roles(&self, forms: &Forms) -> Vec<Role> {
        let mut roles = vec![Role::default(); self.registers.len()];
        // The slots that have been written on every way here, and to each label ahead.
        let (mut written, mut ahead) = (vec![false; roles.len()], FxHashMap::<usize, Vec<bool>>::default());
        let meet = |one: &mut [bool], other: &[bool]| one.iter_mut().zip(other).for_each(|(one, other)| *one &= other);
        for at in self.statements.clone() {
            let filling = &forms.fillings[at];
            let Statement::Instruction(instruction) = &forms.body.statements[at] else {
                ahead.remove(&at).inspect(|other| meet(&mut written, other));
                continue;
            };
            for (index, slot) in filling.registers.iter().map(|register| self.slots[register]).enumerate() {
                if index < filling.reads {
                    roles[slot].reads_earlier |= !written[slot];
                } else {
                    roles[slot].writes = true;
                    // A lane that has no piece of a matrix never uses the registers for one.
                    written[slot] |= instruction.guard.is_none() || filling.is_matrix_part;
                }
            }
            for &jump in &filling.jumps {
                meet(ahead.entry(at.wrapping_add_signed(jump)).or_insert_with(|| written.clone()), &written);
                if instruction.guard.is_none() {
                    written.fill(true);
                }
            }
        }
        roles.iter_mut().zip(written).for_each(|(role, written)| role.always_writes = written);
        roles
    }
}

#[derive(Clone, Copy, Default)]
struct Role {
    /// Whether the round may read the value that the register had before it.
    reads_earlier: bool,
    writes: bool,
    always_writes: bool,
}

/// How a round follows from the one before.
#[derive(PartialEq)]
struct Link {
    /// For each slot whose earlier value matters, the slot that holds it in the round before.
    sources: Vec<Option<usize>>,
    steps: Vec<i32>,
}

/// A loop that is growing by one round at a time.
struct Chain<'f> {
    forms: &'f Forms<'f>,
    first: Round,
    last: Option<(Round, Link)>,
    roles: Vec<Role>,
    /// The registers that its rounds but the last write.
    changed: FxHashSet<u32>,
}

impl<'f> Chain<'f> {
    fn new(forms: &'f Forms<'f>, statements: Range<usize>) -> Self {
        let first = Round::new(forms, statements);
        Self { forms, roles: first.roles(forms), first, last: None, changed: FxHashSet::default() }
    }

    fn is_named_only_in(&self, register: u32, statements: &Range<usize>) -> bool {
        let span = &self.forms.spans[register as usize];
        statements.start <= span.start && span.end <= statements.end
    }

    fn link(&self, before: &Round, next: &Round) -> Option<Link> {
        let source = |(slot, role): (usize, &Role)| {
            let is_own = |round: &Round| self.is_named_only_in(round.registers[slot], &round.statements);
            match !role.reads_earlier && (role.always_writes || is_own(before) && is_own(next)) {
                true => Some(None),
                false => before.slots.get(&next.registers[slot]).copied().map(Some),
            }
        };
        let step = |(before, next): (&i64, &i64)| i32::try_from(next.checked_sub(*before)?).ok();
        Some(Link {
            sources: self.roles.iter().enumerate().map(source).collect::<Option<_>>()?,
            steps: before.numbers.iter().zip(&next.numbers).map(step).collect::<Option<_>>()?,
        })
    }

    /// Adds the round if it can, and says whether it has.
    fn extend(&mut self, next: Round) -> bool {
        let before = self.last.as_ref().map_or(&self.first, |(round, _)| round);
        let link = (next.pattern == before.pattern).then(|| self.link(before, &next)).flatten();
        let Some(link) = link.filter(|link| self.last.as_ref().is_none_or(|(_, earlier)| earlier == link)) else {
            return false;
        };
        let written = before.registers.iter().zip(&self.roles).filter(|(_, role)| role.writes);
        self.changed.extend(written.map(|(&register, _)| register));
        // A loop around this one could bring a value back to the first round.
        let is_input = |register| self.first.slots.get(register).is_some_and(|&slot| link.sources[slot].is_some());
        let so_far = self.first.statements.start..before.statements.end;
        let is_lost = |register| {
            self.changed.contains(register)
                && !next.slots.contains_key(register)
                && (is_input(register) || !self.is_named_only_in(*register, &so_far))
        };
        if before.registers.iter().any(is_lost) {
            return false;
        }
        self.last = Some((next, link));
        true
    }

    fn finish(self) -> Option<Repeat> {
        let (first, (last, Link { sources, steps })) = (self.first, self.last?);
        let carried = || sources.iter().enumerate().filter_map(|(slot, source)| Some((slot, (*source)?)));
        let differs = |(to, from): &(u32, u32)| to != from;
        let first_moves = carried().map(|(slot, _)| (last.registers[slot], first.registers[slot]));
        let moves = carried().map(|(slot, source)| (last.registers[slot], last.registers[source]));
        let (start, length) = (first.statements.start, first.statements.len());
        Some(Repeat {
            start,
            length,
            rounds: (last.statements.end - start) / length,
            first_moves: first_moves.filter(differs).collect(),
            moves: moves.filter(differs).collect(),
            steps,
        })
    }
}

/// The loops that can be made of the rounds of this `length` that fit in the `range`.
pub(super) fn repeats(forms: &Forms, range: Range<usize>, length: usize) -> Vec<Repeat> {
    let mut rounds = (0..range.len() / length).map(|index| range.start + index * length).map(|at| at..at + length);
    let Some(mut chain) = rounds.next().map(|first| Chain::new(forms, first)) else { return Vec::new() };
    let mut found = Vec::new();
    for round in rounds {
        if !chain.extend(Round::new(forms, round.clone())) {
            found.extend(std::mem::replace(&mut chain, Chain::new(forms, round)).finish());
        }
    }
    found.extend(chain.finish());
    found
}
