//! Prints the tree as text that ptxas accepts. Lines and debug sections are left out.

use std::fmt::{self, Display, Formatter};

use super::{
    Body, Directive, Function, Initial, Instruction, Length, Module, Operand, StateSpace, Statement, Type, Variable,
};

/// Prints its items with commas between them.
struct Commas<I>(I);

impl<I: IntoIterator<Item: Display> + Clone> Display for Commas<I> {
    fn fmt(&self, f: &mut Formatter<'_>) -> fmt::Result {
        for (index, item) in self.0.clone().into_iter().enumerate() {
            write!(f, "{}{item}", if index == 0 { "" } else { ", " })?;
        }
        Ok(())
    }
}

/// Prints `+offset`, unless it is zero. PTX writes a negative one as `+-4`.
struct Offset(i64);

impl Display for Offset {
    fn fmt(&self, f: &mut Formatter<'_>) -> fmt::Result {
        if self.0 == 0 { Ok(()) } else { write!(f, "+{}", self.0) }
    }
}

impl Display for Module {
    fn fmt(&self, f: &mut Formatter<'_>) -> fmt::Result {
        writeln!(f, ".version {}.{}", self.version / 10, self.version % 10)?;
        writeln!(f, ".target {}\n.address_size 64", self.target)?;
        // Initialisers and bodies may name any function, so all are declared first.
        for function in &self.functions {
            // A kernel's directives belong to its definition alone.
            let directives = if function.entry { &[] } else { &function.directives[..] };
            writeln!(f, "{};", Signature(function, directives))?;
        }
        for variable in &self.variables {
            writeln!(f, "{variable};")?;
        }
        self.functions.iter().filter(|function| function.body.is_some()).try_for_each(|function| function.fmt(f))
    }
}

/// Prints what a function's declaration and definition have in common.
struct Signature<'a>(&'a Function, &'a [Directive]);

impl Display for Signature<'_> {
    fn fmt(&self, f: &mut Formatter<'_>) -> fmt::Result {
        let Self(function, directives) = self;
        if let Some(linkage) = function.linkage {
            write!(f, ".{linkage} ")?;
        }
        f.write_str(if function.entry { ".entry " } else { ".func " })?;
        if !function.returns.is_empty() {
            write!(f, "({}) ", Commas(&function.returns))?;
        }
        write!(f, "{}({})", function.name, Commas(&function.parameters))?;
        directives.iter().try_for_each(|directive| write!(f, " .{} {}", directive.name, Commas(&directive.values)))
    }
}

impl Display for Function {
    fn fmt(&self, f: &mut Formatter<'_>) -> fmt::Result {
        let Some(Body { registers, variables, statements, as_written, .. }) = &self.body else {
            return writeln!(f, "{};", Signature(self, &self.directives));
        };
        writeln!(f, "{}\n{{", Signature(self, &self.directives))?;
        let formal = || self.parameters.iter().chain(&self.returns).filter(|formal| formal.space == StateSpace::Reg);
        for register in registers.iter().filter(|register| formal().all(|formal| formal.name != register.name)) {
            writeln!(f, "\t.reg .{} {};", register.ty, register.name)?;
        }
        variables.iter().try_for_each(|variable| writeln!(f, "\t{variable};"))?;
        as_written.as_ref().unwrap_or(statements).iter().try_for_each(|statement| writeln!(f, "{statement}"))?;
        writeln!(f, "}}")
    }
}

/// The declaration, without a semicolon.
impl Display for Variable {
    fn fmt(&self, f: &mut Formatter<'_>) -> fmt::Result {
        if let Some(linkage) = self.linkage {
            write!(f, ".{linkage} ")?;
        }
        write!(f, ".{} ", self.space)?;
        if self.managed {
            f.write_str(".attribute(.managed) ")?;
        }
        if self.align != self.element.size() {
            write!(f, ".align {} ", self.align)?;
        }
        write!(f, ".{} {}", self.element, self.name)?;
        match self.length {
            Length::Scalar => {}
            Length::Fixed(elements) => write!(f, "[{elements}]")?,
            Length::Open => f.write_str("[]")?,
        }
        let values = Commas(self.initial.iter().map(|initial| Element(initial, self.element)));
        match self.length {
            _ if self.initial.is_empty() => Ok(()),
            Length::Scalar => write!(f, " = {values}"),
            _ => write!(f, " = {{{values}}}"),
        }
    }
}

