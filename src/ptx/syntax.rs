//! The syntax tree. It holds any instruction, including those of a PTX that is newer than this code.
//!
//! Nested scopes are gone: a body is flat, and each of its names is unique in it and hides no name of the module.

use std::sync::Arc;

use rustc_hash::FxHashMap;

use super::BasePointer;
use super::mnemonic::{Modifier, Opcode, Suffix};
use super::predefined::{Builtin, Special};
use super::types::{Name, StateSpace, Type};
use crate::evidence::{Location, Stack};

/// Who else sees a name.
#[derive(Clone, Copy, Debug, PartialEq, Eq, strum::Display, strum::EnumString)]
#[strum(serialize_all = "lowercase")]
pub enum Linkage {
    Extern,
    Visible,
    Weak,
    Common,
}

/// A variable or a parameter.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Variable {
    pub name: Name,
    pub linkage: Option<Linkage>,
    pub space: StateSpace,
    /// Declared `__managed__`.
    pub managed: bool,
    /// A power of two: what `.align` says, or else the natural alignment.
    pub align: u32,
    pub element: Type,
    pub length: Length,
    /// The first elements. The rest are zero in global and constant memory.
    pub initial: Vec<Initial>,
}

impl Variable {
    /// The size in bytes; 0 for an array of open length.
    pub fn size(&self) -> u64 {
        let elements = match self.length {
            Length::Scalar => 1,
            Length::Fixed(elements) => elements,
            Length::Open => 0,
        };
        elements.saturating_mul(self.element.size().into())
    }
}

/// How many elements a variable has, all dimensions together.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Length {
    Scalar,
    Fixed(u64),
    /// `[]`, as an `extern __shared__` array has.
    Open,
}

/// The first value of one element of a variable.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Initial {
    /// A number, as the bits of the element's type.
    Bits(u64),
    /// The address of a variable or function, plus `offset`: in the generic space or in its own.
    /// With `byte`, only that byte of the address, counted from the lowest.
    Address { symbol: Name, generic: bool, offset: i64, byte: Option<u8> },
}

/// A kernel or a device function.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Function {
    pub name: Name,
    pub linkage: Option<Linkage>,
    /// Whether it is a kernel.
    pub entry: bool,
    pub returns: Vec<Variable>,
    pub parameters: Vec<Variable>,
    /// Such as `.maxntid 256, 1, 1` and `.noreturn`.
    pub directives: Vec<Directive>,
    /// `None` for a function that is only declared, such as `vprintf`.
    pub body: Option<Body>,
}

impl Function {
    /// Has the compiler give a kernel no more registers than this. The kernel's own bounds take precedence.
    pub fn limit_registers(&mut self, registers: u32) {
        if !self.directives.iter().any(|directive| matches!(&*directive.name, "maxnreg" | "maxntid" | "reqntid")) {
            self.directives.push(Directive { name: "maxnreg".into(), values: vec![registers] });
        }
    }
}

/// A directive between a function's parameters and its body.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Directive {
    pub name: Name,
    pub values: Vec<u32>,
}

/// The code of a function.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Body {
    /// Its registers, each at its [`Register::index`].
    pub registers: Vec<Register>,
    /// Its `.local` and `.shared` variables, and the `.param` variables of the calls it makes.
    pub variables: Vec<Variable>,
    pub statements: Vec<Statement>,
    /// The statements before any [`Compound`] among them was spelt out, or any shadow added. It prints as these.
    pub as_written: Option<Vec<Statement>>,
    /// For some address registers, by index, an added register that holds their base.
    pub shadows: FxHashMap<u32, BasePointer>,
    /// Where the function is defined, if that is in the user's code.
    pub location: Option<Location>,
    /// Whether it is known to be defined in a library's file.
    pub library: bool,
}

/// A scalar register. A declared vector register is split into these.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct Register {
    pub name: Name,
    /// Its place in [`Body::registers`].
    pub index: u32,
    pub ty: Type,
}

