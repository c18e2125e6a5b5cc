//! Spells out each `cp.async` as a load and a store, and each bulk copy as a loop of them.
//!
//! A GPU may finish the copy at once, so this is one of the ways in which it can run. A store to shared
//! memory is marked as [`Compound::AsyncCopy`]: its bytes may not be touched until it has been waited for.

use super::writer::{Writer, at, data};
use super::{Compound, Guard, Instruction, Modifier, Name, Opcode, Operand, StateSpace, Suffix, Type};

/// The bytes that each round of a bulk copy moves. Its size and addresses must be multiples of this.
const BULK_STEP: u32 = 16;

/// `None`, with nothing written, for any other instruction.
pub(super) fn spell_out(instruction: &Instruction, maps_addresses: bool, writer: &mut Writer) -> Option<()> {
    let guard = instruction.guard.as_ref();
    match instruction.opcode {
        _ if instruction.names_cluster_memory() && maps_addresses => return None,
        Opcode::Mbarrier if instruction.names_cluster_memory() => {
            let own = |suffix: &Suffix| match suffix {
                Suffix::Space(space, _) => Suffix::Space(*space, None),
                other => other.clone(),
            };
            writer
                .push(Instruction { suffixes: instruction.suffixes.iter().map(own).collect(), ..instruction.clone() });
        }
        Opcode::Cp if instruction.has(Modifier::Bulk) => {
            let copy = BulkCopy::of(instruction)?;
            writer.under(guard, |writer| copy.write(writer));
        }
        Opcode::Cp => {
            let copy = AsyncCopy::of(instruction)?;
            writer.under(guard, |writer| copy.write(writer));
        }
        _ => return None,
    }
    Some(())
}

impl Instruction {
    /// Whether it can address the shared memory of another block of its cluster.
    pub(super) fn names_cluster_memory(&self) -> bool {
        self.suffixes.iter().any(|suffix| matches!(suffix, Suffix::Space(_, Some(part)) if &**part == "cluster"))
    }
}

/// The operands of a copy, without its hint for the cache.
fn operands(copy: &Instruction) -> Option<&[Operand]> {
    copy.operands.get(..copy.operands.len().checked_sub(copy.has(Modifier::CacheHint).into())?)
}

/// The operands of a `cp.async`.
struct AsyncCopy<'a> {
    to: &'a Operand,
    from: &'a Operand,
    /// 4, 8 or 16 bytes.
    size: i64,
    /// How many of them are read, or a predicate under which none is. The rest become zero.
    read: Option<&'a Operand>,
}

impl<'a> AsyncCopy<'a> {
    fn of(instruction: &'a Instruction) -> Option<Self> {
        let to_shared = instruction.spaces().eq([StateSpace::Shared, StateSpace::Global]);
        match *operands(instruction)? {
            [ref to, ref from, Operand::Integer(size @ (4 | 8 | 16)), ref rest @ ..] if to_shared => {
                Some(Self { to, from, size, read: rest.first().filter(|&read| *read != Operand::Integer(size)) })
            }
            _ => None,
        }
    }

    fn write(&self, writer: &mut Writer) {
        let words = writer.registers(Type::B32, self.size as usize / 4);
        let ((suffix, data), store) = (data(&words, Type::B32), writer.label("store"));
        if let Some(read) = self.read {
            words.iter().for_each(|word| writer.add("mov.b32", &[word, &Operand::Integer(0)]));
            match read {
                Operand::Register(ignore) if ignore.ty == Type::Pred => {
                    writer.branch(&store, Some(Guard { predicate: ignore.clone(), negated: false }));
                }
                count => self.read_part(count, &words, &store, writer),
            }
        }
        writer.add(&format!("ld.global.{suffix}"), &[&data, self.from]);
        writer.place(&store);
        writer.add_part(Compound::AsyncCopy, None, &format!("st.shared.{suffix}"), &[self.to, &data]);
    }

