//! Floating-point arithmetic.
//!
//! An approximate instruction gives the nearest number to the true result, which is within the error
//! that PTX allows but not always a GPU's bits.

use multiversion::multiversion;
use rustc_apfloat::ieee::Double;
use rustc_apfloat::{Float, Round, StatusAnd};

use super::format::{Format, Mode, Rounding, to_odd};
use super::{Decoded, Operands, Unknown, Value, with_float};
use crate::ptx::{Modifier, Opcode, StateSpace, Type};
use crate::sim::code::{Compute, Reduction, Update};
use crate::sim::registers::{Row, lanes_where};

pub fn decode(op: &Operands, ty: Type) -> Decoded<Compute> {
    let mode = Mode::new(op, ty)?;
    let is_approximate_quotient = *op.opcode() == Opcode::Div && op.has(Modifier::Approx);
    if mode.is_native()
        && !is_approximate_quotient
        && let Ok(compute) = native(op, ty)
    {
        return Ok(compute);
    }
    if ty == Type::F64 && mode.rounding != Rounding::Nearest {
        return directed(op, mode.rounding);
    }
    let f = exact(op, op.opcode())?;
    // The approximate double-precision instructions that flush work on the upper word alone.
    let kept = if ty == Type::F64 && mode.flushes { u64::MAX << 32 } else { u64::MAX };
    let general =
        op.by_lane(move |[a, b, c, _]| mode.apply([a & kept, b, c], |sources| f(sources, mode.rounding)) & kept)?;
    let (true, Ok(quick)) = (ty == Type::F32 && !mode.saturates, for_moderate_floats(op, mode)) else {
        return Ok(general);
    };
    let sources = op.sources.clone();
    Ok(Box::new(move |registers, lanes| {
        let is_moderate = sources.iter().all(|&source| immoderate(registers.row(source)) & lanes == 0);
        if is_moderate { quick(registers, lanes) } else { general(registers, lanes) }
    }))
}

/// The lanes whose `float` is neither zero nor between 2⁻⁴⁰ and 2⁴⁰ in size. Sums, products and quotients of the
/// others are never subnormal, so flushing makes no difference to them.
#[multiversion(targets("x86_64+avx2+fma+bmi1+bmi2+lzcnt+popcnt"), dispatcher = "direct")]
fn immoderate(row: &Row) -> u32 {
    const LEAST: u32 = (127 - 40) << 24;
    lanes_where(|lane| (row[lane] << 1 != 0) & ((row[lane] << 1).wrapping_sub(LEAST) >= 80 << 24))
}

/// Quicker code for the instructions of fast math and of the math library, which is right for moderate operands.
fn for_moderate_floats(op: &Operands, mode: Mode) -> Decoded<Compute> {
    match op.opcode() {
        _ if mode.rounding != Rounding::Nearest => Err(Unknown),
        Opcode::Ex2 | Opcode::Lg2 | Opcode::Sin | Opcode::Cos | Opcode::Tanh => {
            let (f, flushes) = (exact(op, op.opcode())?, mode.flushes);
            op.unary(move |a: f32| Mode { flushes, ..Mode::SINGLE }.write(f([a.into(); 3], Rounding::Nearest)) as u32)
        }
        _ => native(op, Type::F32),
    }
}

/// The update that `atom` or `red` makes to floating-point numbers.
pub fn atomic_update(op: &Operands, ty: Type) -> Decoded<Update> {
    if ty == Type::F64 {
        return Ok(Box::new(|old, added, _| (f64::from_bits(old) + f64::from_bits(added)).to_bits()));
    } else if ty == Type::F32 {
        let flushes = op.instruction.space() != Some(StateSpace::Shared);
        let settle = move |value: f32| if flushes { Format::Single.flush(value.into()) as f32 } else { value };
        let read = move |bits| settle(f32::from_register(bits));
        return Ok(Box::new(move |old, added, _| settle(read(old) + read(added)).to_register()));
    }
    let mode = Mode::new(op, ty)?;
    let f = match op.choice(Reduction::named) {
        Some(Reduction::Add) => exact(op, &Opcode::Add)?,
        Some(Reduction::Min) => exact(op, &Opcode::Min)?,
        Some(Reduction::Max) => exact(op, &Opcode::Max)?,
        _ => return Err(Unknown),
    };
    Ok(Box::new(move |old, operand, _| mode.apply([old, operand, 0], |sources| f(sources, mode.rounding))))
}

/// The lesser or greater of two numbers. A NaN loses, and the zeros are ordered.
macro_rules! extreme {
    ($a:expr, $b:expr, $wins:tt) => {
        if $b.is_nan() || $a $wins $b || ($a == $b && $a.signum() $wins $b.signum()) { $a } else { $b }
    };
}

/// The common instructions that the host's own vector instructions can do.
fn native(op: &Operands, ty: Type) -> Decoded<Compute> {
    let plain = op.instruction.suffixes.len() == 1;
    with_float!(ty, |T| match op.opcode() {
        Opcode::Add => op.binary(|a: T, b: T| a + b),
        Opcode::Sub => op.binary(|a: T, b: T| a - b),
        Opcode::Mul => op.binary(|a: T, b: T| a * b),
        Opcode::Fma | Opcode::Mad => op.ternary(T::mul_add),
        Opcode::Div => op.binary(|a: T, b: T| a / b),
        Opcode::Rcp => op.unary(T::recip),
        Opcode::Sqrt => op.unary(T::sqrt),
        Opcode::Rsqrt if ty == Type::F32 => op.unary(|a: f32| f64::from(a).sqrt().recip() as f32),
        Opcode::Neg => op.unary(|a: T| -a),
        Opcode::Abs => op.unary(T::abs),
        Opcode::Min if plain => op.binary(|a: T, b: T| extreme!(a, b, <)),
        Opcode::Max if plain => op.binary(|a: T, b: T| extreme!(a, b, >)),
        Opcode::CopySign if ty == Type::F32 => op.binary(|sign: u32, a: u32| sign & 1 << 31 | a & !(1 << 31)),
        Opcode::CopySign => op.binary(|sign: f64, a: f64| a.copysign(sign)),
        _ => Err(Unknown),
    })
}

