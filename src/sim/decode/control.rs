//! Branches, calls, and the instructions at which threads meet.

use super::Decoder;
use crate::ptx::{Builtin, Modifier, Opcode, Operand, Statement, Type};
use crate::sim::alu::{Decoded, Operands, Unknown};
use crate::sim::code::{Barrier, Call, Callee, Collective, Exchange, Op, Reduction, Shuffle, Slot, Vote};
use crate::sim::registers::Reg;

impl Decoder<'_, '_> {
    /// Its targets are indices of statements.
    pub(super) fn branch(&mut self) -> Decoded<Op> {
        let statement = |label: &str| self.scope.labels.get(label).copied().ok_or(Unknown);
        match &self.instruction.operands[..] {
            [Operand::Label(label)] => Ok(Op::Branch(statement(label)?)),
            [index, Operand::Label(list)] => {
                let Statement::Targets { labels, .. } = &self.scope.body.statements[statement(list)? as usize] else {
                    return Err(Unknown);
                };
                let targets = labels.iter().map(|label| statement(label)).collect::<Decoded<_>>()?;
                Ok(Op::Switch(self.source(index)?, targets))
            }
            _ => Err(Unknown),
        }
    }

    pub(super) fn call(&mut self) -> Decoded<Op> {
        let parts = self.instruction.call().ok_or(Unknown)?;
        let caller = self.builder.indices[&self.scope.function.name];
        let call =
            Box::new(Call { caller, arguments: self.slots(parts.arguments)?, results: self.slots(parts.returns)? });
        Ok(match parts.target {
            Operand::Function(name) => match self.builder.indices.get(name) {
                Some(&index) => Op::Call(Callee::Function(index), call),
                None => Op::Builtin(Builtin::named(name).ok_or(Unknown)?, call),
            },
            pointer => Op::Call(Callee::Pointer(self.source(pointer)?), call),
        })
    }

    fn slots(&self, parameters: &[Operand]) -> Decoded<Vec<Slot>> {
        let slot = |parameter: &Operand| match parameter {
            Operand::Variable(name) | Operand::Parameter(name) => self.scope.frame.slots.get(name).cloned(),
            _ => None,
        };
        parameters.iter().map(|parameter| slot(parameter).ok_or(Unknown)).collect()
    }

    pub(super) fn barrier(&mut self) -> Decoded<Op> {
        let instruction = self.instruction;
        let (tally, operands) = match &instruction.operands[..] {
            [target, rest @ .., condition] if instruction.has(Modifier::Red) => {
                let vote = instruction.modifiers().find_map(Vote::named).ok_or(Unknown)?;
                (Some((vote, self.condition(condition)?, self.target(target)?)), rest)
            }
            operands => (None, operands),
        };
        let sources = self.sources(operands)?;
        let (id, threads) = (*sources.first().ok_or(Unknown)?, sources.get(1).copied());
        Ok(Op::Barrier(Box::new(Barrier { id, threads, waits: !instruction.has(Modifier::Arrive), tally })))
    }

    pub(super) fn collective(&mut self) -> Decoded<Op> {
        let instruction = self.instruction;
        let mut op = match instruction.opcode {
            Opcode::Bar => Operands { instruction, targets: Vec::new(), sources: self.sources(&instruction.operands)? },
            _ => self.operands()?,
        };
        let kind = match op.opcode() {
            _ if !op.has(Modifier::Sync) => return Err(Unknown),
            Opcode::Bar => Exchange::Sync,
            Opcode::Shfl => Exchange::Shuffle(op.choice(Shuffle::named).ok_or(Unknown)?),
            Opcode::Vote => op.choice(Vote::named).map_or(Exchange::Ballot, Exchange::Vote),
            Opcode::Match if op.has(Modifier::Any) => Exchange::MatchAny,
            Opcode::Match => Exchange::MatchAll,
            Opcode::Elect => Exchange::Elect,
            _ if op.ty(0)?.is_float() => return Err(Unknown),
            _ => Exchange::Reduce(op.choice(Reduction::named).ok_or(Unknown)?, op.ty(0)?),
        };
        let members = op.sources.pop().ok_or(Unknown)?;
        let padded = |regs: &[Reg], index: usize| regs.get(index).copied().unwrap_or(Reg::SINK);
        let mut sources = std::array::from_fn(|index| padded(&op.sources, index));
        sources[0].wide &= instruction.types().any(|ty| ty == Type::B64);
        let results = std::array::from_fn(|index| padded(&op.targets, index));
        Ok(Op::Collective(Box::new(Collective { kind, members, sources, results })))
    }
}
