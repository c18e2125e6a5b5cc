//! The arithmetic of an H100's tensor cores, bit for bit.
//!
//! For the narrow floating-point types, the products are exact. They and the accumulator are lined up with
//! the one whose exponent is greatest, cut off 25 bits after its point, and added at once. The sum is
//! then cut off to a `float`, or rounded to the nearest `half`. Doubles are a chain of fused multiply-adds.
//!
//! The work is done where the elements lie, in all lanes at once. A slot of the sums is eight lines, each with every
//! second one of eight columns. A slot of a factor is eight lines of four terms. So a lane finds its left terms among
//! its own four lanes, and its right terms in the four lanes of its column.

use std::hint::black_box;
use std::ops::Range;

use multiversion::multiversion;

use super::float::multiply_add;
use super::format::{Format, Rounding};
use crate::evidence::WARP;
use crate::ptx::Type;
use crate::sim::registers::{Reg, Registers, Row, lanes_where};

/// The most slots of the sums.
pub const SUM_SLOTS: usize = 8;
/// The bits after the point that the terms of a sum keep.
const KEPT: i32 = 25;
/// The exponent that the terms are lined up with if theirs are all less.
const LEAST_EXPONENT: i32 = -133;
/// Far below that, even in a product with the greatest number.
const EXPONENT_OF_ZERO: i32 = -1000;

/// One element in each lane: a register, and the bit at which the element starts.
#[derive(Clone, Copy)]
pub struct Slot(pub Reg, pub u32);

impl Slot {
    /// Above a narrow element there may be anything.
    #[inline(always)]
    pub fn read(self, registers: &Registers) -> Row {
        let row = registers.row(self.0);
        Row::from_fn(|lane| row[lane] >> self.1)
    }
}

/// Which slots of the factors go into each slot of the sums.
pub struct Plan {
    /// The left and the right factor, each in runs of `depth` slots that belong to the same lines.
    pub factors: [Vec<Slot>; 2],
    pub depth: usize,
    pub sums: Vec<Terms>,
}

impl Plan {
    /// The slots of the factors, each after its side: 0 for the left, and 1 for the right.
    #[inline(always)]
    fn slots(&self) -> impl Iterator<Item = (usize, Slot)> {
        let [left, right] = &self.factors;
        left.iter().map(|&slot| (0, slot)).chain(right.iter().map(|&slot| (1, slot)))
    }
}

pub struct Terms {
    /// Where the run starts in each factor.
    pub first: [usize; 2],
    /// Whether the sums are those of the odd columns.
    pub is_odd: bool,
}

type Lanes<T> = [T; WARP];

/// A value for each element of the left factor, and of the right. The right one's slots are in the order of
/// even and odd columns, then of terms, and then of the four columns.
struct Factors<T>([Vec<Lanes<T>>; 2]);

impl<T: Copy + Default> Factors<T> {
    #[inline(always)]
    fn new(plan: &Plan) -> Self {
        Self([Vec::with_capacity(plan.factors[0].len()), Vec::with_capacity(plan.factors[1].len())])
    }

    #[inline(always)]
    fn push(&mut self, side: usize, values: Lanes<T>) {
        if side == 0 {
            return self.0[0].push(values);
        }
        // Otherwise the change of order spreads into the code that made the values, and undoes its vectors.
        let values = black_box(&values);
        self.0[1].push(lanes(|at| values[at % 4 * 8 + at / 4]));
    }

    /// What one slot of their runs holds for these sums.
    #[inline(always)]
    fn slot(&self, terms: &Terms, slot: usize) -> FourTerms<'_, T> {
        let (left, right) = (&self.0[0][terms.first[0] + slot], &self.0[1][terms.first[1] + slot]);
        FourTerms(left, &right.as_chunks().0.as_chunks().0[usize::from(terms.is_odd)])
    }
}

struct FourTerms<'a, T>(&'a Lanes<T>, &'a [[T; 4]; 4]);

impl<T: Copy + Default> FourTerms<'_, T> {
    /// Each lane's left and right value.
    #[inline(always)]
    fn term(&self, term: usize) -> [Lanes<T>; 2] {
        [lanes(|lane| self.0[lane / 4 * 4 + term]), lanes(|lane| self.1[term][lane % 4])]
    }
}

#[inline(always)]
fn lanes<T: Copy + Default>(mut value: impl FnMut(usize) -> T) -> Lanes<T> {
    let mut all = [T::default(); WARP];
    for (lane, each) in all.iter_mut().enumerate() {
        *each = value(lane);
    }
    all
}

