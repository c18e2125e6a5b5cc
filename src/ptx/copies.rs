//! Spells out each `cp.async` as a load and a store, so that both devices and every check see its accesses.
//!
//! A GPU may finish the copy at once, so this is one of the ways in which it can run. The store is marked
//! as [deferred](Instruction::deferred): its bytes may not be touched until the thread has waited for it.

use super::mnemonic::split;
use super::{Body, Guard, Instruction, Modifier, Name, Opcode, Operand, Register, StateSpace, Statement, Type};
use crate::evidence::Stack;

/// The operands of a `cp.async`.
struct Copy<'a> {
    to: &'a Operand,
    from: &'a Operand,
    /// 4, 8 or 16 bytes.
    size: i64,
    /// How many of them are read, or a predicate under which none is. The rest become zero.
    read: Option<&'a Operand>,
}

impl<'a> Copy<'a> {
    fn of(instruction: &'a Instruction) -> Option<Self> {
        let is_copy = instruction.opcode == Opcode::Cp
            && instruction.spaces().eq([StateSpace::Shared, StateSpace::Global])
            && !instruction.has(Modifier::Bulk);
        let count = instruction.operands.len().checked_sub(instruction.has(Modifier::CacheHint).into())?;
        match instruction.operands[..count] {
            [ref to, ref from, Operand::Integer(size @ (4 | 8 | 16)), ref rest @ ..] if is_copy => {
                Some(Self { to, from, size, read: rest.first().filter(|&read| *read != Operand::Integer(size)) })
            }
            _ => None,
        }
    }
}

pub(super) fn spell_out(body: &mut Body) {
    if body.instructions().all(|(_, instruction)| Copy::of(instruction).is_none()) {
        return;
    }
    let written = std::mem::take(&mut body.statements);
    for statement in &written {
        if let Statement::Instruction(instruction) = statement
            && let Some(copy) = Copy::of(instruction)
        {
            Writer { body, stack: &instruction.stack }.copy(&copy, instruction.guard.as_ref());
        } else {
            body.statements.push(statement.clone());
        }
    }
    body.as_written = Some(written);
}

/// Adds instructions to a body, all on one line of the source.
struct Writer<'b> {
    body: &'b mut Body,
    stack: &'b Stack,
}

impl Writer<'_> {
    fn copy(&mut self, copy: &Copy, guard: Option<&Guard>) {
        let words: Vec<_> = (0..copy.size / 4).map(|_| Operand::Register(self.register(Type::B32))).collect();
        let (suffix, data) = match &words[..] {
            [word] => ("b32".into(), word.clone()),
            _ => (format!("v{}.b32", words.len()), Operand::Vector(words.clone())),
        };
        let (store, end) = (self.label("store"), self.label("end"));
        if let Some(Guard { predicate, negated }) = guard {
            self.branch(&end, Some(Guard { predicate: predicate.clone(), negated: !negated }));
        }
        if let Some(read) = copy.read {
            words.iter().for_each(|word| self.add("mov.b32", &[word, &Operand::Integer(0)]));
            match read {
                Operand::Register(ignore) if ignore.ty == Type::Pred => self.branch_if(&store, ignore),
                count => self.read_part(copy, count, &words, &store),
            }
        }
        self.add(&format!("ld.global.{suffix}"), &[&data, copy.from]);
        self.body.statements.push(Statement::Label(store));
        let write = self.instruction(&format!("st.shared.{suffix}"), &[copy.to, &data]);
        self.body.statements.push(Statement::Instruction(Instruction { deferred: true, ..write }));
        self.body.statements.push(Statement::Label(end));
    }

    /// If `count` is less than the copy's size, shifts that many bytes into `words`, last first, and goes to `store`.
    fn read_part(&mut self, copy: &Copy, count: &Operand, words: &[Operand], store: &Name) {
        let Operand::Address { base, offset } = copy.from else { return };
        let (test, again, whole) = (self.register(Type::Pred), self.label("again"), self.label("whole"));
        let [left, byte, index, address] =
            [Type::B32, Type::B32, Type::B64, Type::B64].map(|ty| Operand::Register(self.register(ty)));
        let (holds, [zero, one, eight]) = (Operand::Register(test.clone()), [0, 1, 8].map(Operand::Integer));
        self.add("mov.b32", &[&left, count]);
        self.add("setp.ge.u32", &[&holds, &left, &Operand::Integer(copy.size)]);
        self.branch_if(&whole, &test);
        self.body.statements.push(Statement::Label(again.clone()));
        self.add("setp.eq.u32", &[&holds, &left, &zero]);
        self.branch_if(store, &test);
        self.add("sub.s32", &[&left, &left, &one]);
        self.add("cvt.u64.u32", &[&index, &left]);
        self.add("mov.u64", &[&address, base]);
        self.add("add.s64", &[&address, &address, &index]);
        self.add("ld.global.u8", &[&byte, &Operand::Address { base: Box::new(address), offset: *offset }]);
        for pair in words.windows(2).rev() {
            self.add("shf.l.wrap.b32", &[&pair[1], &pair[0], &pair[1], &eight]);
        }
        self.add("shl.b32", &[&words[0], &words[0], &eight]);
        self.add("or.b32", &[&words[0], &words[0], &byte]);
        self.branch(&again, None);
        self.body.statements.push(Statement::Label(whole));
    }

    fn register(&mut self, ty: Type) -> Register {
        let index = self.body.registers.len() as u32;
        let register = Register { name: format!("%pitfalls_copy{index}").into(), index, ty };
        self.body.registers.push(register.clone());
        register
    }

    /// A name that no other copy has, since each adds registers.
    fn label(&self, purpose: &str) -> Name {
        format!("$pitfalls_{purpose}{}", self.body.registers.len()).into()
    }

    fn branch_if(&mut self, label: &Name, predicate: &Register) {
        self.branch(label, Some(Guard { predicate: predicate.clone(), negated: false }));
    }

    fn branch(&mut self, label: &Name, guard: Option<Guard>) {
        let branch = Instruction { guard, ..self.instruction("bra", &[&Operand::Label(label.clone())]) };
        self.body.statements.push(Statement::Instruction(branch));
    }

    fn add(&mut self, mnemonic: &str, operands: &[&Operand]) {
        self.body.statements.push(Statement::Instruction(self.instruction(mnemonic, operands)));
    }

    fn instruction(&self, mnemonic: &str, operands: &[&Operand]) -> Instruction {
        let (opcode, suffixes) = split(mnemonic);
        let operands = operands.iter().copied().cloned().collect();
        Instruction { guard: None, opcode, suffixes, operands, stack: self.stack.clone(), deferred: false }
    }
}