/// An operation whose result can be rounded to a format narrower than a double without rounding twice.
fn exact(op: &Operands, opcode: &Opcode) -> Decoded<fn([f64; 3], Rounding) -> f64> {
    Ok(match opcode {
        Opcode::Add => |[a, b, _], rounding| sum(a, b, rounding),
        Opcode::Sub => |[a, b, _], rounding| sum(a, -b, rounding),
        Opcode::Mul => |[a, b, _], _| a * b,
        Opcode::Fma | Opcode::Mad if !op.has(Modifier::Oob) => |[a, b, c], rounding| sum(a * b, c, rounding),
        // It multiplies by a reciprocal, which is flushed.
        Opcode::Div if op.has(Modifier::Approx) => {
            |[a, b, _], _| if Format::Single.flush(1.0 / b) == 0.0 { a * (0.0 / b.signum()) } else { a / b }
        }
        Opcode::Div => |[a, b, _], _| a / b,
        Opcode::Rcp => |[a, ..], _| a.recip(),
        Opcode::Sqrt => |[a, ..], _| a.sqrt(),
        Opcode::Rsqrt => |[a, ..], _| a.sqrt().recip(),
        Opcode::Neg => |[a, ..], _| -a,
        Opcode::Abs => |[a, ..], _| a.abs(),
        Opcode::Min | Opcode::Max if op.has(Modifier::Abs) || op.sources.len() > 2 => return Err(Unknown),
        Opcode::Min if op.has(Modifier::PropagateNan) => {
            |[a, b, _], _| if a.is_nan() || b.is_nan() { f64::NAN } else { extreme!(a, b, <) }
        }
        Opcode::Max if op.has(Modifier::PropagateNan) => {
            |[a, b, _], _| if a.is_nan() || b.is_nan() { f64::NAN } else { extreme!(a, b, >) }
        }
        Opcode::Min => |[a, b, _], _| extreme!(a, b, <),
        Opcode::Max => |[a, b, _], _| extreme!(a, b, >),
        Opcode::Sin => |[a, ..], _| a.sin(),
        Opcode::Cos => |[a, ..], _| a.cos(),
        Opcode::Tanh => |[a, ..], _| a.tanh(),
        Opcode::Ex2 => |[a, ..], _| a.exp2(),
        Opcode::Lg2 => |[a, ..], _| a.log2(),
        _ => return Err(Unknown),
    })
}

/// `a + b`, rounded to odd.
fn sum(a: f64, b: f64, rounding: Rounding) -> f64 {
    let nearest = a + b;
    if nearest == 0.0 && rounding == Rounding::Down {
        return -(-a - b);
    }
    let b_part = nearest - a;
    to_odd(nearest, (a - (nearest - b_part)) + (b - b_part))
}

fn direction(rounding: Rounding) -> Round {
    match rounding {
        Rounding::Nearest => Round::NearestTiesToEven,
        Rounding::Zero => Round::TowardZero,
        Rounding::Down => Round::TowardNegative,
        Rounding::Up => Round::TowardPositive,
    }
}

pub(super) fn multiply_add(operands: [f64; 3], rounding: Rounding) -> f64 {
    let [a, b, c] = operands.map(|each| Double::from_bits(each.to_bits().into()));
    f64::from_bits(a.mul_add_r(b, c, direction(rounding)).value.to_bits() as u64)
}

/// Double-precision arithmetic that does not round to nearest.
fn directed(op: &Operands, rounding: Rounding) -> Decoded<Compute> {
    let round = direction(rounding);
    let f: fn([Double; 4], Round) -> StatusAnd<Double> = match op.opcode() {
        Opcode::Add => |[a, b, ..], round| a.add_r(b, round),
        Opcode::Sub => |[a, b, ..], round| a.sub_r(b, round),
        Opcode::Mul => |[a, b, ..], round| a.mul_r(b, round),
        Opcode::Fma | Opcode::Mad => |[a, b, c, _], round| a.mul_add_r(b, c, round),
        Opcode::Div => |[a, b, ..], round| a.div_r(b, round),
        Opcode::Rcp => |[a, ..], round| Double::from_u128(1).value.div_r(a, round),
        Opcode::Sqrt => return op.by_lane(move |[a, ..]| square_root(f64::from_bits(a), rounding).to_bits()),
        _ => return Err(Unknown),
    };
    op.by_lane(move |sources| f(sources.map(|bits| Double::from_bits(bits.into())), round).value.to_bits() as u64)
}

fn square_root(square: f64, rounding: Rounding) -> f64 {
    // Scaled up, so that the remainder cannot underflow.
    let scale = if square < 1.0 { 2f64.powi(200) } else { 1.0 };
    let square = square * scale * scale;
    let root = square.sqrt();
    rounding.correct(root, root.mul_add(-root, square)) / scale
}