/// Runs `$body` for each term of some slots, in order, with each of the `$factors` as its lanes' left and right values.
/// Only for a constant term is the choice of lanes one instruction.
macro_rules! for_terms {
    ($terms:expr, $slots:expr, |$($factors:ident),*| $body:expr) => {
        for slot in $slots {
            // Keeps the compiler from making vectors of slots, in place of lanes.
            black_box(());
            $(let $factors = $factors.slot($terms, slot);)*
            { $(let $factors = $factors.term(0);)* $body }
            { $(let $factors = $factors.term(1);)* $body }
            { $(let $factors = $factors.term(2);)* $body }
            { $(let $factors = $factors.term(3);)* $body }
        }
    };
}

#[multiversion(
    targets("x86_64+avx512f+avx512bw+avx512dq+avx512vl", "x86_64+avx2+fma+bmi1+bmi2+lzcnt+popcnt"),
    dispatcher = "direct"
)]
pub fn integers(plan: &Plan, registers: &Registers, signed: [bool; 2], sums: &mut [Row], saturates: bool) {
    let mut factors = Factors::new(plan);
    for (side, slot) in plan.slots() {
        let (bits, kept) = (slot.read(registers), if signed[side] { -1 } else { 0xff });
        factors.push(side, lanes(|lane| i32::from(bits[lane] as i8) & kept));
    }
    for (sums, terms) in sums.iter_mut().zip(&plan.sums) {
        let mut dot = [0_i32; WARP];
        for_terms!(terms, 0..plan.depth, |factors| {
            let [a, b] = factors;
            dot = lanes(|lane| dot[lane].wrapping_add(a[lane].wrapping_mul(b[lane])));
        });
        let add = |sum: i32, dot| if saturates { sum.saturating_add(dot) } else { sum.wrapping_add(dot) };
        *sums = Row::from_fn(|lane| add(sums[lane] as i32, dot[lane]) as u32);
    }
}

#[multiversion(
    targets("x86_64+avx512f+avx512bw+avx512dq+avx512vl", "x86_64+avx2+fma+bmi1+bmi2+lzcnt+popcnt"),
    dispatcher = "direct"
)]
pub fn doubles(plan: &Plan, registers: &Registers, sums: &mut [Lanes<u64>], rounding: Rounding) {
    let mut factors = Factors::new(plan);
    for (side, slot) in plan.slots() {
        factors.push(side, registers.numbers(slot.0));
    }
    for (sums, terms) in sums.iter_mut().zip(&plan.sums) {
        for_terms!(terms, 0..plan.depth, |factors| {
            let [a, b] = factors;
            let operands = |lane: usize| [f64::from_bits(a[lane]), f64::from_bits(b[lane]), f64::from_bits(sums[lane])];
            let nearest = |[a, b, c]: [f64; 3]| a.mul_add(b, c);
            *sums = match rounding {
                Rounding::Nearest => lanes(|lane| nearest(operands(lane)).to_bits()),
                _ => lanes(|lane| multiply_add(operands(lane), rounding).to_bits()),
            };
        });
    }
}

/// Floating-point numbers, taken apart.
struct Parts {
    exponents: Lanes<i32>,
    /// With their signs.
    significands: Lanes<i32>,
    are_finite: bool,
}

impl Parts {
    /// The significands get `point` bits after the point.
    #[inline(always)]
    fn new(elements: &Row, ty: Type, point: i32) -> Self {
        // With the sign at the top of a word: the bits of the exponent, and of the fraction that counts.
        let (shift, exponent_bits, fraction_bits) = match ty {
            Type::F16 => (16, 5, 10),
            Type::Bf16 => (16, 8, 7),
            Type::Tf32 => (0, 8, 10),
            _ => (0, 8, 23),
        };
        let (top, bits) = ((1 << exponent_bits) - 1, lanes(|lane| elements[lane] << shift));
        let biased = lanes(|lane| (bits[lane] << 1 >> (32 - exponent_bits)) as i32);
        let fraction = |lane: usize| bits[lane] << (1 + exponent_bits) >> (32 - fraction_bits);
        let whole = lanes(|lane| u32::from(biased[lane] != 0) << fraction_bits | fraction(lane));
        Self {
            exponents: lanes(|lane| if whole[lane] == 0 { EXPONENT_OF_ZERO } else { biased[lane].max(1) - top / 2 }),
            significands: lanes(|lane| with_sign_of(bits[lane] as i32, whole[lane] << (point - fraction_bits))),
            are_finite: lanes_where(|lane| biased[lane] == top) == 0,
        }
    }
}

#[inline(always)]
fn with_sign_of(other: i32, size: u32) -> i32 {
    (if other < 0 { size.wrapping_neg() } else { size }) as i32
}

/// A term of a sum, lined up with a greater exponent.
#[inline(always)]
fn lined_up(significand: i32, exponent: i32, greatest: i32) -> i32 {
    with_sign_of(significand, significand.unsigned_abs().unbounded_shr(greatest.wrapping_sub(exponent) as u32))
}

