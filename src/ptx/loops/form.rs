//! The *form* of a statement: what remains without the registers and numbers that may differ between rounds.

use std::ops::Range;

use rustc_hash::FxHashMap;

use crate::evidence::{Origin, Site, SiteId, Space, Stack};
use crate::ptx::{
    Analysis, Body, Compound, Instruction, Modifier, Opcode, Operand, Reached, Register, StateSpace, Statement, Type,
};

#[derive(PartialEq, Eq, Hash)]
enum Form {
    /// With how far off each branch to it is.
    Label(Vec<isize>),
    Instruction(Instruction, Option<SiteForm>),
    /// A statement that must stay out of loops, by its index.
    Unique(usize),
}

/// All that a twin's code for a site depends on.
#[derive(PartialEq, Eq, Hash)]
struct SiteForm {
    site: Site,
    is_trusted: bool,
    is_quiet: bool,
    inset: Option<u64>,
}

impl SiteForm {
    fn new(analysis: &Analysis, id: SiteId) -> Self {
        let site = analysis.kernel.site(id);
        Self {
            site: Site { stack: Stack::default(), ..site.clone() },
            is_trusted: analysis.kernel.trusts(site),
            is_quiet: analysis.quiet.contains(&id),
            inset: analysis.bases.get(&id).map(|base| base.inset),
        }
    }
}

/// What one statement fills its form with.
#[derive(Default)]
pub(super) struct Filling {
    /// By index. Those that it reads come first.
    pub registers: Vec<u32>,
    pub reads: usize,
    pub numbers: Vec<i64>,
    /// How far off the label is that it branches to, or for a label, each branch to it.
    pub jumps: Vec<isize>,
    /// Whether it is spelt out from a load or store of a matrix. No loop can start or end just before such a part.
    pub is_matrix_part: bool,
    /// Whether it calls a hook in a twin.
    pub is_hooked: bool,
}

/// The statements of a body, each split into its form and the rest.
pub(super) struct Forms<'b> {
    pub body: &'b Body,
    /// Equal for statements of one form.
    pub numbers: Vec<u32>,
    pub fillings: Vec<Filling>,
    /// For each register, the statements from the first that names it to the last.
    pub spans: Vec<Range<usize>>,
}

impl<'b> Forms<'b> {
    pub fn new(body: &'b Body, analysis: &Analysis, reached: &Reached) -> Self {
        let mut this =
            Self { body, numbers: Vec::new(), fillings: Vec::new(), spans: vec![0..0; body.registers.len()] };
        let mut known = FxHashMap::default();
        for (at, (statement, jumps)) in body.statements.iter().zip(jumps(body)).enumerate() {
            let mut filling = Filling { jumps, ..Filling::default() };
            let form = match statement {
                Statement::Label(_) => Form::Label(filling.jumps.clone()),
                Statement::Instruction(instruction) => {
                    let form = filling.take_from(instruction, analysis, reached.sites[at]);
                    if can_roll(instruction) { form } else { Form::Unique(at) }
                }
                Statement::Targets { .. } | Statement::Verbatim(_) => Form::Unique(at),
            };
            for &register in &filling.registers {
                let span = &mut this.spans[register as usize];
                *span = if span.end == 0 { at } else { span.start }..at + 1;
            }
            let next = known.len() as u32;
            this.numbers.push(*known.entry(form).or_insert(next));
            this.fillings.push(filling);
        }
        this
    }
}

