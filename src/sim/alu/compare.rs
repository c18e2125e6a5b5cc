//! Comparisons and selections.

use super::format::{Format, Mode};
use super::{Decoded, Operands, Unknown, extend, reduce, with_float, with_integer, with_word};
use crate::ptx::{Modifier, Opcode, Type};
use crate::sim::code::{Compute, Reduction};

/// The outcomes for which a comparison holds.
#[derive(Clone, Copy)]
struct Test {
    less: bool,
    equal: bool,
    greater: bool,
    unordered: bool,
}

impl Test {
    fn named(modifier: Modifier) -> Option<Self> {
        use Modifier::{Eq, Equ, Ge, Geu, Gt, Gtu, Hi, Hs, Le, Leu, Lo, Ls, Lt, Ltu, Nan, Ne, Neu, Num};
        let (less, equal, greater) = match modifier {
            Eq | Equ => (false, true, false),
            Ne | Neu => (true, false, true),
            Lt | Ltu | Lo => (true, false, false),
            Le | Leu | Ls => (true, true, false),
            Gt | Gtu | Hi => (false, false, true),
            Ge | Geu | Hs => (false, true, true),
            Num => (true, true, true),
            Nan => (false, false, false),
            _ => return None,
        };
        Some(Self { less, equal, greater, unordered: matches!(modifier, Equ | Neu | Ltu | Leu | Gtu | Geu | Nan) })
    }

    /// Free of branches, so that it vectorises.
    #[inline(always)]
    fn holds<T: PartialOrd>(self, a: T, b: T) -> bool {
        let (less, equal, greater) = (a < b, a == b, a > b);
        self.less & less | self.equal & equal | self.greater & greater | self.unordered & !(less | equal | greater)
    }
}

pub fn decode(op: &Operands) -> Decoded<Compute> {
    let ty = op.ty(0)?;
    match op.opcode() {
        Opcode::Selp => with_word!(ty, |T| op.ternary(|a: T, b: T, first: bool| if first { a } else { b })),
        Opcode::Slct => {
            let sign = Comparison::new(op, op.ty(1)?, Test::named(Modifier::Ge).ok_or(Unknown)?);
            op.by_lane(move |[a, b, c, _]| if sign.holds(c, 0) { a } else { b })
        }
        Opcode::Testp => classify(op, Format::of(ty)?.0),
        _ => compare(op),
    }
}

/// A test on the bits of any type.
#[derive(Clone, Copy)]
struct Comparison {
    test: Test,
    ty: Type,
    float: Option<Mode>,
}

impl Comparison {
    fn new(op: &Operands, ty: Type, test: Test) -> Self {
        Self { test, ty, float: Mode::new(op, ty).ok() }
    }

    fn holds(self, a: u64, b: u64) -> bool {
        match self.float {
            Some(mode) => self.test.holds(mode.read(a), mode.read(b)),
            None => self.test.holds(extend(a, self.ty), extend(b, self.ty)),
        }
    }
}

/// `setp` and `set`.
fn compare(op: &Operands) -> Decoded<Compute> {
    let test = op.choice(Test::named).ok_or(Unknown)?;
    let ty = op.instruction.types().last().ok_or(Unknown)?;
    let plain = *op.opcode() == Opcode::Setp && op.instruction.suffixes.len() == 2 && op.targets.len() == 1;
    if plain && matches!(ty, Type::F32 | Type::F64) {
        return with_float!(ty, |T| op.binary(move |a: T, b: T| test.holds(a, b)));
    } else if plain && !ty.is_float() {
        return with_integer!(ty, |T| op.binary(move |a: T, b: T| test.holds(a, b)));
    }

    let comparison = Comparison::new(op, ty, test);
    let packed = comparison.float.is_some_and(|mode| mode.packed);
    let logic = op.choice(Reduction::named).unwrap_or(Reduction::Or);
    let outcomes = move |[a, b, c, _]: [u64; 4]| {
        let first = comparison.holds(a, b);
        let second = if packed { comparison.holds(a >> 16, b >> 16) } else { !first };
        [first, second].map(|outcome| reduce(logic, Type::U32, outcome.into(), c & 1))
    };
    if *op.opcode() == Opcode::Setp {
        return op.by_lane_pair(outcomes);
    }
    let truth = Format::of(op.ty(0)?).map_or(u64::MAX, |(format, _)| format.write(1.0));
    op.by_lane(move |sources| {
        let [first, second] = outcomes(sources).map(|outcome| outcome * truth);
        if packed { second << 16 | first & 0xffff } else { first }
    })
}

/// `testp`.
fn classify(op: &Operands, format: Format) -> Decoded<Compute> {
    let test: fn(f64, bool) -> bool = match op.choice(Some).ok_or(Unknown)? {
        Modifier::Finite => |value, _| value.is_finite(),
        Modifier::Infinite => |value, _| value.is_infinite(),
        Modifier::Number => |value, _| !value.is_nan(),
        Modifier::Notanumber => |value, _| value.is_nan(),
        Modifier::Normal => |value, subnormal| value.is_finite() && !subnormal,
        Modifier::Subnormal => |_, subnormal| subnormal,
        _ => return Err(Unknown),
    };
    op.by_lane(move |[a, ..]| {
        let value = format.read(a);
        test(value, value != 0.0 && format.flush(value) == 0.0).into()
    })
}
