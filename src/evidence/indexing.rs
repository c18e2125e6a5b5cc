//! The arithmetic behind a kernel's addresses, and how they step from thread to thread in a launch.

use super::Launch;

/// The instructions of a kernel's own body that its addresses depend on.
#[derive(Debug, Default)]
pub struct Indexing {
    /// Each with the register that it writes. A loop's variable has several.
    pub assignments: Vec<(u32, Formula)>,
    pub registers: usize,
    /// For each site of the body that is an access: a base, and the bytes added to it.
    pub addresses: Vec<Option<(Term, i64)>>,
}

/// An operand. Axes are counted from x.
#[derive(Clone, Copy, Debug)]
pub enum Term {
    Register(u32),
    Number(i64),
    ThreadIdx(usize),
    BlockIdx(usize),
    BlockDim(usize),
    GridDim(usize),
    /// `size` bytes of the launch's arguments.
    Argument {
        offset: usize,
        size: usize,
    },
    /// Not known, but the same in all threads.
    Uniform,
    Unknown,
}

/// What an instruction computes.
#[derive(Clone, Debug)]
pub enum Formula {
    /// The first times the second, plus the third.
    MultiplyAdd([Term; 3]),
    /// A minimum or a maximum.
    Clamp([Term; 2]),
    /// Anything else that depends on these alone.
    Other(Vec<Term>),
}

/// A number that is the same in all threads.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Factor {
    pub value: i64,
    pub source: FactorSource,
}

/// What a [`Factor`] was worked out from.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum FactorSource {
    Constants,
    /// A constant times this number, which is an argument plus any constant.
    Argument(i64),
    Other,
}

/// A value that is linear in `threadIdx` and `blockIdx`.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Linear {
    /// Its value in the first thread, unless that is not known or changes in a loop.
    pub first: Option<Factor>,
    /// What it gains from one thread to the next along each axis, and from one block to the next.
    pub thread: [Factor; 3],
    pub block: [Factor; 3],
}

impl Factor {
    const fn constant(value: i64) -> Self {
        Self { value, source: FactorSource::Constants }
    }

    fn times(self, other: Self) -> Self {
        let source = match (self.source, other.source) {
            _ if [self, other].contains(&Self::constant(0)) => FactorSource::Constants,
            (FactorSource::Constants, source) | (source, FactorSource::Constants) => source,
            _ => FactorSource::Other,
        };
        Self { value: self.value.wrapping_mul(other.value), source }
    }

    fn plus(self, other: Self) -> Self {
        let value = self.value.wrapping_add(other.value);
        let [constant, rest] = if self.source == FactorSource::Constants { [self, other] } else { [other, self] };
        let source = match (constant.source, rest.source) {
            (FactorSource::Constants, source) if constant.value == 0 || source == FactorSource::Constants => source,
            (FactorSource::Constants, FactorSource::Argument(own)) if own == rest.value => {
                FactorSource::Argument(value)
            }
            _ => FactorSource::Other,
        };
        Self { value, source }
    }
}

impl Linear {
    const UNIFORM: Self = Self { first: None, thread: [Factor::constant(0); 3], block: [Factor::constant(0); 3] };

    fn of(value: i64, source: FactorSource) -> Self {
        Self { first: Some(Factor { value, source }), ..Self::UNIFORM }
    }

    fn is_uniform(&self) -> bool {
        self.thread.iter().chain(&self.block).all(|step| step.value == 0)
    }

    fn times(self, other: Self) -> Option<Self> {
        let first = self.first.zip(other.first).map(|(a, b)| a.times(b));
        let [scale, rest] = if self.is_uniform() { [self, other] } else { [other, self] };
        if rest.is_uniform() {
            return Some(Self { first, ..Self::UNIFORM });
        }
        let scale = scale.first.filter(|_| scale.is_uniform())?;
        let [thread, block] = [rest.thread, rest.block].map(|steps| steps.map(|step| step.times(scale)));
        Some(Self { first, thread, block })
    }