impl Filling {
    /// Takes an instruction's registers and numbers, and returns what remains.
    fn take_from(&mut self, instruction: &Instruction, analysis: &Analysis, id: Option<SiteId>) -> Form {
        let base = id.and_then(|id| analysis.bases.get(&id)).map(|base| &base.register);
        self.registers.extend(instruction.read().into_iter().chain(base).map(|register| register.index));
        self.reads = self.registers.len();
        self.registers.extend(instruction.written().into_iter().map(|register| register.index));
        self.is_matrix_part = matches!(instruction.part_of, Some(Compound::Matrix(_)));
        let is_local =
            |site: &Site| site.space == Some(Space::Local) || matches!(site.origin, Some(Origin::Local { .. }));
        self.is_hooked = id.is_some_and(|id| !is_local(analysis.kernel.site(id)));

        let mut form = Instruction { stack: Stack::default(), ..instruction.clone() };
        for number in numbers(&mut form) {
            if let Operand::Address { offset: value, .. } | Operand::Integer(value) = number {
                self.numbers.push(std::mem::take(value));
            }
        }
        form.guard.iter_mut().for_each(|guard| forget(&mut guard.predicate));
        form.operands.iter_mut().for_each(forget_registers);
        if let (Some(_), &[distance]) = (instruction.branch(), &self.jumps[..]) {
            form.operands = vec![Operand::Integer(distance as i64)];
        }
        Form::Instruction(form, id.map(|id| SiteForm::new(analysis, id)))
    }
}

/// For each statement, its [`Filling::jumps`].
fn jumps(body: &Body) -> Vec<Vec<isize>> {
    let (labels, mut jumps) = (body.labels(), vec![Vec::new(); body.statements.len()]);
    for (at, statement) in body.statements.iter().enumerate() {
        let named: Vec<_> = match statement {
            Statement::Instruction(instruction) => instruction.branch().into_iter().collect(),
            Statement::Targets { labels, .. } => labels.iter().collect(),
            _ => continue,
        };
        for &target in named.into_iter().filter_map(|name| labels.get(&**name)) {
            jumps[at].push(target as isize - at as isize);
            jumps[target].push(at as isize - target as isize);
        }
    }
    jumps
}

/// Whether all that it reads and writes is among its operands, and can be moved from one register to another.
fn can_roll(instruction: &Instruction) -> bool {
    use Opcode::{Addc, Brx, Call, Madc, Subc, Tcgen05, Unknown, Wgmma};
    let is_byte = |register: &&Register| register.ty.size() == 1 && register.ty != Type::Pred;
    !matches!(instruction.opcode, Addc | Subc | Madc | Brx | Call | Wgmma | Tcgen05 | Unknown(_))
        && !instruction.has(Modifier::Cc)
        && !instruction.read().iter().chain(&instruction.written()).any(is_byte)
}

/// The integers of an instruction that a register could stand for, and the addresses whose offset one could hold.
pub(super) fn numbers(instruction: &mut Instruction) -> Vec<&mut Operand> {
    use Opcode::{Add, And, Mov, Mul, Or, Setp, Sub, Xor};
    let is_word = |ty: Type| matches!(ty, Type::B32 | Type::U32 | Type::S32 | Type::B64 | Type::U64 | Type::S64);
    let has_integers =
        matches!(instruction.opcode, Add | Sub | Mul | Mov | Setp | And | Or | Xor) && instruction.types().all(is_word);
    let space = instruction.space();
    let can_vary = |operand: &&mut Operand| match operand {
        Operand::Integer(_) => has_integers,
        Operand::Address { base, .. } if space != Some(StateSpace::Param) => {
            base.register().is_some() || space.is_some() && matches!(**base, Operand::Variable(_))
        }
        _ => false,
    };
    let operands = instruction.operands.iter_mut().flat_map(|operand| match operand {
        Operand::List(items) => &mut items[..],
        other => std::slice::from_mut(other),
    });
    operands.filter(can_vary).collect()
}

/// Leaves nothing of a register but its type.
fn forget(register: &mut Register) {
    (register.name, register.index) = (Default::default(), 0);
}

fn forget_registers(operand: &mut Operand) {
    match operand {
        Operand::Register(register) | Operand::Not(register) | Operand::Part { register, .. } => forget(register),
        Operand::Pair(first, second) => [first, second].into_iter().for_each(|each| forget_registers(each)),
        Operand::Vector(items) | Operand::List(items) | Operand::Texture(items) => {
            items.iter_mut().for_each(forget_registers);
        }
        Operand::Address { base, .. } | Operand::Sum { base, .. } => forget_registers(base),
        _ => {}
    }
}