#[inline(always)]
fn power_of_two(exponent: i32) -> f64 {
    f64::from_bits((exponent.wrapping_add(1023) as u64) << 52)
}

/// The bits of a sum as a `float`, or as a `half`. A zero has no sign.
#[inline(always)]
fn rounded<const HALF: bool>(sum: f64) -> u32 {
    let (size, is_negative) = (sum.abs(), u32::from(sum < 0.0));
    let (bits, sign) = if HALF {
        // Adding a number whose last bit is worth as much as the half's leaves the rounded significand there.
        let exponent = ((size.to_bits() >> 52) as i32).wrapping_sub(1023).max(-14);
        let significand = (size + power_of_two(exponent.wrapping_add(42))).to_bits() as u32;
        (((exponent.wrapping_add(14) as u32) << 10).wrapping_add(significand).min(0x7c00), is_negative << 15)
    } else {
        let nearest = size as f32;
        let is_above = (f64::from(nearest) > size) & (size < power_of_two(128));
        (nearest.to_bits().wrapping_sub(is_above.into()), is_negative << 31)
    };
    if bits == 0 { 0 } else { bits | sign }
}

/// Adds the terms of `step` slots at a time. The types are those of the factors and of the sums.
#[multiversion(
    targets("x86_64+avx512f+avx512bw+avx512dq+avx512vl", "x86_64+avx2+fma+bmi1+bmi2+lzcnt+popcnt"),
    dispatcher = "direct"
)]
pub fn floats(plan: &Plan, step: usize, registers: &Registers, types: [Type; 2], sums: &mut [Row]) {
    let ([factor, sum], mut are_finite) = (types, true);
    let (mut exponents, mut significands) = (Factors::new(plan), Factors::new(plan));
    for (side, slot) in plan.slots() {
        let parts = Parts::new(&slot.read(registers), factor, [KEPT - 10, 10][side]);
        exponents.push(side, parts.exponents);
        significands.push(side, parts.significands);
        are_finite &= parts.are_finite;
    }
    for (sums, terms) in sums.iter_mut().zip(&plan.sums) {
        for slots in (0..plan.depth).step_by(step).map(|first| first..first + step) {
            let own = Parts::new(sums, sum, KEPT);
            let mut greatest = lanes(|lane| own.exponents[lane].max(LEAST_EXPONENT));
            for_terms!(terms, slots.clone(), |exponents| {
                let [a, b] = exponents;
                greatest = lanes(|lane| greatest[lane].max(a[lane].wrapping_add(b[lane])));
            });
            let mut total = [0_i32; WARP];
            for_terms!(terms, slots.clone(), |significands, exponents| {
                let ([a, b], [x, y]) = (significands, exponents);
                let product = |lane: usize| {
                    lined_up(a[lane].wrapping_mul(b[lane]), x[lane].wrapping_add(y[lane]), greatest[lane])
                };
                total = lanes(|lane| total[lane].wrapping_add(product(lane)));
            });
            let exact = lanes(|lane| {
                let own = lined_up(own.significands[lane], own.exponents[lane], greatest[lane]);
                (f64::from(total[lane]) + f64::from(own)) * power_of_two(greatest[lane].wrapping_sub(KEPT))
            });
            let mut results = match sum {
                Type::F16 => Row::from_fn(|lane| rounded::<true>(exact[lane])),
                _ => Row::from_fn(|lane| rounded::<false>(exact[lane])),
            };
            if !(are_finite && own.are_finite) {
                non_finite((plan, terms, slots), registers, types, sums, &mut results);
            }
            *sums = results;
        }
    }
}

/// Corrects the sums that have infinity or NaN among their terms.
#[cold]
fn non_finite(
    (plan, terms, slots): (&Plan, &Terms, Range<usize>),
    registers: &Registers,
    [factor, sum]: [Type; 2],
    before: &Row,
    sums: &mut Row,
) {
    let format = |ty| Format::of(ty).map_or(Format::Single, |(format, _)| format);
    let number = |bits: u32| format(factor).read((if factor == Type::Tf32 { bits >> 13 << 13 } else { bits }).into());
    let mut factors = Factors::new(plan);
    plan.slots().for_each(|(side, slot)| factors.push(side, *slot.read(registers)));
    let mut totals = before.map(|own| format(sum).read(own.into()));
    for_terms!(terms, slots, |factors| {
        let [a, b] = factors;
        totals = lanes(|lane| totals[lane] + number(a[lane]) * number(b[lane]));
    });
    for (result, total) in sums.iter_mut().zip(totals).filter(|(_, total)| !total.is_finite()) {
        *result = format(sum).write(total) as u32;
    }
}