/// Prints the first value of an element of this type.
struct Element<'a>(&'a Initial, Type);

impl Display for Element<'_> {
    fn fmt(&self, f: &mut Formatter<'_>) -> fmt::Result {
        match (self.0, self.1) {
            (Initial::Bits(bits), Type::F32) => Operand::F32(*bits as u32).fmt(f),
            (Initial::Bits(bits), Type::F64) => Operand::F64(*bits).fmt(f),
            (Initial::Bits(bits), _) => bits.fmt(f),
            (Initial::Address { symbol, generic, offset, byte }, _) => {
                let symbol = if *generic { format!("generic({symbol})") } else { symbol.to_string() };
                match byte {
                    Some(byte) => write!(f, "{:#X}({symbol}{})", 0xff_u64 << (8 * byte), Offset(*offset)),
                    None => write!(f, "{symbol}{}", Offset(*offset)),
                }
            }
        }
    }
}

impl Display for Statement {
    fn fmt(&self, f: &mut Formatter<'_>) -> fmt::Result {
        match self {
            Self::Label(name) => write!(f, "{name}:"),
            Self::Instruction(instruction) => write!(f, "\t{instruction}"),
            Self::Targets { name, labels } => write!(f, "{name}: .branchtargets {};", Commas(labels)),
            Self::Verbatim(text) => write!(f, "\t{text}"),
        }
    }
}

impl Instruction {
    /// The opcode with its suffixes: `ld.global.f32`.
    pub fn mnemonic(&self) -> String {
        self.suffixes.iter().fold(self.opcode.to_string(), |mnemonic, suffix| format!("{mnemonic}.{suffix}"))
    }
}

/// The whole instruction, with its guard and semicolon.
impl Display for Instruction {
    fn fmt(&self, f: &mut Formatter<'_>) -> fmt::Result {
        if let Some(guard) = &self.guard {
            write!(f, "@{}{} ", if guard.negated { "!" } else { "" }, guard.predicate.name)?;
        }
        self.opcode.fmt(f)?;
        self.suffixes.iter().try_for_each(|suffix| write!(f, ".{suffix}"))?;
        write!(f, "{}{};", if self.operands.is_empty() { "" } else { " " }, Commas(&self.operands))
    }
}

impl Display for Operand {
    fn fmt(&self, f: &mut Formatter<'_>) -> fmt::Result {
        match self {
            Self::Register(register) => f.write_str(&register.name),
            Self::Special(special) => special.fmt(f),
            Self::Variable(name) | Self::Parameter(name) | Self::Function(name) | Self::Label(name) => {
                f.write_str(name)
            }
            Self::Integer(value) => write!(f, "{value}"),
            Self::F32(bits) => write!(f, "0f{bits:08X}"),
            Self::F64(bits) => write!(f, "0d{bits:016X}"),
            Self::Sink => f.write_str("_"),
            Self::Not(register) => write!(f, "!{}", register.name),
            Self::Pair(first, second) => write!(f, "{first}|{second}"),
            Self::Vector(elements) => write!(f, "{{{}}}", Commas(elements)),
            Self::List(items) => write!(f, "({})", Commas(items)),
            Self::Address { base, offset } => write!(f, "[{base}{}]", Offset(*offset)),
            Self::Sum { base, offset } => write!(f, "{base}+{offset}"),
            Self::Texture(items) => write!(f, "[{}]", Commas(items)),
            Self::Part { register, negated, selector } => {
                write!(f, "{}{}", if *negated { "-" } else { "" }, register.name)?;
                selector.iter().try_for_each(|selector| write!(f, ".{selector}"))
            }
        }
    }
}
