//! Parses the declarations of variables and parameters.

use super::MAX_DEPTH;
use super::tokens::{Parsed, Token, Tokens};
use crate::ptx::{Initial, Length, Linkage, Operand, StateSpace, Type, Variable};

/// What stands between the state space and the names in a declaration.
#[derive(Clone, Copy)]
pub(super) struct Qualifiers {
    pub element: Type,
    /// The number in `.v2` or `.v4`, or else 1.
    pub vector: u32,
    align: Option<u32>,
    managed: bool,
}

impl Tokens<'_> {
    pub fn qualifiers(&mut self) -> Parsed<Qualifiers> {
        let (mut element, mut vector, mut align, mut managed) = (None, 1, None, false);
        // After `.ptr` come hints on what a parameter points at, which say nothing of the parameter itself.
        let mut pointee = false;
        while let Token::Dotted(name) = self.token {
            self.advance();
            match name {
                "align" if pointee => _ = self.count()?,
                "align" => align = Some(self.count()?),
                "v2" => vector = 2,
                "v4" => vector = 4,
                "ptr" => pointee = true,
                "attribute" => managed |= self.attribute()?,
                _ if pointee => {}
                _ => element = Some(name.parse().map_err(|_| self.error(format!("`.{name}` is not a type")))?),
            }
        }
        if align.is_some_and(|align| !align.is_power_of_two()) {
            return Err(self.error("an alignment must be a power of two"));
        }
        Ok(Qualifiers { element: element.ok_or_else(|| self.unexpected("a type"))?, vector, align, managed })
    }

    /// Passes what follows `.attribute`, and says whether it holds `.managed`.
    pub fn attribute(&mut self) -> Parsed<bool> {
        self.expect('(')?;
        let text = self.through(')')?;
        if text.contains('(') {
            self.through(')')?;
        }
        Ok(text.contains(".managed"))
    }

    /// The dimensions and initialiser that follow `name`.
    pub fn variable(
        &mut self,
        name: &str,
        linkage: Option<Linkage>,
        space: StateSpace,
        qualifiers: Qualifiers,
    ) -> Parsed<Variable> {
        let Qualifiers { element, vector, align, managed } = qualifiers;
        let mut dimensions = Vec::new();
        while self.eat('[') {
            dimensions.push(if self.token == Token::Mark(']') { None } else { Some(self.integer::<u64>()?) });
            self.expect(']')?;
        }
        if vector > 1 {
            dimensions.push(Some(vector.into()));
        }
        if dimensions.len() > MAX_DEPTH {
            return Err(self.error(format!("`{name}` has too many dimensions")));
        }
        let mut initial = Vec::new();
        if self.eat('=') {
            self.initialiser(element, &dimensions, &mut initial)?;
        }
        let length = match elements(&dimensions) {
            _ if dimensions.is_empty() => Length::Scalar,
            Some(room) if initial.len() as u64 > room => {
                return Err(self.error(format!("`{name}` has too many values")));
            }
            Some(room) if room > MAX_ELEMENTS => return Err(self.error(format!("`{name}` is too large"))),
            Some(room) => Length::Fixed(room),
            None if initial.is_empty() => Length::Open,
            None => Length::Fixed(initial.len() as u64),
        };
        let align = align.unwrap_or(element.size() * vector);
        Ok(Variable { name: name.into(), linkage, space, managed, align, element, length, initial })
    }

    fn initialiser(&mut self, element: Type, dimensions: &[Option<u64>], values: &mut Vec<Initial>) -> Parsed<()> {
        let Some((_, inner)) = dimensions.split_first() else {
            values.push(self.initial(element)?);
            return Ok(());
        };
        let row = elements(inner).filter(|&row| row <= MAX_ROW).ok_or_else(|| self.error("the rows are too long"))?;
        self.expect('{')?;
        while !self.eat('}') {
            let end = values.len() + row as usize;
            self.initialiser(element, inner, values)?;
            values.resize(end, Initial::Bits(0));
            if self.token != Token::Mark('}') {
                self.expect(',')?;
            }
        }
        Ok(())
    }

    fn initial(&mut self, element: Type) -> Parsed<Initial> {
        if matches!(self.token, Token::Word(_)) {
            return self.address_value(None);
        }
        let bits = match (self.constant()?, element) {
            (Operand::Integer(mask), _) if self.eat('(') => {
                let address = self.address_value(Some((mask.trailing_zeros() / 8).min(7) as u8))?;
                self.expect(')')?;
                return Ok(address);
            }
            (Operand::Integer(value), Type::F32) => (value as f32).to_bits().into(),
            (Operand::Integer(value), Type::F64) => (value as f64).to_bits(),
            (Operand::Integer(value), _) => value as u64 & u64::MAX >> (64 - 8 * element.size().min(8)),
            (Operand::F64(bits), Type::F32) => (f64::from_bits(bits) as f32).to_bits().into(),
            (Operand::F32(bits), Type::F64) => f64::from(f32::from_bits(bits)).to_bits(),
            (Operand::F32(bits), Type::F32 | Type::B32) => bits.into(),
            (Operand::F64(bits), Type::F64 | Type::B64) => bits,
            (value, _) => return Err(self.error(format!("{value} is not a `.{element}`"))),
        };
        Ok(Initial::Bits(bits))
    }

    fn address_value(&mut self, byte: Option<u8>) -> Parsed<Initial> {
        let mut symbol = self.word()?;
        let generic = symbol == "generic" && self.eat('(');
        if generic {
            symbol = self.word()?;
            self.expect(')')?;
        }
        Ok(Initial::Address { symbol: symbol.into(), generic, offset: self.offset()?, byte })
    }
}

/// More than any device holds, and few enough that sums of sizes do not overflow.
const MAX_ELEMENTS: u64 = 1 << 40;

/// A short row of an initialiser is padded with zeros, so its length is bounded. nvcc writes no rows at all.
const MAX_ROW: u64 = 1 << 16;

/// The product of the dimensions, unless one is open.
fn elements(dimensions: &[Option<u64>]) -> Option<u64> {
    dimensions.iter().try_fold(1, |product: u64, &dimension| Some(product.saturating_mul(dimension?)))
}
