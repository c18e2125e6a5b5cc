//! `cvt`.

use super::format::{Format, Mode, Rounding, to_odd};
use super::integer::saturate;
use super::{Decoded, Operands, Unknown, extend};
use crate::ptx::Type;
use crate::sim::code::Compute;

pub fn decode(op: &Operands) -> Decoded<Compute> {
    let (to, from) = (op.ty(0)?, op.ty(1)?);
    if op.has("pack") || op.has("rs") {
        return Err(Unknown);
    }
    native(op, to, from).or_else(|_| match (to.is_float(), from.is_float()) {
        (false, false) if op.has("sat") => op.by_lane(move |[a, ..]| saturate(extend(a, from), to)),
        (false, false) => op.by_lane(move |[a, ..]| extend(extend(a, from) as u64, to) as u64),
        (false, true) => float_to_integer(op, to, Mode::new(op, from)?),
        (true, false) => integer_to_float(op, Mode::new(op, to)?, from),
        (true, true) => float_to_float(op, Mode::new(op, to)?, Mode::new(op, from)?),
    })
}

/// The common conversions, which Rust's own do in the same way.
fn native(op: &Operands, to: Type, from: Type) -> Decoded<Compute> {
    use Type::{F32, F64, S16, S32, S64, U16, U32, U64};
    let rounding = match &op.instruction.modifiers[..] {
        [_, _] => "",
        [rounding, _, _] => rounding,
        _ => return Err(Unknown),
    };
    match (rounding, to, from) {
        ("", U64 | S64, U32) => op.unary(|a: u32| u64::from(a)),
        ("", U64 | S64, S32) => op.unary(|a: i32| i64::from(a)),
        ("", U32 | S32, U32 | S32 | U64 | S64) => op.unary(|a: u32| a),
        ("", U32 | S32, U16) | ("", U16, U32 | S32 | U64 | S64) => op.unary(|a: u16| u32::from(a)),
        ("", U32 | S32, S16) => op.unary(|a: i16| i32::from(a)),
        ("", F64, F32) => op.unary(|a: f32| f64::from(a)),
        ("rn", F32, F64) => op.unary(|a: f64| a as f32),
        ("rn", F32, S32) => op.unary(|a: i32| a as f32),
        ("rn", F32, U32) => op.unary(|a: u32| a as f32),
        ("rn", F64, S32) => op.unary(|a: i32| f64::from(a)),
        ("rzi", S32, F32) => op.unary(|a: f32| a as i32),
        ("rni", S32, F32) => op.unary(|a: f32| a.round_ties_even() as i32),
        ("sat", F32, F32) => op.unary(|a: f32| if a > 0.0 { a.min(1.0) } else { 0.0 }),
        ("rni", F32, F32) => op.unary(f32::round_ties_even),
        ("rzi", F32, F32) => op.unary(f32::trunc),
        ("rmi", F32, F32) => op.unary(f32::floor),
        _ => Err(Unknown),
    }
}

fn float_to_integer(op: &Operands, to: Type, from: Mode) -> Decoded<Compute> {
    let top_bit = extend(1 << (8 * to.size() - 1), to) as u64;
    let nan = if from.format == Format::Double || to.size() == 8 { top_bit } else { 0 };
    op.by_lane(move |[a, ..]| {
        let value = from.rounding.to_integer(from.read(a));
        if value.is_nan() { nan } else { saturate(value as i128, to) }
    })
}

fn integer_to_float(op: &Operands, to: Mode, from: Type) -> Decoded<Compute> {
    op.by_lane(move |[a, ..]| {
        let number = extend(a, from);
        let nearest = number as f64;
        let error = (number - nearest as i128) as f64;
        to.write(if to.format == Format::Double { to.rounding.correct(nearest, error) } else { to_odd(nearest, error) })
    })
}

fn float_to_float(op: &Operands, to: Mode, from: Mode) -> Decoded<Compute> {
    let integral: Option<Rounding> =
        op.choice().filter(|_| ["rni", "rzi", "rmi", "rpi"].iter().any(|name| op.has(name)));
    let convert = move |bits| {
        let value = from.read(bits);
        to.write(integral.map_or(value, |rounding| rounding.to_integer(value)))
    };
    op.by_lane(move |[a, b, ..]| if to.packed { convert(a) << 16 | convert(b) } else { convert(a) })
}
