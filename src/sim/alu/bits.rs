//! Logic, shifts and bit fields.

use super::{Decoded, Operands, Unknown, extend, is_signed, with_integer, with_word};
use crate::ptx::{Modifier, Opcode, Type};
use crate::sim::code::Compute;

pub fn decode(op: &Operands, ty: Type) -> Decoded<Compute> {
    let (width, clamps) = (u64::from(8 * ty.size()), op.has(Modifier::Clamp));
    let amount = move |bits: u64| if clamps { (bits as u32).min(32).into() } else { bits & 31 };
    match op.opcode() {
        Opcode::And => with_word!(ty, |T| op.binary(|a: T, b: T| a & b)),
        Opcode::Or => with_word!(ty, |T| op.binary(|a: T, b: T| a | b)),
        Opcode::Xor => with_word!(ty, |T| op.binary(|a: T, b: T| a ^ b)),
        Opcode::Not => with_word!(ty, |T| op.unary(|a: T| !a)),
        Opcode::Cnot => op.by_lane(move |[a, ..]| (extend(a, ty) == 0).into()),
        Opcode::Shl => with_word!(ty, |T| op.binary(T::unbounded_shl)),
        Opcode::Shr => with_integer!(ty, |T| op.binary(T::unbounded_shr)),
        Opcode::Shf => {
            let left = op.has(Modifier::L);
            op.ternary(move |low: u32, high: u32, by: u32| {
                let (both, by) = (u64::from(high) << 32 | u64::from(low), amount(by.into()));
                (if left { both << by >> 32 } else { both >> by }) as u32
            })
        }
        Opcode::Popc => with_word!(ty, |T| op.unary(T::count_ones)),
        Opcode::Clz => with_word!(ty, |T| op.unary(T::leading_zeros)),
        Opcode::Brev => with_word!(ty, |T| op.unary(T::reverse_bits)),
        Opcode::Lop3 if op.targets.len() == 1 => op.by_lane(|[a, b, c, table]| {
            let pick = |word: u64, set: u64| if set != 0 { word } else { !word };
            let rows = (0..8).filter(|row| table >> row & 1 != 0);
            rows.fold(0, |result, row| result | pick(a, row & 4) & pick(b, row & 2) & pick(c, row & 1))
        }),
        Opcode::Prmt => permute(op),
        Opcode::Bfind => {
            let as_shift = op.has(Modifier::Shiftamt);
            op.by_lane(move |[a, ..]| {
                let number = extend(a, ty);
                let position = number.max(!number).checked_ilog2().map(u64::from);
                position.map_or(u64::MAX, |position| if as_shift { width - 1 - position } else { position })
            })
        }
        Opcode::Bfe => op.by_lane(move |[a, start, length, _]| {
            field(extend(a, ty) >> (start & 0xff).min(width), (length & 0xff).min(width), ty)
        }),
        Opcode::Szext => op.by_lane(move |[a, length, ..]| field(extend(a, ty), amount(length), ty)),
        Opcode::Bfi => op.by_lane(|[part, whole, start, length]| {
            let start = start as u32 & 0xff;
            let place = ones(length & 0xff).unbounded_shl(start);
            whole & !place | part.unbounded_shl(start) & place
        }),
        Opcode::Bmsk => op.by_lane(move |[start, length, ..]| ones(amount(length)) << amount(start)),
        Opcode::Fns => {
            op.by_lane(|[mask, base, offset, _]| nth_set_bit(mask, base & 31, offset as i32).unwrap_or(u64::MAX))
        }
        _ => Err(Unknown),
    }
}

fn ones(count: u64) -> u64 {
    !u64::MAX.unbounded_shl(count as u32)
}

/// The lowest `length` bits of a number, extended as `ty` is.
fn field(number: i128, length: u64, ty: Type) -> u64 {
    let negative = is_signed(ty) && length > 0 && number >> (length - 1) & 1 != 0;
    if negative { number as u64 | !ones(length) } else { number as u64 & ones(length) }
}

fn nth_set_bit(mask: u64, base: u64, offset: i32) -> Option<u64> {
    let set = |bit: &u64| mask >> bit & 1 != 0;
    let skipped = offset.unsigned_abs().saturating_sub(1) as usize;
    match offset {
        0 => Some(base).filter(set),
        1.. => (base..32).filter(set).nth(skipped),
        _ => (0..=base).rev().filter(set).nth(skipped),
    }
}

fn permute(op: &Operands) -> Decoded<Compute> {
    /// Each mode as the four selectors among which it chooses.
    const MODES: [(Modifier, [u64; 4]); 6] = [
        (Modifier::F4e, [0x3210, 0x4321, 0x5432, 0x6543]),
        (Modifier::B4e, [0x5670, 0x6701, 0x7012, 0x0123]),
        (Modifier::Rc8, [0x0000, 0x1111, 0x2222, 0x3333]),
        (Modifier::Ecl, [0x3210, 0x3211, 0x3222, 0x3333]),
        (Modifier::Ecr, [0x0000, 0x1110, 0x2210, 0x3210]),
        (Modifier::Rc16, [0x1010, 0x3232, 0x1010, 0x3232]),
    ];
    let mode = MODES.into_iter().find(|&(mode, _)| op.has(mode));
    op.by_lane(move |[a, b, c, _]| {
        let selectors = mode.map_or(c, |(_, selectors)| selectors[c as usize & 3]);
        let bytes = (b << 32 | a & 0xffff_ffff).to_le_bytes();
        let picked = [0, 4, 8, 12].map(|shift| {
            let byte = bytes[(selectors >> shift & 7) as usize];
            if selectors >> shift & 8 != 0 { (byte as i8 >> 7) as u8 } else { byte }
        });
        u32::from_le_bytes(picked).into()
    })
}