/// One item of a body.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Statement {
    Label(Name),
    Instruction(Instruction),
    /// The `.branchtargets` among which a `brx.idx` chooses.
    Targets {
        name: Name,
        labels: Vec<Name>,
    },
    /// Text that is printed as it stands. The parser makes it only of what has no effect when run
    /// (`.pragma`, `.callprototype`); a rewriter can use it for any code and declarations.
    Verbatim(String),
}

/// `@guard opcode.suffixes operands;`
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct Instruction {
    pub guard: Option<Guard>,
    /// `ld` in `ld.global.L1::evict_last.f32`.
    pub opcode: Opcode,
    /// `global`, `L1::evict_last` and `f32`.
    pub suffixes: Arc<[Suffix]>,
    pub operands: Vec<Operand>,
    /// The user's lines that lead here through inlining.
    pub stack: Stack,
    /// What it was spelt out from, where that changes its meaning.
    pub part_of: Option<Compound>,
}

/// An instruction that the parser spells out as simpler ones.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Compound {
    /// The part is the store of a `cp.async`, or tells an `mbarrier` that the copy has ended.
    AsyncCopy,
    /// A warp's load or store of a matrix with elements of this type.
    Matrix(Type),
}

/// The predicate under which an instruction runs.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct Guard {
    pub predicate: Register,
    pub negated: bool,
}

/// What an instruction reads or writes.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub enum Operand {
    Register(Register),
    Special(Special),
    /// A variable of the body or of the module.
    Variable(Name),
    /// One of the function's own parameters or return values.
    Parameter(Name),
    Function(Name),
    /// A label, or the name of a prototype or of a list of targets.
    Label(Name),
    Integer(i64),
    /// The bits of a `0f` literal.
    F32(u32),
    /// The bits of a `0d` or decimal literal.
    F64(u64),
    /// `_`
    Sink,
    /// `!p`
    Not(Register),
    /// `d|p`
    Pair(Box<Operand>, Box<Operand>),
    /// `{a, b}`
    Vector(Vec<Operand>),
    /// `(a, b)` in a call.
    List(Vec<Operand>),
    /// `[base+offset]`
    Address {
        base: Box<Operand>,
        offset: i64,
    },
    /// `base+offset` without brackets, as in `mov.u64 %rd1, table+8`.
    Sum {
        base: Box<Operand>,
        offset: i64,
    },
    /// `[texture, {x, y}]`
    Texture(Vec<Operand>),
    /// `-r` or `r.b0`, in a video instruction.
    Part {
        register: Register,
        negated: bool,
        selector: Option<Name>,
    },
}

impl Operand {
    /// Visits this operand, or if it is made of others, each of those.
    pub fn each_leaf<'a>(&'a self, visit: &mut impl FnMut(&'a Operand)) {
        match self {
            Self::Pair(first, second) => {
                first.each_leaf(visit);
                second.each_leaf(visit);
            }
            Self::Vector(items) | Self::List(items) | Self::Texture(items) => {
                items.iter().for_each(|item| item.each_leaf(visit));
            }
            Self::Address { base, .. } | Self::Sum { base, .. } => base.each_leaf(visit),
            leaf => visit(leaf),
        }
    }

    /// The register that a leaf names.
    pub fn register(&self) -> Option<&Register> {
        match self {
            Self::Register(register) | Self::Not(register) | Self::Part { register, .. } => Some(register),
            _ => None,
        }
    }

    /// The elements of a vector, or else the operand alone.
    pub fn elements(&self) -> &[Operand] {
        match self {
            Self::Vector(elements) => elements,
            scalar => std::slice::from_ref(scalar),
        }
    }
}

/// The operands of a `call`.
#[derive(Clone, Copy, Debug)]
pub struct Call<'a> {
    pub returns: &'a [Operand],
    /// A [`Operand::Function`], or the register that holds one's address.
    pub target: &'a Operand,
    pub arguments: &'a [Operand],
}

