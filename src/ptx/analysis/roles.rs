//! What an instruction reads and writes, as far as that can be told without knowing every opcode.

use crate::evidence::Order;
use crate::ptx::{Instruction, Name, Operand, Register};

impl Instruction {
    /// The operand that it writes.
    pub(super) fn destination(&self) -> Option<&Operand> {
        let first = self.operands.first()?;
        let writes = match &*self.opcode {
            "bra" | "brx" | "nanosleep" | "stackrestore" => false,
            "bar" | "barrier" => self.has("red"),
            "call" => matches!(first, Operand::List(_)),
            _ => !matches!(first, Operand::Address { .. } | Operand::Texture(_)),
        };
        writes.then_some(first)
    }

    /// The operands that it reads.
    pub(super) fn sources(&self) -> &[Operand] {
        &self.operands[usize::from(self.destination().is_some())..]
    }

    pub(super) fn written(&self) -> Vec<&Register> {
        registers(self.destination())
    }

    /// The registers that it reads, with that of its guard.
    pub(super) fn read(&self) -> Vec<&Register> {
        let mut read = registers(self.sources());
        read.extend(self.guard.as_ref().map(|guard| &guard.predicate));
        read
    }

    /// Whether it does nothing but work out a result from its operands.
    pub(super) fn is_arithmetic(&self) -> bool {
        let collective =
            matches!(&*self.opcode, "shfl" | "vote" | "match" | "redux" | "activemask" | "bar" | "barrier");
        let plain = |operand: &Operand| match operand {
            Operand::Address { .. } | Operand::Texture(_) => false,
            Operand::Special(name) => !name.contains("clock") && !name.contains("timer"),
            _ => true,
        };
        self.destination().is_some() && !collective && self.call().is_none() && self.sources().iter().all(plain)
    }

    /// The memory order that it names, or `Plain`.
    pub(super) fn order(&self) -> Order {
        let named = |modifier: &Name| match &**modifier {
            "volatile" => Some(Order::Volatile),
            "relaxed" => Some(Order::Relaxed),
            "acquire" => Some(Order::Acquire),
            "release" => Some(Order::Release),
            "acq_rel" => Some(Order::AcquireRelease),
            _ => None,
        };
        self.modifiers.iter().find_map(named).unwrap_or(Order::Plain)
    }

    /// Whether it leaves the function or the kernel.
    pub(super) fn leaves(&self) -> bool {
        matches!(&*self.opcode, "ret" | "exit")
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
