//! Integer arithmetic on the bytes or the halves of a word.

use super::{Decoded, Operands, Unknown, extend, reduce};
use crate::ptx::{Modifier, Opcode, Type};
use crate::sim::code::{Compute, Reduction};

/// The `index`th field of so many bits in a word, with a sign if `ty` has one.
fn field(word: u64, ty: Type, bits: u32, index: u32) -> i128 {
    extend(word << (32 - bits * (index + 1)), ty) >> (32 - bits)
}

fn pack(bits: u32, field: impl Fn(u32) -> i128) -> u64 {
    (0..32 / bits).fold(0, |word, index| word | (field(index) as u64 & ((1 << bits) - 1)) << (bits * index))
}

/// `dp4a` and `dp2a`.
pub fn dot_product(op: &Operands) -> Decoded<Compute> {
    let (terms, skipped) = (if *op.opcode() == Opcode::Dp4a { 4 } else { 2 }, if op.has(Modifier::Hi) { 2 } else { 0 });
    let [a_type, b_type] = [op.ty(0)?, op.ty(1)?];
    op.by_lane(move |[a, b, c, _]| {
        let products = (0..terms).map(|term| field(a, a_type, 32 / terms, term) * field(b, b_type, 8, term + skipped));
        c.wrapping_add(products.sum::<i128>() as u64)
    })
}

/// `vabsdiff4` and `vabsdiff2`.
pub fn absolute_difference(op: &Operands) -> Decoded<Compute> {
    let (bits, sums) = (if *op.opcode() == Opcode::VAbsDiff4 { 8 } else { 16 }, op.has(Modifier::Add));
    let [a_type, b_type] = [op.ty(1)?, op.ty(2)?];
    if op.has(Modifier::Sat) {
        return Err(Unknown);
    }
    op.by_lane(move |[a, b, c, _]| {
        let difference = |index| (field(a, a_type, bits, index) - field(b, b_type, bits, index)).abs();
        if sums { c.wrapping_add((0..32 / bits).map(difference).sum::<i128>() as u64) } else { pack(bits, difference) }
    })
}

/// `add`, `min` and `max` on `s16x2` and `u16x2`.
pub fn halves(op: &Operands) -> Decoded<Compute> {
    let (reduction, ty) =
        (Reduction::made_by(op.opcode()).ok_or(Unknown)?, if op.has(Modifier::S16x2) { Type::S16 } else { Type::U16 });
    let least = if op.has(Modifier::Relu) { 0 } else { i128::MIN };
    op.by_lane(move |[a, b, ..]| {
        pack(16, |half| extend(reduce(reduction, ty, a >> (16 * half), b >> (16 * half)), ty).max(least))
    })
}
