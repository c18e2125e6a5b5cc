//! Moves the elements of matrices among a warp's registers, and multiplies matrices that lie there.

use super::format::{Format, Rounding};
use super::tensor_core::{self, Plan, SUM_SLOTS, Slot, Terms};
use super::{Decoded, Unknown};
use crate::evidence::WARP;
use crate::ptx::{Fragment, Instruction, Modifier, Position, Product, Rearrangement, Type};
use crate::sim::code::Compute;
use crate::sim::registers::{Reg, Registers, Row};

/// The most rows of registers that an operand takes.
const MOST_ROWS: usize = 16;

/// A copy of an operand's rows.
type Words = [[u32; WARP]; MOST_ROWS];

/// The rows of an operand's registers: one for each, or for doubles, two.
struct Rows {
    rows: Vec<Reg>,
    element: Type,
}

impl Rows {
    fn new(registers: &[Reg], element: Type) -> Decoded<Self> {
        let is_double = element.size() == 8;
        let rows_of =
            |&reg: &Reg| [Reg { wide: false, ..reg }, reg.high()].into_iter().take(1 + usize::from(is_double));
        let rows: Vec<_> = registers.iter().flat_map(rows_of).collect();
        let fits = rows.len() <= MOST_ROWS && (!is_double || registers.iter().all(|reg| reg.wide));
        fits.then_some(Self { rows, element }).ok_or(Unknown)
    }

    /// Where in [`Words`] a byte of an element lies.
    fn offset(&self, Position { register, lane, part }: Position, byte: usize) -> usize {
        let size = self.element.size() as usize;
        4 * ((register * size.div_ceil(4) + byte / 4) * WARP + lane) + part * size + byte % 4
    }

    #[inline(always)]
    fn read(&self, registers: &Registers, words: &mut Words) {
        words.iter_mut().zip(&self.rows).for_each(|(words, &reg)| *words = **registers.row(reg));
    }

    #[inline(always)]
    fn write(&self, registers: &mut Registers, words: &Words, lanes: u32) {
        for (words, &reg) in words.iter().zip(&self.rows) {
            registers.set_row(reg, &Row::from_fn(|lane| words[lane]), lanes);
        }
    }
}

/// The bytes from an offset to the end of its word.
#[inline(always)]
fn bytes_at(words: &Words, offset: u16) -> u32 {
    words.as_flattened()[usize::from(offset / 4) % (MOST_ROWS * WARP)] >> (offset % 4 * 8)
}

pub fn rearrange(rearrangement: &Rearrangement, [targets, sources]: [Vec<Reg>; 2]) -> Decoded<Compute> {
    let element = rearrangement.element;
    let (targets, sources) = (Rows::new(&targets, element)?, Rows::new(&sources, element)?);
    // For each byte of the result, the byte that it is a copy of.
    let mut origins = vec![None; 4 * WARP * targets.rows.len()];
    for &(to, from) in &rearrangement.moves {
        for byte in 0..element.size() as usize {
            *origins.get_mut(targets.offset(to, byte)).ok_or(Unknown)? = Some(sources.offset(from, byte) as u16);
        }
    }
    // Most rearrangements move whole words.
    let stay_together = |unit: &[Option<u16>]| {
        unit.iter()
            .zip(0..)
            .all(|(origin, at)| origin.is_none_or(|origin| Some(origin) == unit[0].map(|first| first + at)))
    };
    let unit = [4, 2].into_iter().find(|&unit| origins.chunks(unit).all(stay_together)).unwrap_or(1);
    let origins: Vec<u16> = origins.chunks(unit).map(|unit| unit[0].unwrap_or(0)).collect();
    let copy = match unit {
        4 => copy_units::<1>,
        2 => copy_units::<2>,
        _ => copy_units::<4>,
    };
    Ok(Box::new(move |registers, lanes| {
        let [mut from, mut to] = [Words::default(); 2];
        sources.read(registers, &mut from);
        copy(&from, &origins, &mut to);
        targets.write(registers, &to, lanes);
    }))
}

/// Makes each word of `to` from `N` units.
fn copy_units<const N: usize>(from: &Words, origins: &[u16], to: &mut Words) {
    let bits = 32 / N;
    for (word, origins) in to.as_flattened_mut().iter_mut().zip(origins.as_chunks::<N>().0) {
        *word = (0..N)
            .fold(0, |word, unit| word | (bytes_at(from, origins[unit]) & u32::MAX >> (32 - bits)) << (unit * bits));
    }
}

