//! Arithmetic that means the same here as in C++. Where C++ would overflow or wrap, it is refused.

use super::data::{Data, Element};
use super::tokens::Tokens;

pub(super) const NO_INDEX: &str = "`i` has a value only in an array's formulas, and in a loop";

/// The C++ type of a number, in the order in which arithmetic promotes them.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
enum NumberType {
    Int,
    /// A `size_t` or an `unsigned`. They agree on all that does not wrap.
    Size,
    Float,
    Double,
}

/// A number and its type. Every whole number that is allowed is exact as an `f64`.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(super) struct Number {
    rank: NumberType,
    pub value: f64,
}

impl Number {
    fn new(rank: NumberType, value: f64) -> Result<Self, String> {
        let (value, range, name) = match rank {
            // Adding zero turns -0.0, which no integer is, into 0.0.
            NumberType::Int => (value.trunc() + 0.0, f64::from(i32::MIN)..=f64::from(i32::MAX), "an `int`"),
            NumberType::Size => (value.trunc() + 0.0, 0.0..=f64::from(u32::MAX), "a size or an `unsigned`"),
            NumberType::Float => (f64::from(value as f32), f64::MIN..=f64::MAX, "a `float`"),
            NumberType::Double => (value, f64::MIN..=f64::MAX, "a `double`"),
        };
        if range.contains(&value) { Ok(Self { rank, value }) } else { Err(format!("{value} does not fit in {name}")) }
    }

    /// What an element holds, which may be NaN or infinite.
    fn of(element: Element, value: f64) -> Self {
        let rank = match element {
            Element::Int | Element::UnsignedChar => NumberType::Int,
            Element::Unsigned => NumberType::Size,
            Element::Float => NumberType::Float,
            Element::Double => NumberType::Double,
        };
        Self { rank, value }
    }

    fn literal(token: &str) -> Option<Result<Self, String>> {
        let (digits, real) =
            token.strip_suffix('f').map_or((token, NumberType::Double), |digits| (digits, NumberType::Float));
        let value = digits.parse().ok().filter(|_| token.starts_with(|c: char| c.is_ascii_digit() || c == '.'))?;
        Some(match (digits.contains(['.', 'e', 'E']), real) {
            (true, _) => Self::new(real, value),
            (false, NumberType::Float) => Err(format!("C++ needs a decimal point in `{token}`")),
            (false, _) if digits.len() > 1 && digits.starts_with('0') => Err(format!("C++ reads `{token}` as octal")),
            (false, _) => Self::new(NumberType::Int, value),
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
            _ if rank > NumberType::Size => return Err("`%` needs whole numbers".into()),
            _ => left % right,
        };
        Self::new(rank, value)
    }

    /// The number, if its type is a whole one and it is a `T`.
    pub fn whole<T: TryFrom<i64>>(self) -> Result<T, String> {
        if self.rank > NumberType::Size {
            return Err(format!("a whole number is needed here, not {:?}", self.value));
        }
        T::try_from(self.value as i64).map_err(|_| format!("{} is out of range here", self.value))
    }

    /// The value that a variable of type `element` has once this is assigned to it.
    pub fn stored_in(self, element: Element) -> Result<f64, String> {
        match element {
            Element::Int => self.whole::<i32>().map(f64::from),
            Element::Unsigned => self.whole::<u32>().map(f64::from),
            Element::UnsignedChar => self.whole::<u8>().map(f64::from),
            Element::Float if self.rank == NumberType::Float => Ok(self.value),
            Element::Float => Self::new(NumberType::Float, self.value).map(|number| number.value),
            Element::Double => Ok(self.value),
        }
    }
}

/// One element of a buffer: `x`, `x[INDEX]`, `*d_x` or `d_x[INDEX]`.
#[derive(Clone, Debug, PartialEq)]
pub(super) struct Place {
    /// An index into [`Data::arrays`].
    pub array: usize,
    pub element: Element,
    pub on_device: bool,
    pub index: Formula,
}

impl Place {
    pub fn parse(tokens: &mut Tokens, data: &Data) -> Result<Self, String> {
        let (is_starred, name) = (tokens.accept("*"), tokens.peek());
        let (array, on_device) = tokens.choose("a buffer's name, alone or after `d_`", |name| data.array(name))?;
        let index = match (on_device || data.arrays[array].length.is_some(), is_starred) {
            (true, false) if tokens.accept("[") => tokens.until("]", |tokens| Formula::parse(tokens, data))?,
            (true, false) => return Err(format!("one element is needed here, such as `{name}[0]`")),
            (false, true) => return Err(format!("`{name}` is one value, and needs no `*`")),
            _ => Formula::Number(Number::of(Element::Int, 0.0)),
        };
        Ok(Self { array, element: data.arrays[array].element, on_device, index })
    }
}

/// Gives the value that a place has at an index.
pub(super) type Read<'a, E> = dyn FnMut(&Place, i64) -> Result<f64, E> + 'a;

/// An expression of numbers, constants, `sizeof`, and perhaps the index `i` and elements of buffers.
#[derive(Clone, Debug, PartialEq)]
pub(super) enum Formula {
    Number(Number),
    Index,
    Place(Box<Place>),
    Binary(Box<Self>, char, Box<Self>),
}

impl Formula {
    pub fn parse(tokens: &mut Tokens, data: &Data) -> Result<Self, String> {
        Self::chain(tokens, &['+', '-'], |tokens| {
            Self::chain(tokens, &['*', '/', '%'], |tokens| Self::operand(tokens, data))
        })
    }

