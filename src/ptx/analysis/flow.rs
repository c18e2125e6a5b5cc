//! How control and values pass between the statements of one function.
//!
//! nvcc writes most registers once, and a register that it writes several times stands for one
//! variable. So values are followed by register, without regard to the order of statements.

use rustc_hash::FxHashSet;

use crate::ptx::{Body, Instruction, Opcode, Operand, Register, Statement};

/// An index into [`Body::statements`].
pub(super) type At = usize;

/// A set of registers, by index.
pub(super) type Registers = FxHashSet<u32>;

pub(super) struct Flow<'m> {
    pub body: &'m Body,
    successors: Vec<Vec<At>>,
    predecessors: Vec<Vec<At>>,
    writers: Vec<Vec<At>>,
    readers: Vec<Vec<At>>,
}

impl<'m> Flow<'m> {
    pub fn new(body: &'m Body) -> Self {
        let count = body.statements.len();
        let labels = body.labels();
        let place = |label: &str| labels.get(label).copied();
        let mut successors: Vec<Vec<At>> =
            (1..=count).map(|next| (next < count).then_some(next).into_iter().collect()).collect();
        let mut writers = vec![Vec::new(); body.registers.len()];
        let mut readers = writers.clone();
        for (at, instruction) in body.instructions() {
            instruction.written().iter().for_each(|register| writers[register.index as usize].push(at));
            instruction.read().iter().for_each(|register| readers[register.index as usize].push(at));
            if !matches!(instruction.opcode, Opcode::Bra | Opcode::Brx | Opcode::Ret | Opcode::Exit | Opcode::Trap) {
                continue;
            }
            if instruction.guard.is_none() {
                successors[at].clear();
            }
            if let Some(Operand::Label(label)) = instruction.operands.last()
                && let Some(target) = place(label)
            {
                match &body.statements[target] {
                    Statement::Targets { labels, .. } => {
                        successors[at].extend(labels.iter().filter_map(|label| place(label)))
                    }
                    _ => successors[at].push(target),
                }
            }
        }
        let mut predecessors = vec![Vec::new(); count];
        for (at, nexts) in successors.iter().enumerate() {
            nexts.iter().for_each(|&next| predecessors[next].push(at));
        }
        Self { body, successors, predecessors, writers, readers }
    }

    pub fn instruction(&self, at: At) -> Option<&'m Instruction> {
        match &self.body.statements[at] {
            Statement::Instruction(instruction) => Some(instruction),
            _ => None,
        }
    }

    fn instructions<'s>(&'s self, places: &'s [At]) -> impl Iterator<Item = (At, &'m Instruction)> + 's {
        places.iter().filter_map(|&at| Some((at, self.instruction(at)?)))
    }

    pub fn writers(&self, register: u32) -> impl Iterator<Item = (At, &'m Instruction)> {
        self.instructions(&self.writers[register as usize])
    }

    pub fn readers(&self, register: u32) -> impl Iterator<Item = (At, &'m Instruction)> {
        self.instructions(&self.readers[register as usize])
    }

    /// Whether anything reads an instruction's result.
    pub fn is_used(&self, instruction: &Instruction) -> bool {
        instruction.written().iter().any(|result| self.readers(result.index).next().is_some())
    }

    /// The instruction that gives a register its value, if there is just one and it has no guard.
    pub fn definition(&self, register: u32) -> Option<&'m Instruction> {
        match self.writers[register as usize][..] {
            [at] => self.instruction(at).filter(|instruction| instruction.guard.is_none()),
            _ => None,
        }
    }

    /// These registers and all that are worked out from them, without passing through memory.
    pub fn derived(&self, from: &[&Register]) -> Registers {
        let mut pending: Vec<u32> = from.iter().map(|register| register.index).collect();
        let mut derived: Registers = pending.iter().copied().collect();
        while let Some(register) = pending.pop() {
            for (_, reader) in self.readers(register).filter(|(_, reader)| reader.is_arithmetic()) {
                pending
                    .extend(reader.written().iter().map(|result| result.index).filter(|&index| derived.insert(index)));
            }
        }
        derived
    }

    /// The registers whose values depend on what is in memory, or in other lanes.
    pub fn fetched(&self) -> Registers {
        let fetches =
            |each: &Instruction| matches!(each.opcode, Opcode::Ld | Opcode::Atom | Opcode::Shfl) && each.is_public();
        let instructions = self.body.instructions().filter(|(_, each)| fetches(each));
        self.derived(&instructions.flat_map(|(_, each)| each.written()).collect::<Vec<_>>())
    }

    /// The branches and returns whose condition is among `values`.
    pub fn decisions(&self, values: &Registers) -> Vec<At> {
        let readers = values.iter().flat_map(|&register| self.readers(register));
        let decides =
            |reader: &Instruction| reader.is_guarded_by(values) && (reader.branch().is_some() || reader.leaves());
        readers.filter(|(_, reader)| decides(reader)).map(|(at, _)| at).collect()
    }

    /// Whether just one way on from a decision is in `set`.
    pub fn parts(&self, decision: At, set: impl Fn(At) -> bool) -> bool {
        self.successors(decision).iter().filter(|&&next| set(next)).count() == 1
    }

    pub fn predecessors(&self, at: At) -> &[At] {
        &self.predecessors[at]
    }

    pub fn successors(&self, at: At) -> &[At] {
        &self.successors[at]
    }

    /// For each statement, whether control can come to it from `starts`. It goes no further than a `stop`.
    pub fn after(&self, starts: &[At], stop: impl Fn(At) -> bool) -> Vec<bool> {
        flood(&self.successors, starts, stop)
    }

    /// For each statement, whether control can come from it to `ends` with no `stop` on the way.
    pub fn before(&self, ends: &[At], stop: impl Fn(At) -> bool) -> Vec<bool> {
        flood(&self.predecessors, ends, stop)
    }
}

fn flood(edges: &[Vec<At>], starts: &[At], stop: impl Fn(At) -> bool) -> Vec<bool> {
    let mut reached = vec![false; edges.len()];
    let mut pending = starts.to_vec();
    while let Some(at) = pending.pop() {
        if !std::mem::replace(&mut reached[at], true) && !stop(at) {
            pending.extend(&edges[at]);
        }
    }
    reached
}
