//! Floating-point formats, and rounding to them.
//!
//! A double holds every value of the narrower formats with bits to spare. So their arithmetic is done
//! in doubles, with an inexact result rounded to odd, and rounding that once more is still right.

use half::{bf16, f16};

use super::{Decoded, Unknown, Value};
use crate::ptx::{Modifier, Opcode, Type};

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum Rounding {
    #[default]
    Nearest,
    Zero,
    Down,
    Up,
}

impl Rounding {
    pub fn named(modifier: Modifier) -> Option<Self> {
        Some(match modifier {
            Modifier::Rn | Modifier::Rni => Self::Nearest,
            Modifier::Rz | Modifier::Rzi => Self::Zero,
            Modifier::Rm | Modifier::Rmi => Self::Down,
            Modifier::Rp | Modifier::Rpi => Self::Up,
            _ => return None,
        })
    }

    #[inline(always)]
    pub fn to_integer(self, value: f64) -> f64 {
        match self {
            Self::Nearest => value.round_ties_even(),
            Self::Zero => value.trunc(),
            Self::Down => value.floor(),
            Self::Up => value.ceil(),
        }
    }

    /// Rounds a double that was rounded to nearest, given the sign of what that left out.
    pub fn correct(self, nearest: f64, error: f64) -> f64 {
        let (down, up) = (error < 0.0, error > 0.0);
        match self {
            Self::Down if down => nearest.next_down(),
            Self::Up if up => nearest.next_up(),
            Self::Zero if down && nearest > 0.0 => nearest.next_down(),
            Self::Zero if up && nearest < 0.0 => nearest.next_up(),
            _ => nearest,
        }
    }
}

