//! Bits read as a number.

use std::fmt;
use std::ops::{Index, IndexMut};

use half::{bf16, f16};

/// The type of a number. Integers carry their size in bytes.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum NumberType {
    Signed(u8),
    Unsigned(u8),
    Half,
    BrainFloat,
    Float,
    Double,
}

impl NumberType {
    /// The likeliest type of `size` bytes.
    pub fn guess(size: u8, float: bool) -> Self {
        match (size, float) {
            (2, true) => Self::Half,
            (4, true) => Self::Float,
            (8, true) => Self::Double,
            (..=1, _) => Self::Unsigned(1),
            _ => Self::Signed(size.min(8)),
        }
    }

    pub fn size(self) -> u64 {
        match self {
            Self::Signed(size) | Self::Unsigned(size) => size.into(),
            Self::Half | Self::BrainFloat => 2,
            Self::Float => 4,
            Self::Double => 8,
        }
    }

    pub fn is_float(self) -> bool {
        !matches!(self, Self::Signed(_) | Self::Unsigned(_))
    }

    /// The number in the lowest of `bits`.
    #[inline]
    pub fn number(self, bits: u64) -> Number {
        Number { ty: self, bits: bits & u64::MAX >> (64 - 8 * self.size()) }
    }

    /// The number at the start of `bytes`, which are little-endian.
    #[inline]
    pub fn read(self, bytes: &[u8]) -> Number {
        self.number(bytes.iter().take(8).rev().fold(0, |bits, &byte| bits << 8 | u64::from(byte)))
    }

    /// For a floating-point type, the bits that are all set in infinity and NaN, and in nothing else.
    pub fn exponent_mask(self) -> Option<u64> {
        match self {
            Self::Half => Some(0x7c00),
            Self::BrainFloat => Some(0x7f80),
            Self::Float => Some(0x7f80 << 16),
            Self::Double => Some(0x7ff0 << 48),
            Self::Signed(_) | Self::Unsigned(_) => None,
        }
    }
}

/// The floating-point values that are not finite.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum NonFinite {
    Infinity,
    NaN,
}

/// One item for infinity, and one for NaN.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct ByNonFinite<T>(pub [T; 2]);

impl<T> ByNonFinite<T> {
    pub fn from_fn(item: impl FnMut(NonFinite) -> T) -> Self {
        Self([NonFinite::Infinity, NonFinite::NaN].map(item))
    }
}

impl<T> Index<NonFinite> for ByNonFinite<T> {
    type Output = T;

    fn index(&self, kind: NonFinite) -> &T {
        &self.0[kind as usize]
    }
}

impl<T> IndexMut<NonFinite> for ByNonFinite<T> {
    fn index_mut(&mut self, kind: NonFinite) -> &mut T {
        &mut self.0[kind as usize]
    }
}

/// A value and its type.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Number {
    pub ty: NumberType,
    pub bits: u64,
}

impl Number {
    #[inline]
    pub fn to_f64(self) -> f64 {
        match self.ty {
            NumberType::Signed(_) => self.signed() as f64,
            NumberType::Unsigned(_) => self.bits as f64,
            NumberType::Half => f16::from_bits(self.bits as u16).into(),
            NumberType::BrainFloat => bf16::from_bits(self.bits as u16).into(),
            NumberType::Float => f32::from_bits(self.bits as u32).into(),
            NumberType::Double => f64::from_bits(self.bits),
        }
    }

    fn signed(self) -> i64 {
        let spare = 64 - 8 * self.ty.size();
        (self.bits << spare) as i64 >> spare
    }

    /// Minus zero is zero too.
    #[inline]
    pub fn is_zero(self) -> bool {
        self.to_f64() == 0.0
    }

    #[inline]
    pub fn non_finite(self) -> Option<NonFinite> {
        let value = self.to_f64();
        (!value.is_finite()).then_some(if value.is_nan() { NonFinite::NaN } else { NonFinite::Infinity })
    }

    /// Whether two runs of one computation could give both, since devices round and order sums differently.
    pub fn is_close_to(self, other: Self) -> bool {
        let (a, b) = (self.to_f64(), other.to_f64());
        let is_near = a.is_nan() && b.is_nan() || a == b || (a - b).abs() / a.abs().max(b.abs()) < 1e-3;
        self.bits == other.bits || self.ty.is_float() && is_near
    }
}

/// As C's `%g` would print it, but for the names of what is not finite.
impl fmt::Display for Number {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let value = self.to_f64();
        match self.ty {
            NumberType::Signed(_) => self.signed().fmt(f),
            NumberType::Unsigned(_) => self.bits.fmt(f),
            _ if value == 0.0 => f.write_str("0"),
            _ if !value.is_finite() => value.fmt(f),
            _ => {
                let rounded: f64 = format!("{value:.5e}").parse().unwrap_or(value);
                if (1e-4..1e7).contains(&rounded.abs()) { rounded.fmt(f) } else { write!(f, "{rounded:e}") }
            }
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn float(value: f32) -> Number {
        NumberType::Float.number(value.to_bits().into())
    }

    #[test]
    fn numbers_print_briefly() {
        let printed = [0.1, -0.0, 1.0 / 3.0, 3e38, f32::NEG_INFINITY, f32::NAN].map(|value| float(value).to_string());
        assert_eq!(printed, ["0.1", "0", "0.333333", "3e38", "-inf", "NaN"]);
        assert_eq!(NumberType::Signed(2).read(&[0xfe, 0xff, 1]).to_string(), "-2");
    }

    #[test]
    fn nothing_finite_is_close_to_zero_or_infinity() {
        assert!(float(1.0).is_close_to(float(1.0001)) && float(f32::NAN).is_close_to(float(-f32::NAN)));
        assert!(!float(0.0).is_close_to(float(1e-30)) && !float(f32::INFINITY).is_close_to(float(3e38)));
        assert_eq!(NumberType::Signed(4).number(u64::MAX).non_finite(), None);
    }
}