    /// If `count` is less than the copy's size, shifts that many bytes into `words`, last first, and goes to `store`.
    fn read_part(&self, count: &Operand, words: &[Operand], store: &Name, writer: &mut Writer) {
        let Operand::Address { base, offset } = self.from else { return };
        let (again, whole) = (writer.label("again"), writer.label("whole"));
        let [zero, one, eight] = [0, 1, 8].map(Operand::Integer);
        let left = writer.compute("mov.b32", Type::B32, &[count]);
        let is_whole = writer.test("setp.ge.u32", &left, &Operand::Integer(self.size));
        writer.branch(&whole, Some(is_whole));
        writer.place(&again);
        let is_done = writer.test("setp.eq.u32", &left, &zero);
        writer.branch(store, Some(is_done));
        writer.add("sub.s32", &[&left, &left, &one]);
        let index = writer.compute("cvt.u64.u32", Type::B64, &[&left]);
        let address = writer.compute("mov.u64", Type::B64, &[base]);
        writer.add("add.s64", &[&address, &address, &index]);
        let byte = writer.compute("ld.global.u8", Type::B32, &[&at(&address, *offset)]);
        for pair in words.windows(2).rev() {
            writer.add("shf.l.wrap.b32", &[&pair[1], &pair[0], &pair[1], &eight]);
        }
        writer.add("shl.b32", &[&words[0], &words[0], &eight]);
        writer.add("or.b32", &[&words[0], &words[0], &byte]);
        writer.branch(&again, None);
        writer.place(&whole);
    }
}

/// The operands of a `cp.async.bulk` between global and shared memory.
struct BulkCopy<'a> {
    /// The base and offset of its destination, and of its source.
    ends: [(&'a Operand, i64); 2],
    size: &'a Operand,
    /// The `mbarrier` that counts the bytes of a copy to shared memory. A copy from there has none.
    barrier: Option<&'a Operand>,
}

impl<'a> BulkCopy<'a> {
    fn of(instruction: &'a Instruction) -> Option<Self> {
        use StateSpace::{Global, Shared};
        let (size, barrier) = match operands(instruction)? {
            _ if instruction.has(Modifier::Tensor) || instruction.has(Modifier::Reduce) => return None,
            [_, _, size, barrier @ Operand::Address { .. }] if instruction.spaces().eq([Shared, Global]) => {
                (size, Some(barrier))
            }
            [_, _, size] if instruction.spaces().eq([Global, Shared]) => (size, None),
            _ => return None,
        };
        let mut addresses = instruction.addresses();
        Some(Self { ends: [addresses.next()?, addresses.next()?], size, barrier })
    }

    fn write(&self, writer: &mut Writer) {
        let (again, over, step) = (writer.label("again"), writer.label("over"), Operand::Integer(BULK_STEP.into()));
        let cursors = self.ends.map(|(base, _)| writer.base(base));
        let [to, from] = [0, 1].map(|end| at(&cursors[end].0, self.ends[end].1));
        let (suffix, data) = data(&writer.registers(Type::B32, BULK_STEP as usize / 4), Type::B32);
        let left = writer.compute("mov.b32", Type::B32, &[self.size]);
        writer.place(&again);
        let is_done = writer.test("setp.le.s32", &left, &Operand::Integer(0));
        writer.branch(&over, Some(is_done));
        if self.barrier.is_some() {
            writer.add(&format!("ld.global.{suffix}"), &[&data, &from]);
            writer.add_part(Compound::AsyncCopy, None, &format!("st.shared.{suffix}"), &[&to, &data]);
        } else {
            writer.add(&format!("ld.shared.{suffix}"), &[&data, &from]);
            writer.add(&format!("st.global.{suffix}"), &[&to, &data]);
        }
        cursors.iter().for_each(|(cursor, ty)| writer.add(&format!("add.{ty}"), &[cursor, cursor, &step]));
        writer.add("sub.s32", &[&left, &left, &step]);
        writer.branch(&again, None);
        writer.place(&over);
        if let Some(barrier) = self.barrier {
            writer.add("fence.acq_rel.cta", &[]);
            let complete = "mbarrier.complete_tx.relaxed.cta.shared.b64";
            writer.add_part(Compound::AsyncCopy, None, complete, &[barrier, self.size]);
        }
    }
}