    fn plus(self, other: Self) -> Self {
        let sum = |a: [Factor; 3], b: [Factor; 3]| std::array::from_fn(|axis| a[axis].plus(b[axis]));
        let first = self.first.zip(other.first).map(|(a, b)| a.plus(b));
        Self { first, thread: sum(self.thread, other.thread), block: sum(self.block, other.block) }
    }

    /// What is known of a register that can hold either.
    fn or(self, other: Self) -> Option<Self> {
        let first = self.first.filter(|_| self.first == other.first);
        ((self.thread, self.block) == (other.thread, other.block)).then_some(Self { first, ..self })
    }
}

/// The outer `None` is for a register that has no value yet, and the inner for one that is not linear.
type Held = Option<Option<Linear>>;

impl Indexing {
    /// The address of each site of the kernel's own body in a launch, where it is linear.
    pub fn in_launch(&self, launch: &Launch) -> Vec<Option<Linear>> {
        let mut held: Vec<Held> = vec![None; self.registers];
        let mut has_changed = true;
        while std::mem::take(&mut has_changed) {
            for (register, formula) in &self.assignments {
                let Some(new) = formula.value(&held, launch) else { continue };
                let old = &mut held[*register as usize];
                let joined = Some(old.map_or(new, |old| old?.or(new?)));
                has_changed |= std::mem::replace(old, joined) != joined;
            }
        }
        let address = |address: &Option<(Term, i64)>| {
            let (base, offset) = (*address)?;
            Some(base.value(&held, launch)??.plus(Linear::of(offset, FactorSource::Constants)))
        };
        self.addresses.iter().map(address).collect()
    }
}

impl Formula {
    pub fn terms(&self) -> &[Term] {
        match self {
            Self::MultiplyAdd(terms) => terms,
            Self::Clamp(terms) => terms,
            Self::Other(terms) => terms,
        }
    }

    fn value(&self, held: &[Held], launch: &Launch) -> Held {
        let values = self.terms().iter().map(|term| term.value(held, launch)).collect::<Option<Vec<_>>>()?;
        let Some(values) = values.into_iter().collect::<Option<Vec<Linear>>>() else { return Some(None) };
        let mut varying = values.iter().filter(|value| !value.is_uniform());
        Some(match (self, varying.next(), varying.next()) {
            (Self::MultiplyAdd(_), ..) => values[0].times(values[1]).map(|product| product.plus(values[2])),
            (_, None, _) => Some(Linear::UNIFORM),
            (Self::Clamp(_), Some(&clamped), None) => Some(Linear { first: None, ..clamped }),
            _ => None,
        })
    }
}

impl Term {
    fn value(self, held: &[Held], launch: &Launch) -> Held {
        let zero = Linear::of(0, FactorSource::Constants);
        let unit = |axis| std::array::from_fn(|each| Factor::constant((each == axis).into()));
        Some(match self {
            Self::Register(register) => held[register as usize]?,
            Self::Number(value) => Some(Linear::of(value, FactorSource::Constants)),
            Self::ThreadIdx(axis) => Some(Linear { thread: unit(axis), ..zero }),
            Self::BlockIdx(axis) => Some(Linear { block: unit(axis), ..zero }),
            Self::BlockDim(axis) => Some(Linear::of(launch.shape.block.0[axis].into(), FactorSource::Other)),
            Self::GridDim(axis) => Some(Linear::of(launch.shape.grid.0[axis].into(), FactorSource::Other)),
            Self::Argument { offset, size } => launch.arguments.get(offset..offset + size).map(|bytes| {
                let value = match bytes.try_into() {
                    Ok(int) => i32::from_le_bytes(int).into(),
                    Err(_) => bytes.iter().rev().fold(0, |value, &byte| value << 8 | i64::from(byte)),
                };
                Linear::of(value, FactorSource::Argument(value))
            }),
            Self::Uniform => Some(Linear::UNIFORM),
            Self::Unknown => None,
        })
    }
}
