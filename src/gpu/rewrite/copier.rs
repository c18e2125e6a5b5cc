//! A function's copy in the making, and the ways to add code to it.

use std::collections::BTreeSet;
use std::fmt::Display;

use rustc_hash::FxHashMap;

use super::hooks;
use super::objects::Object;
use crate::evidence::SiteId;
use crate::ptx::{Analysis, Body, Guard, Instruction, Module, Name, Operand, StateSpace, Statement};

/// The register with the number of the site that is being copied. In a loop that depends on the round.
pub(super) const SITE: &str = "%pitfalls_site";

/// What the functions of one twin have in common.
pub(super) struct TwinBuilder<'m> {
    pub module: &'m Module,
    pub analysis: &'m Analysis,
    /// The name of each function's copy.
    pub names: FxHashMap<Name, Name>,
    /// The functions that a pointer may lead to.
    pub pointed_at: Vec<Name>,
    pub may_race: bool,
    pub publishes: bool,
    /// Whether threads meet at barriers or warp operations, so that it matters who has left.
    pub meets: bool,
    /// Whether its blocks keep cells for shared memory, which they may have to give back.
    pub has_cells: bool,
    pub objects: Vec<Object>,
    /// Whether it is compiled apart from its kernel's module.
    pub alone: bool,
    /// See [`Twin::borrowed`](super::Twin::borrowed).
    pub borrowed: Vec<Name>,
}

/// Appends formatted PTX to a copier.
macro_rules! emit {
    ($copier:expr, $($text:tt)*) => { $copier.statements.push(Statement::Verbatim(format!($($text)*))) };
}
pub(super) use emit;

/// A function's copy in the making.
pub(super) struct FunctionCopier<'f, 'm> {
    pub twin: &'f mut TwinBuilder<'m>,
    pub body: &'f Body,
    pub statements: Vec<Statement>,
    /// The variables that its registers stand for.
    pub borrowed: BTreeSet<Name>,
    /// A call of `malloc` whose result has not been loaded yet, and the parameter that holds that.
    pub malloc: Option<(SiteId, Operand)>,
    /// A store of a matrix, and how many accesses are still to be checked before it is made.
    pub matrix: Option<(Instruction, usize)>,
    /// Whether the warp has been checked for missing lanes since any could last go another way.
    pub has_checked_warp: bool,
}

impl<'f> FunctionCopier<'f, '_> {
    pub fn keep(&mut self, instruction: &Instruction) {
        self.statements.push(Statement::Instruction(instruction.clone()));
    }

    pub fn call(&mut self, hook: &str, arguments: &[&dyn Display]) {
        self.statements.push(hooks::call(hook, arguments));
    }

    /// Adds code that is skipped where `guard`, such as `@!%p1`, holds.
    pub fn unless(&mut self, guard: &str, add: impl FnOnce(&mut Self)) {
        let label = format!("$pitfalls_skip{}", self.statements.len());
        emit!(self, "{guard} bra {label};");
        add(self);
        emit!(self, "{label}:");
    }

    /// Runs `hooked` with the instruction stripped of its guard, in code that the guard skips as a whole.
    pub fn under_guard(&mut self, instruction: &Instruction, hooked: impl FnOnce(&mut Self, &Instruction)) {
        let Some(Guard { predicate, negated }) = &instruction.guard else { return hooked(self, instruction) };
        let opposite = format!("@{}{}", if *negated { "" } else { "!" }, predicate.name);
        self.unless(&opposite, |this| hooked(this, &Instruction { guard: None, ..instruction.clone() }));
    }

    /// The variable that holds the function's local arrays.
    pub fn frame(&self) -> Option<&'f str> {
        self.body.variables.iter().find(|each| each.space == StateSpace::Local).map(|each| &*each.name)
    }
}
