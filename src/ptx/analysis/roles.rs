//! What an instruction reads and writes, as far as that can be told without knowing every opcode.

use rustc_hash::FxHashSet;

use crate::evidence::Order;
use crate::ptx::{Instruction, Modifier, Opcode, Operand, Register, StateSpace};

impl Instruction {
    /// The operand that it writes.
    pub(super) fn destination(&self) -> Option<&Operand> {
        let first = self.operands.first()?;
        let writes = match self.opcode {
            Opcode::Bra | Opcode::Brx | Opcode::NanoSleep | Opcode::StackRestore => false,
            Opcode::Bar | Opcode::Barrier => self.has(Modifier::Red),
            Opcode::Call => matches!(first, Operand::List(_)),
            _ => !matches!(first, Operand::Address { .. } | Operand::Texture(_)),
        };
        writes.then_some(first)
    }

    /// The operands that it reads.
    pub(super) fn sources(&self) -> &[Operand] {
        &self.operands[usize::from(self.destination().is_some())..]
    }

    pub(in crate::ptx) fn written(&self) -> Vec<&Register> {
        registers(self.destination())
    }

    /// The registers that it reads, with that of its guard.
    pub(in crate::ptx) fn read(&self) -> Vec<&Register> {
        let mut read = registers(self.sources());
        read.extend(self.guard.as_ref().map(|guard| &guard.predicate));
        read
    }

    /// Whether it does nothing but work out a result from its operands.
    pub(super) fn is_arithmetic(&self) -> bool {
        let collective = matches!(
            self.opcode,
            Opcode::Shfl
                | Opcode::Vote
                | Opcode::Match
                | Opcode::Redux
                | Opcode::ActiveMask
                | Opcode::Bar
                | Opcode::Barrier
        );
        let plain = |operand: &Operand| match operand {
            Operand::Address { .. } | Operand::Texture(_) => false,
            Operand::Special(special) => !special.is_clock(),
            _ => true,
        };
        let collective = collective || self.needs_whole_warp();
        self.destination().is_some() && !collective && self.call().is_none() && self.sources().iter().all(plain)
    }

    /// The memory order that it names, or `Plain`.
    pub(super) fn order(&self) -> Order {
        let named = |modifier| match modifier {
            Modifier::Volatile => Some(Order::Volatile),
            Modifier::Relaxed => Some(Order::Relaxed),
            Modifier::Acquire => Some(Order::Acquire),
            Modifier::Release => Some(Order::Release),
            Modifier::AcqRel => Some(Order::AcquireRelease),
            _ => None,
        };
        self.modifiers().find_map(named).unwrap_or(Order::Plain)
    }

    /// Whether the memory that it names may be seen by other threads.
    pub(super) fn is_public(&self) -> bool {
        matches!(self.space(), None | Some(StateSpace::Global | StateSpace::Shared))
    }

    /// Whether its guard is among these registers.
    pub(super) fn is_guarded_by(&self, registers: &FxHashSet<u32>) -> bool {
        self.guard.as_ref().is_some_and(|guard| registers.contains(&guard.predicate.index))
    }

    /// Whether it leaves the function or the kernel.
    pub(super) fn leaves(&self) -> bool {
        matches!(self.opcode, Opcode::Ret | Opcode::Exit)
    }
}

/// Every register in some operands.
pub(super) fn registers<'a>(operands: impl IntoIterator<Item = &'a Operand>) -> Vec<&'a Register> {
    let mut found = Vec::new();
    for operand in operands {
        operand.each_leaf(&mut |leaf| found.extend(leaf.register()));
    }
    found
}
