//! Parses literals and constant expressions.

use super::MAX_DEPTH;
use super::tokens::{Parsed, Token, Tokens};
use crate::ptx::Operand;

fn literal(text: &str) -> Option<Operand> {
    let integer = |digits: &str, radix| {
        let digits = digits.strip_suffix('U').unwrap_or(digits);
        u64::from_str_radix(digits, radix).ok().map(|value| Operand::Integer(value as i64))
    };
    match text.split_at_checked(2) {
        Some(("0f" | "0F", bits)) => u32::from_str_radix(bits, 16).ok().map(Operand::F32),
        Some(("0d" | "0D", bits)) => u64::from_str_radix(bits, 16).ok().map(Operand::F64),
        Some(("0x" | "0X", digits)) => integer(digits, 16),
        Some(("0b" | "0B", digits)) => integer(digits, 2),
        _ if text.contains(['.', 'e', 'E']) => text.parse().ok().map(|value: f64| Operand::F64(value.to_bits())),
        _ => integer(text, if text.starts_with('0') { 8 } else { 10 }),
    }
}

type Operator = fn(i64, i64) -> Option<i64>;

impl Tokens<'_> {
    /// A number, which may be written as an expression.
    pub fn constant(&mut self) -> Parsed<Operand> {
        self.expression(0, 0)
    }

    /// A whole number that fits `T`.
    pub fn integer<T: TryFrom<i64>>(&mut self) -> Parsed<T> {
        let value = self.constant()?;
        self.whole(&value)?.try_into().map_err(|_| self.error(format!("{value} is out of range")))
    }

    /// A count, with no operators after it.
    pub fn count(&mut self) -> Parsed<u32> {
        self.read(|token| match token {
            Token::Number(text) => match literal(text)? {
                Operand::Integer(value) => value.try_into().ok(),
                _ => None,
            },
            _ => None,
        })
        .ok_or_else(|| self.unexpected("a count"))
    }

    /// What is added to a name, as in `+8` or `-4`; 0 if nothing is.
    pub fn offset(&mut self) -> Parsed<i64> {
        if matches!(self.token, Token::Mark('+' | '-')) { self.integer() } else { Ok(0) }
    }

    fn whole(&self, value: &Operand) -> Parsed<i64> {
        match value {
            Operand::Integer(value) => Ok(*value),
            _ => Err(self.error("expected a whole number")),
        }
    }

    /// The operator in view, with its precedence and the number of marks in it.
    fn operator(&self) -> Option<(u8, usize, Operator)> {
        let Token::Mark(mark) = self.token else { return None };
        Some(match mark {
            '|' => (1, 1, |a, b| Some(a | b)),
            '^' => (2, 1, |a, b| Some(a ^ b)),
            '&' => (3, 1, |a, b| Some(a & b)),
            '<' if self.followed_by(b'<') => (4, 2, |a, b| a.checked_shl(b.try_into().ok()?)),
            '>' if self.followed_by(b'>') => (4, 2, |a, b| a.checked_shr(b.try_into().ok()?)),
            '+' => (5, 1, |a, b| Some(a.wrapping_add(b))),
            '-' => (5, 1, |a, b| Some(a.wrapping_sub(b))),
            '*' => (6, 1, |a, b| Some(a.wrapping_mul(b))),
            '/' => (6, 1, i64::checked_div),
            '%' => (6, 1, i64::checked_rem),
            _ => return None,
        })
    }

    /// An expression whose operators all bind more tightly than `above`.
    fn expression(&mut self, above: u8, depth: usize) -> Parsed<Operand> {
        let mut left = self.term(depth)?;
        while let Some((precedence, marks, apply)) = self.operator().filter(|operator| operator.0 > above) {
            for _ in 0..marks {
                self.advance();
            }
            let right = self.expression(precedence, depth + 1)?;
            let value = apply(self.whole(&left)?, self.whole(&right)?);
            left = Operand::Integer(value.ok_or_else(|| self.error("the expression has no value"))?);
        }
        Ok(left)
    }

    fn term(&mut self, depth: usize) -> Parsed<Operand> {
        if depth > MAX_DEPTH {
            return Err(self.error("the expression is nested too deeply"));
        }
        if self.eat('(') {
            let value = self.expression(0, depth + 1)?;
            self.expect(')')?;
            Ok(value)
        } else if self.eat('+') {
            self.term(depth + 1)
        } else if self.eat('-') {
            Ok(match self.term(depth + 1)? {
                Operand::F32(bits) => Operand::F32(bits ^ 1 << 31),
                Operand::F64(bits) => Operand::F64(bits ^ 1 << 63),
                value => Operand::Integer(self.whole(&value)?.wrapping_neg()),
            })
        } else if self.eat('~') {
            let value = self.term(depth + 1)?;
            Ok(Operand::Integer(!self.whole(&value)?))
        } else {
            self.read(|token| match token {
                Token::Number(text) => literal(text),
                Token::Word("WARP_SZ") => Some(Operand::Integer(32)),
                _ => None,
            })
            .ok_or_else(|| self.unexpected("a number"))
        }
    }
}