impl Instruction {
    pub fn has(&self, modifier: Modifier) -> bool {
        self.modifiers().any(|own| own == modifier)
    }

    /// The suffixes that are known modifiers, in order.
    pub fn modifiers(&self) -> impl Iterator<Item = Modifier> {
        self.suffixes.iter().filter_map(|suffix| if let Suffix::Modifier(each) = suffix { Some(*each) } else { None })
    }

    /// The suffixes that are types, in order.
    pub fn types(&self) -> impl Iterator<Item = Type> {
        self.suffixes.iter().filter_map(|suffix| if let Suffix::Type(ty) = suffix { Some(*ty) } else { None })
    }

    /// The suffixes that are state spaces, in order.
    pub fn spaces(&self) -> impl Iterator<Item = StateSpace> {
        self.suffixes.iter().filter_map(|suffix| if let Suffix::Space(space, _) = suffix { Some(*space) } else { None })
    }

    /// The first of its state spaces.
    pub fn space(&self) -> Option<StateSpace> {
        self.spaces().next()
    }

    /// The number in `.v2`, `.v4` or `.v8`, or else 1.
    pub fn vector(&self) -> u32 {
        let lengths = [(Modifier::V2, 2), (Modifier::V4, 4), (Modifier::V8, 8)];
        lengths.into_iter().find(|&(modifier, _)| self.has(modifier)).map_or(1, |(_, length)| length)
    }

    /// The base and offset of each operand in brackets.
    pub fn addresses(&self) -> impl Iterator<Item = (&Operand, i64)> {
        self.operands.iter().filter_map(|operand| match operand {
            Operand::Address { base, offset } => Some((&**base, *offset)),
            _ => None,
        })
    }

    /// The first of its addresses.
    pub fn address(&self) -> Option<(&Operand, i64)> {
        self.addresses().next()
    }

    /// Whether it works on an `mbarrier` object and nothing else.
    pub fn uses_mbarrier(&self) -> bool {
        self.opcode == Opcode::Mbarrier
            || self.opcode == Opcode::Cp && self.modifiers().nth(1) == Some(Modifier::Mbarrier)
    }

    /// The driver's function that it calls, if any.
    pub fn builtin(&self) -> Option<Builtin> {
        if let Operand::Function(name) = self.call()?.target { Builtin::named(name) } else { None }
    }

    /// The label of a `bra`; `None` for any other instruction.
    pub fn branch(&self) -> Option<&Name> {
        match &self.operands[..] {
            [Operand::Label(label)] if self.opcode == Opcode::Bra => Some(label),
            _ => None,
        }
    }

    /// The parts of a `call`; `None` for any other instruction.
    pub fn call(&self) -> Option<Call<'_>> {
        if self.opcode != Opcode::Call {
            return None;
        }
        let (returns, rest) = match &self.operands[..] {
            [Operand::List(returns), rest @ ..] => (&returns[..], rest),
            rest => (&[][..], rest),
        };
        let arguments = match rest.get(1) {
            Some(Operand::List(arguments)) => &arguments[..],
            _ => &[],
        };
        Some(Call { returns, target: rest.first()?, arguments })
    }
}

impl Body {
    /// The index in [`Body::statements`] of each label and each list of targets.
    pub fn labels(&self) -> FxHashMap<&str, usize> {
        let named = self.statements.iter().enumerate().filter_map(|(index, statement)| match statement {
            Statement::Label(name) | Statement::Targets { name, .. } => Some((&**name, index)),
            _ => None,
        });
        named.collect()
    }

    /// The instructions, each with its index in [`Body::statements`].
    pub fn instructions(&self) -> impl Iterator<Item = (usize, &Instruction)> {
        self.statements.iter().enumerate().filter_map(|(index, statement)| match statement {
            Statement::Instruction(instruction) => Some((index, instruction)),
            _ => None,
        })
    }
}