/// Of the two doubles around `nearest + error`, the one whose last bit is set.
pub fn to_odd(nearest: f64, error: f64) -> f64 {
    let away = if error > 0.0 { Rounding::Up } else { Rounding::Down };
    if nearest.to_bits() & 1 == 0 { away.correct(nearest, error) } else { nearest }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Format {
    Half,
    Bfloat,
    Single,
    Double,
}

impl Format {
    /// The format of a type's numbers, and whether it packs two of them.
    pub fn of(ty: Type) -> Decoded<(Self, bool)> {
        let format = match ty {
            Type::F16 | Type::F16x2 => Self::Half,
            Type::Bf16 | Type::Bf16x2 => Self::Bfloat,
            Type::F32 => Self::Single,
            Type::F64 => Self::Double,
            _ => return Err(Unknown),
        };
        Ok((format, matches!(ty, Type::F16x2 | Type::Bf16x2)))
    }

    /// The least normal number, the greatest finite one, and the gap after 1.
    #[inline(always)]
    pub fn limits(self) -> [f64; 3] {
        match self {
            Self::Half => [f16::MIN_POSITIVE, f16::MAX, f16::EPSILON].map(f16::to_f64_const),
            Self::Bfloat => [bf16::MIN_POSITIVE, bf16::MAX, bf16::EPSILON].map(bf16::to_f64_const),
            Self::Single => [f32::MIN_POSITIVE, f32::MAX, f32::EPSILON].map(f64::from),
            Self::Double => [f64::MIN_POSITIVE, f64::MAX, f64::EPSILON],
        }
    }

    #[inline]
    pub fn read(self, bits: u64) -> f64 {
        match self {
            Self::Half => f16::from_bits(bits as u16).into(),
            Self::Bfloat => bf16::from_bits(bits as u16).into(),
            Self::Single => f32::from_register(bits).into(),
            Self::Double => f64::from_bits(bits),
        }
    }

    /// The bits of a value that the format holds exactly.
    #[inline]
    pub fn write(self, value: f64) -> u64 {
        match self {
            Self::Half | Self::Bfloat if value.is_nan() => 0x7fff,
            Self::Half => f16::from_f32(value as f32).to_bits().into(),
            Self::Bfloat => bf16::from_f32(value as f32).to_bits().into(),
            Self::Single => (value as f32).to_register(),
            Self::Double => value.to_bits(),
        }
    }

    #[inline]
    pub fn round(self, value: f64, rounding: Rounding) -> f64 {
        if self == Self::Double || !value.is_finite() {
            return value;
        } else if (self, rounding) == (Self::Single, Rounding::Nearest) {
            return (value as f32).into();
        }
        let [least, greatest, epsilon] = self.limits();
        let power_of_two = f64::from_bits(value.to_bits() & f64::INFINITY.to_bits());
        let gap = power_of_two.max(least) * epsilon;
        let rounded = rounding.to_integer(value / gap) * gap;
        match (rounding, value > 0.0) {
            _ if rounded.abs() <= greatest => rounded,
            (Rounding::Nearest, _) | (Rounding::Up, true) | (Rounding::Down, false) => f64::INFINITY.copysign(value),
            _ => greatest.copysign(value),
        }
    }

    /// Makes a subnormal number zero.
    #[inline(always)]
    pub fn flush(self, value: f64) -> f64 {
        if value.abs() < self.limits()[0] { 0f64.copysign(value) } else { value }
    }
}

/// How an instruction reads and writes the numbers of one format.
#[derive(Clone, Copy, Debug)]
pub struct Mode {
    pub format: Format,
    /// Whether a register holds two numbers.
    pub packed: bool,
    pub rounding: Rounding,
    pub flushes: bool,
    pub saturates: bool,
    pub relu: bool,
    pub finite: bool,
}

impl Mode {
    /// That of a `float` instruction with no modifier.
    pub const SINGLE: Self = Self {
        format: Format::Single,
        packed: false,
        rounding: Rounding::Nearest,
        flushes: false,
        saturates: false,
        relu: false,
        finite: false,
    };

    pub fn new(op: &super::Operands, ty: Type) -> Decoded<Self> {
        let (format, packed) = Format::of(ty)?;
        Ok(Self {
            format,
            packed,
            rounding: op.choice(Rounding::named).unwrap_or_default(),
            // A conversion flushes only on its single-precision side.
            flushes: op.has(Modifier::Ftz) && (*op.opcode() != Opcode::Cvt || format == Format::Single),
            saturates: op.has(Modifier::Sat),
            relu: op.has(Modifier::Relu),
            finite: op.has(Modifier::Satfinite),
        })
    }

    /// Whether Rust's own arithmetic does the same.
    pub fn is_native(self) -> bool {
        matches!(self.format, Format::Single | Format::Double)
            && self.rounding == Rounding::Nearest
            && !(self.flushes || self.saturates)
    }

    #[inline]
    pub fn read(self, bits: u64) -> f64 {
        let value = self.format.read(bits);
        if self.flushes { self.format.flush(value) } else { value }
    }

    #[inline]
    pub fn write(self, exact: f64) -> u64 {
        let mut value = self.format.round(exact, self.rounding);
        // What counts is whether it would be subnormal if it were rounded with all its digits.
        let least = self.format.limits()[0];
        if self.flushes && exact.abs() < least && self.format.round(2.0 * exact, self.rounding).abs() < 2.0 * least {
            value = 0f64.copysign(value);
        }
        if self.saturates {
            value = if value > 0.0 { value.min(1.0) } else { 0.0 };
        }
        if self.relu && value <= 0.0 {
            value = 0.0;
        }
        if self.finite && value.is_infinite() {
            value = self.format.limits()[1].copysign(value);
        }
        self.format.write(value)
    }

    /// Applies `f` to the numbers in three registers, or to each half of them.
    #[inline]
    pub fn apply(self, sources: [u64; 3], f: impl Fn([f64; 3]) -> f64) -> u64 {
        let [a, b, c] = sources;
        let part =
            |shift: u32| self.write(f([self.read(a >> shift), self.read(b >> shift), self.read(c >> shift)])) << shift;
        if self.packed { part(0) | part(16) } else { part(0) }
    }
}
