//! Rolls unrolled code up into loops again.
//!
//! The time to compile a twin grows faster than its number of sites, and a function with thousands of them has nearly
//! always been unrolled. A loop keeps the last of its *rounds* as it stands. Before each round, it moves the values that
//! the round starts from into the registers that the last one has them in.

mod form;
mod rounds;
mod search;

use rustc_hash::FxHashMap;

use self::form::{Forms, numbers};
use self::rounds::Repeat;
use super::writer::Writer;
use super::{Analysis, Body, Function, Instruction, Operand, Reached, Register, StateSpace, Statement, Type};
use crate::evidence::{SiteId, Stack};

/// A function's body, with loops for what repeats.
pub struct RolledBody {
    pub body: Body,
    /// By the index of a statement, the sites that it stands for.
    pub sites: FxHashMap<usize, RolledSites>,
}

/// The sites that one statement stands for.
#[derive(Clone, Debug)]
pub struct RolledSites {
    /// The site of the last round, or the only one.
    pub last: SiteId,
    pub rounds: u32,
    /// What a site's number grows by in each round.
    pub step: u32,
    /// In a loop, the register that counts the rounds. It reaches 0 in the last.
    pub counter: Option<Register>,
}

impl RolledSites {
    pub fn all(&self) -> impl Iterator<Item = SiteId> + use<> {
        let &Self { last, rounds, step, .. } = self;
        (0..rounds).rev().map(move |back| SiteId(last.0 - back * step))
    }
}

impl RolledBody {
    /// `None` for a function that is only declared.
    pub fn new(function: &Function, analysis: &Analysis, reached: &Reached) -> Option<Self> {
        let original = function.body.as_ref()?;
        // A register that is returned is used without being named.
        let repeats = match function.returns.iter().any(|result| result.space == StateSpace::Reg) {
            true => Vec::new(),
            false => search::repeats(&Forms::new(original, analysis, reached)),
        };
        let body =
            Body { registers: original.registers.clone(), variables: original.variables.clone(), ..Body::default() };
        let (mut this, mut next) = (Self { body, sites: FxHashMap::default() }, 0);
        for repeat in &repeats {
            (next..repeat.start).for_each(|at| this.keep(&original.statements[at], reached.sites[at]));
            this.add_loop(original, reached, repeat);
            next = repeat.end();
        }
        (next..original.statements.len()).for_each(|at| this.keep(&original.statements[at], reached.sites[at]));
        Some(this)
    }

    fn keep(&mut self, statement: &Statement, site: Option<SiteId>) {
        self.push(statement.clone(), site.map(|last| RolledSites { last, rounds: 1, step: 0, counter: None }));
    }

    fn push(&mut self, statement: Statement, sites: Option<RolledSites>) {
        self.sites.extend(sites.map(|sites| (self.body.statements.len(), sites)));
        self.body.statements.push(statement);
    }

    fn add_loop(&mut self, original: &Body, reached: &Reached, repeat: &Repeat) {
        let stack = &Stack::default();
        let writer = &mut Writer { body: &mut self.body, stack };
        let (again, done, counter) = (writer.label("again"), writer.label("done"), writer.register(Type::S32));
        let round = &Operand::Register(counter.clone());
        move_at_once(writer, &repeat.first_moves);
        writer.add("mov.s32", &[round, &Operand::Integer(1 - repeat.rounds as i64)]);
        writer.place(&again);
        writer.body.statements.push(Statement::Verbatim(".pragma \"nounroll\";".into()));

        let mut steps = repeat.steps.iter().copied();
        for at in repeat.end() - repeat.length..repeat.end() {
            let mut statement = original.statements[at].clone();
            if let Statement::Instruction(instruction) = &mut statement {
                vary(&mut Writer { body: &mut self.body, stack }, instruction, round, &mut steps);
            }
            // Sites are numbered in the order of their statements.
            let sites = reached.sites[at].zip(reached.sites[at - repeat.length]).map(|(last, before)| RolledSites {
                last,
                rounds: repeat.rounds as u32,
                step: last.0 - before.0,
                counter: Some(counter.clone()),
            });
            self.push(statement, sites);
        }

        let writer = &mut Writer { body: &mut self.body, stack };
        let is_last = writer.test("setp.eq.s32", round, &Operand::Integer(0));
        writer.branch(&done, Some(is_last));
        move_at_once(writer, &repeat.moves);
        writer.add("add.s32", &[round, round, &Operand::Integer(1)]);
        writer.branch(&again, None);
        writer.place(&done);
    }
}

/// Has the instruction's numbers grow by their `steps` in each round.
fn vary(writer: &mut Writer, instruction: &mut Instruction, round: &Operand, steps: &mut impl Iterator<Item = i32>) {
    let own_type = instruction.types().last().unwrap_or(Type::S32);
    for (number, step) in numbers(instruction).into_iter().zip(steps).filter(|&(_, step)| step != 0) {
        let (operand, (start, ty)) = match number {
            Operand::Address { base, .. } => {
                let start = writer.base(base);
                (&mut **base, start)
            }
            integer => {
                let start = (integer.clone(), own_type);
                (integer, start)
            }
        };
        let (mnemonic, ty) = if ty.size() == 8 { ("mad.wide.s32", Type::B64) } else { ("mad.lo.s32", Type::B32) };
        *operand = writer.compute(mnemonic, ty, &[round, &Operand::Integer(step.into()), &start]);
    }
}

/// Gives each first register the value that the second has now, even if that is one of the first too.
fn move_at_once(writer: &mut Writer, moves: &[(u32, u32)]) {
    let mut held = Vec::new();
    for &(to, from) in moves {
        let [to, from] = [to, from].map(|index| writer.body.registers[index as usize].clone());
        let mnemonic = if to.ty == Type::Pred { "mov.pred".into() } else { format!("mov.b{}", 8 * to.ty.size()) };
        let value = writer.compute(&mnemonic, to.ty, &[&Operand::Register(from)]);
        held.push((mnemonic, Operand::Register(to), value));
    }
    held.iter().for_each(|(mnemonic, to, value)| writer.add(mnemonic, &[to, value]));
}