    /// Reads a formula that depends neither on `i` nor on a buffer.
    pub fn constant(tokens: &mut Tokens, data: &Data) -> Result<Number, String> {
        Self::parse(tokens, data)?.at(None, &mut |_, _| Err("this cannot depend on what a buffer holds".into()))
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
            let sign = Self::Number(Number { rank: NumberType::Int, value: -1.0 });
            Ok(Self::Binary(Box::new(sign), '*', Box::new(Self::operand(tokens, data)?)))
        } else if tokens.accept("i") {
            Ok(Self::Index)
        } else if tokens.accept("sizeof") {
            tokens.expect("(")?;
            let size = tokens.until(")", |tokens| match tokens.accept_all("unsigned char") {
                true => Ok(Element::UnsignedChar.size()),
                false => tokens.choose("a type or a buffer", |name| data.size_of(name)),
            })?;
            Number::new(NumberType::Size, size as f64).map(Self::Number)
        } else if tokens.peek() == "*" || data.array(tokens.peek()).is_some() {
            Place::parse(tokens, data).map(|place| Self::Place(Box::new(place)))
        } else {
            let constant = |name| data.constant(name).map(|value| Number::new(NumberType::Int, value.into()));
            tokens
                .choose("a number or a constant", |token| Number::literal(token).or(constant(token)))?
                .map(Self::Number)
        }
    }

    /// The value for element `index`.
    pub fn at<E: From<String>>(&self, index: Option<u32>, read: &mut Read<E>) -> Result<Number, E> {
        Ok(match self {
            Self::Number(number) => *number,
            Self::Index => Number::of(Element::Int, index.ok_or_else(|| NO_INDEX.to_owned())?.into()),
            Self::Place(place) => {
                let index = place.index.at(index, read)?.whole()?;
                Number::of(place.element, read(place, index)?)
            }
            Self::Binary(left, operator, right) => left.at(index, read)?.apply(*operator, right.at(index, read)?)?,
        })
    }

    pub fn uses_index(&self) -> bool {
        match self {
            Self::Number(_) => false,
            Self::Index => true,
            Self::Place(place) => place.index.uses_index(),
            Self::Binary(left, _, right) => left.uses_index() || right.uses_index(),
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn value(text: &str) -> Result<f64, String> {
        let formula = Tokens::parse(text, |tokens| Formula::parse(tokens, &Data::default()))?;
        formula.at(Some(7), &mut |_, _| Err(String::new())).map(|number| number.value)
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

    proptest::proptest! {
        #![proptest_config(proptest::test_runner::Config { rng_seed: proptest::test_runner::RngSeed::Fixed(1), ..Default::default() })]
        #[test]
        fn brackets_change_no_value(text in r"(-?\(?(i|0|7|2147483647|1e38f|\.5|sizeof\(int\)|é)\)? [-+*/%] ){0,4}[i3]") {
            if let Ok(number) = value(&text) {
                proptest::prop_assert!(number.is_finite());
                proptest::prop_assert_eq!(value(&format!("({text})")), Ok(number));
            }
        }
    }
}