/// The slots of an operand, each with the row and the column of its element in lane 0.
fn slots(fragment: Fragment, registers: &[Reg]) -> Decoded<Vec<(Slot, [usize; 2])>> {
    if fragment.element.size() == 8 && !registers.iter().all(|reg| reg.wide) {
        return Err(Unknown);
    }
    let originals = fragment.elements().take(fragment.rows * fragment.columns);
    let slot = |(Position { register, part, .. }, element): (Position, usize)| {
        let start = 8 * fragment.element.size() * part as u32;
        (Slot(registers[register], start), [element / fragment.columns, element % fragment.columns])
    };
    Ok(originals.filter(|(position, _)| position.lane == 0).map(slot).collect())
}

/// Which slots of A and of B go into each of the sums'. In a wide product, B is the left factor.
fn plan(
    sums: &[(Slot, [usize; 2])],
    mut a: Vec<(Slot, [usize; 2])>,
    mut b: Vec<(Slot, [usize; 2])>,
    is_wide: bool,
) -> Plan {
    a.sort_by_key(|&(_, [row, term])| (row, term));
    b.sort_by_key(|&(_, [term, column])| (column, term));
    let depth = a.iter().filter(|(_, [row, _])| *row == 0).count();
    let terms = |&(_, mut place): &(Slot, [usize; 2])| {
        place.rotate_left(is_wide.into());
        Terms { first: place.map(|line| line / 8 * depth), is_odd: place[1] % 2 == 1 }
    };
    let mut factors = [a, b].map(|factor| factor.into_iter().map(|(slot, _)| slot).collect());
    factors.rotate_left(is_wide.into());
    Plan { factors, depth, sums: sums.iter().map(terms).collect() }
}

pub fn multiply(instruction: &Instruction, product: &Product, registers: [Vec<Reg>; 4]) -> Decoded<Compute> {
    use Type::{Bf16, F16, F32, F64, S8, S32, Tf32, U8};
    let [d, a, b, c] = std::array::from_fn(|index| slots(product.operands[index], &registers[index]));
    let (d, c, is_wide) = (d?, c?, product.operands[0].columns > product.operands[0].rows);
    let (plan, saturates) = (plan(&d, a?, b?, is_wide), instruction.has(Modifier::Satfinite));
    type Arithmetic = Box<dyn Fn(&Registers, &mut [Row]) + Send + Sync>;
    let arithmetic: Arithmetic = match product.operands.map(|fragment| fragment.element) {
        [F64, F64, F64, F64] => {
            let rounding = instruction.modifiers().find_map(Rounding::named).unwrap_or_default();
            return Ok(Box::new(move |registers, lanes| {
                let mut sums = [[0; WARP]; SUM_SLOTS / 2];
                sums.iter_mut().zip(&c).for_each(|(sums, (slot, _))| *sums = registers.numbers(slot.0));
                tensor_core::doubles(&plan, registers, &mut sums, rounding);
                sums.iter().zip(&d).for_each(|(sums, (slot, _))| registers.set_numbers(slot.0, sums, lanes));
            }));
        }
        [S32, left @ (S8 | U8), right @ (S8 | U8), S32] => {
            let mut signed = [left == S8, right == S8];
            signed.rotate_left(is_wide.into());
            Box::new(move |registers, sums| tensor_core::integers(&plan, registers, signed, sums, saturates))
        }
        [result @ (F16 | F32), factor @ (F16 | Bf16 | Tf32), other, added @ (F16 | F32)]
            if factor == other && !saturates =>
        {
            // `wmma` does tf32 in two steps, and mixed accumulators in single precision.
            let step = if factor == Tf32 && instruction.has(Modifier::Mma) { plan.depth / 2 } else { plan.depth };
            let sum = if result == added { result } else { F32 };
            Box::new(move |registers, sums| {
                convert(sums, added, sum);
                tensor_core::floats(&plan, step, registers, [factor, sum], sums);
                convert(sums, sum, result);
            })
        }
        _ => return Err(Unknown),
    };
    let parts = product.operands[0].parts();
    Ok(Box::new(move |registers, lanes| {
        let sums = &mut [Row::default(); SUM_SLOTS][..c.len()];
        sums.iter_mut().zip(&c).for_each(|(sums, (slot, _))| *sums = slot.read(registers));
        arithmetic(registers, sums);
        for (sums, slots) in sums.chunks(parts).zip(d.chunks(parts)) {
            let words =
                if let [low, high] = sums { &Row::from_fn(|lane| high[lane] << 16 | low[lane]) } else { &sums[0] };
            registers.set_row(slots[0].0.0, words, lanes);
        }
    }))
}

/// Between half and single precision.
fn convert(sums: &mut [Row], from: Type, to: Type) {
    if from != to
        && let (Ok((from, _)), Ok((to, _))) = (Format::of(from), Format::of(to))
    {
        for bits in sums.iter_mut().flat_map(|row| row.iter_mut()) {
            *bits = to.write(to.round(from.read((*bits).into()), Rounding::Nearest)) as u32;
        }
    }
}
