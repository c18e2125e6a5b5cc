//! Arithmetic that means the same here as in C++. Where C++ would overflow or wrap, it is refused.

use super::data::{Data, Element};
use super::tokens::Tokens;

/// The C++ type of a number, in the order in which arithmetic promotes them.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
enum Rank {
    Int,
    Size,
    Float,
    Double,
}

/// A number and its type. Every whole number that is allowed is exact as an `f64`.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(super) struct Number {
    rank: Rank,
    pub value: f64,
}

impl Number {
    fn new(rank: Rank, value: f64) -> Result<Self, String> {
        let (value, range, name) = match rank {
            // Adding zero turns -0.0, which no integer is, into 0.0.
            Rank::Int => (value.trunc() + 0.0, f64::from(i32::MIN)..=f64::from(i32::MAX), "an `int`"),
            Rank::Size => (value.trunc() + 0.0, 0.0..=f64::from(u32::MAX), "a size"),
            Rank::Float => (f64::from(value as f32), f64::MIN..=f64::MAX, "a `float`"),
            Rank::Double => (value, f64::MIN..=f64::MAX, "a `double`"),
        };
        if range.contains(&value) { Ok(Self { rank, value }) } else { Err(format!("{value} does not fit in {name}")) }
    }

    fn literal(token: &str) -> Option<Result<Self, String>> {
        let (digits, real) = token.strip_suffix('f').map_or((token, Rank::Double), |digits| (digits, Rank::Float));
        let value = digits.parse().ok().filter(|_| token.starts_with(|c: char| c.is_ascii_digit() || c == '.'))?;
        Some(match (digits.contains(['.', 'e', 'E']), real) {
            (true, _) => Self::new(real, value),
            (false, Rank::Float) => Err(format!("C++ needs a decimal point in `{token}`")),
            (false, _) if digits.len() > 1 && digits.starts_with('0') => Err(format!("C++ reads `{token}` as octal")),
            (false, _) => Self::new(Rank::Int, value),
        })
    }

    fn apply(self, operator: char, other: Self) -> Result<Self, String> {
        let rank = self.rank.max(other.rank);
        let (left, right) = (Self::new(rank, self.value)?.value, Self::new(rank, other.value)?.value);
        let value = match operator {
            '+' => left + right,
            '-' => left - right,
            '*' => left * right,
            _ if right == 0.0 => return Err("this divides by zero".into()),
            '/' => left / right,
            _ if rank > Rank::Size => return Err("`%` needs whole numbers".into()),
            _ => left % right,
        };
        Self::new(rank, value)
    }

    /// The number, if its type is a whole one and it is a `T`.
    pub fn whole<T: TryFrom<i64>>(self) -> Result<T, String> {
        if self.rank > Rank::Size {
            return Err(format!("a whole number is needed here, not {:?}", self.value));
        }
        T::try_from(self.value as i64).map_err(|_| format!("{} is out of range here", self.value))
    }

    /// The value that a variable of type `element` has once this is assigned to it.
    pub fn stored_in(self, element: Element) -> Result<f64, String> {
        match element {
            Element::Int => self.whole::<i32>().map(f64::from),
            Element::Unsigned => self.whole::<u32>().map(f64::from),
            Element::Float => Self::new(Rank::Float, self.value).map(|number| number.value),
            Element::Double => Ok(self.value),
        }
    }
}

/// An expression of numbers, constants, `sizeof` and perhaps the index `i`.
#[derive(Debug)]
pub(super) enum Formula {
    Number(Number),
    Index,
    Binary(Box<Self>, char, Box<Self>),
}

impl Formula {
    pub fn parse(tokens: &mut Tokens, data: &Data) -> Result<Self, String> {
        Self::chain(tokens, &['+', '-'], |tokens| {
            Self::chain(tokens, &['*', '/', '%'], |tokens| Self::operand(tokens, data))
        })
    }

    /// Reads a formula that does not depend on `i`.
    pub fn constant(tokens: &mut Tokens, data: &Data) -> Result<Number, String> {
        Self::parse(tokens, data)?.at(None)
    }

    fn chain(
        tokens: &mut Tokens,
        operators: &[char],
        operand: impl Fn(&mut Tokens) -> Result<Self, String>,
    ) -> Result<Self, String> {
        let mut left = operand(tokens)?;
        while let Some(operator) = tokens.peek().parse().ok().filter(|next| operators.contains(next)) {
            tokens.take();
            left = Self::Binary(Box::new(left), operator, Box::new(operand(tokens)?));
        }
        Ok(left)
    }

    fn operand(tokens: &mut Tokens, data: &Data) -> Result<Self, String> {
        if tokens.accept("(") {
            tokens.until(")", |tokens| Self::parse(tokens, data))
        } else if tokens.accept("-") {
            let sign = Self::Number(Number { rank: Rank::Int, value: -1.0 });
            Ok(Self::Binary(Box::new(sign), '*', Box::new(Self::operand(tokens, data)?)))
        } else if tokens.accept("i") {
            Ok(Self::Index)
        } else if tokens.accept("sizeof") {
            tokens.expect("(")?;
            let size = tokens.until(")", |tokens| tokens.choose("a type or a buffer", |name| data.size_of(name)))?;
            Number::new(Rank::Size, size as f64).map(Self::Number)
        } else {
            let constant = |name| data.constant(name).map(|value| Number::new(Rank::Int, value.into()));
            tokens
                .choose("a number or a constant", |token| Number::literal(token).or(constant(token)))?
                .map(Self::Number)
        }
    }

    /// The value for element `index`.
    pub fn at(&self, index: Option<u32>) -> Result<Number, String> {
        match self {
            Self::Number(number) => Ok(*number),
            Self::Index => Number::new(Rank::Int, index.ok_or("`i` has a value only in an array's formulas")?.into()),
            Self::Binary(left, operator, right) => left.at(index)?.apply(*operator, right.at(index)?),
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn value(text: &str) -> Result<f64, String> {
        Tokens::parse(text, |tokens| Formula::parse(tokens, &Data::default()))?.at(Some(7)).map(|number| number.value)
    }

    #[test]
    fn arithmetic_follows_cpp() {
        for (text, right) in [
            ("1 + 2 * i", 15.0),
            ("10 - 4 - 3", 3.0),
            ("-i / 2", -3.0),
            ("-i % 4", -3.0),
            ("i / 2 * 2.0", 6.0),
            ("i / 2.0", 3.5),
            ("(i + 1) * sizeof(double)", 64.0),
            ("16777216.0f + 1", 16_777_216.0),
            ("1e-1", 0.1),
        ] {
            assert_eq!(value(text), Ok(right), "{text}");
        }
    }

    #[test]
    fn what_cpp_would_read_otherwise_is_refused() {
        for text in
            ["010", "1--1", "65536 * 65536", "1 / 0", "1.5 % 2", "-1 * sizeof(int)", "2f", "inf", "1 // 2", "1e999"]
        {
            assert!(value(text).is_err(), "{text}");
        }
    }
}
