//! The registers of a warp, laid out so that a loop over its lanes vectorises.

use std::ops::{Deref, DerefMut, Range};
use std::sync::Arc;

use super::pattern::Pattern;
use crate::evidence::WARP;

/// Every lane of a warp.
pub const ALL: u32 = u32::MAX;

/// One word for each lane.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
#[repr(align(64))]
pub struct Row([u32; WARP]);

impl Row {
    #[inline(always)]
    pub fn from_fn(mut word: impl FnMut(usize) -> u32) -> Self {
        let mut row = Self::default();
        for (lane, slot) in row.iter_mut().enumerate() {
            *slot = word(lane);
        }
        row
    }

    #[inline(always)]
    pub const fn splat(word: u32) -> Self {
        Self([word; WARP])
    }

    /// The lanes that hold another word than this.
    #[inline(always)]
    pub fn differing(&self, word: u32) -> u32 {
        lanes_where(|lane| self[lane] != word)
    }

    /// Takes the words of `lanes` from `other`.
    #[inline(always)]
    pub fn blend(&mut self, other: &Self, lanes: u32) {
        if lanes == ALL {
            *self = *other;
        } else {
            for lane in 0..WARP {
                let taken = (lanes >> lane & 1).wrapping_neg();
                self[lane] = other[lane] & taken | self[lane] & !taken;
            }
        }
    }
}

impl Deref for Row {
    type Target = [u32; WARP];

    #[inline(always)]
    fn deref(&self) -> &Self::Target {
        &self.0
    }
}

impl DerefMut for Row {
    #[inline(always)]
    fn deref_mut(&mut self) -> &mut Self::Target {
        &mut self.0
    }
}

/// The mask of the lanes that pass `test`.
#[inline(always)]
pub fn lanes_where(test: impl Fn(usize) -> bool) -> u32 {
    let mut bytes = [0; WARP];
    for (lane, byte) in bytes.iter_mut().enumerate() {
        *byte = -i8::from(test(lane));
    }
    wide::i8x32::from_array(bytes).to_bitmask()
}

/// A register, or a constant of the program.
///
/// A wide one has its upper words in the next row. In one narrower than a word the spare bits mean
/// nothing, and a predicate is the lowest bit.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Reg {
    pub row: u32,
    pub wide: bool,
    pub constant: bool,
}

impl Reg {
    /// Takes the results that nobody wants.
    pub const SINK: Self = Self::at(0, true);
    /// The flag of the extended-precision instructions.
    pub const CARRY: Self = Self::at(2, false);
    /// The rows before the first that a program may hand out.
    pub const RESERVED: u32 = 3;

    pub const fn at(row: u32, wide: bool) -> Self {
        Self { row, wide, constant: false }
    }

    /// The upper half of a wide register.
    #[inline(always)]
    pub fn high(self) -> Self {
        Self { row: self.row + 1, wide: false, ..self }
    }
}

/// The registers of one warp.
#[derive(Debug, Default)]
pub struct Registers {
    rows: Vec<Row>,
    constants: Arc<[Row]>,
    /// Some rows that have not changed since they were used as addresses, with their patterns.
    patterns: [Option<(u32, Pattern)>; KNOWN_PATTERNS],
}

const KNOWN_PATTERNS: usize = 8;

impl Registers {
    /// Makes room for a program. What the rows held stays, as on a GPU.
    pub fn prepare(&mut self, rows: u32, constants: &Arc<[Row]>) {
        if !Arc::ptr_eq(&self.constants, constants) {
            self.constants = Arc::clone(constants);
        }
        if self.rows.len() < rows as usize {
            self.rows.resize(rows as usize, Row::default());
        }
    }

    #[inline(always)]
    pub fn row(&self, reg: Reg) -> &Row {
        let rows = if reg.constant { &self.constants[..] } else { &self.rows[..] };
        &rows[reg.row as usize]
    }

    #[inline(always)]
    pub fn row_mut(&mut self, reg: Reg) -> &mut Row {
        self.patterns[reg.row as usize % KNOWN_PATTERNS].take_if(|(row, _)| *row == reg.row);
        &mut self.rows[reg.row as usize]
    }

    #[inline(always)]
    pub fn set_row(&mut self, reg: Reg, row: &Row, lanes: u32) {
        self.row_mut(reg).blend(row, lanes);
    }

    /// The lower and the upper words of a register. Unless it is read as `wide`, both are the lower.
    #[inline(always)]
    pub fn halves(&self, reg: Reg, wide: bool) -> [&Row; 2] {
        [self.row(reg), self.row(if wide { reg.high() } else { reg })]
    }

    /// The pattern of a register's lower words in the whole warp, if it is known already.
    #[inline(always)]
    pub fn known_pattern(&self, reg: Reg) -> Option<Pattern> {
        let (row, pattern) = self.patterns[reg.row as usize % KNOWN_PATTERNS]?;
        (row == reg.row && !reg.constant).then_some(pattern)
    }

    /// The pattern of a register's lower words in some lanes. An unrolled loop asks for the same one again and again.
    #[inline(always)]
    pub fn pattern(&mut self, reg: Reg, lanes: u32) -> Option<Pattern> {
        if lanes == ALL
            && let Some(pattern) = self.known_pattern(reg)
        {
            return Some(pattern);
        }
        let pattern = Pattern::of(self.row(reg), lanes)?;
        if lanes == ALL && !reg.constant {
            self.patterns[reg.row as usize % KNOWN_PATTERNS] = Some((reg.row, pattern));
        }
        Some(pattern)
    }

    /// The lanes in which a predicate holds.
    #[inline(always)]
    pub fn holds(&self, predicate: Reg) -> u32 {
        let row = self.row(predicate);
        lanes_where(|lane| row[lane] & 1 != 0)
    }

    #[inline(always)]
    pub fn get(&self, reg: Reg, lane: usize) -> u64 {
        let high = if reg.wide { self.row(reg.high())[lane] } else { 0 };
        u64::from(high) << 32 | u64::from(self.row(reg)[lane])
    }

    #[inline(always)]
    pub fn set(&mut self, reg: Reg, lane: usize, value: u64) {
        self.row_mut(reg)[lane] = value as u32;
        if reg.wide {
            self.row_mut(reg.high())[lane] = (value >> 32) as u32;
        }
    }

    /// What a register holds in each lane.
    #[inline(always)]
    pub fn numbers(&self, reg: Reg) -> [u64; WARP] {
        let (low, high) = (self.row(reg), if reg.wide { self.row(reg.high()) } else { &const { Row::splat(0) } });
        let mut numbers = [0; WARP];
        for lane in 0..WARP {
            numbers[lane] = u64::from(high[lane]) << 32 | u64::from(low[lane]);
        }
        numbers
    }

    #[inline(always)]
    pub fn set_numbers(&mut self, reg: Reg, numbers: &[u64; WARP], lanes: u32) {
        self.set_row(reg, &Row::from_fn(|lane| numbers[lane] as u32), lanes);
        if reg.wide {
            self.set_row(reg.high(), &Row::from_fn(|lane| (numbers[lane] >> 32) as u32), lanes);
        }
    }

    /// Gives all of `lanes` one value.
    #[inline(always)]
    pub fn fill(&mut self, reg: Reg, value: u64, lanes: u32) {
        self.set_row(reg, &Row::splat(value as u32), lanes);
        if reg.wide {
            self.set_row(reg.high(), &Row::splat((value >> 32) as u32), lanes);
        }
    }

    /// Sets every byte of every register.
    pub fn fill_all(&mut self, byte: u8) {
        self.patterns = Default::default();
        self.rows.fill(Row::splat(u32::from_le_bytes([byte; 4])));
    }

    /// One lane's words in some rows.
    pub fn column(&mut self, rows: &Range<u32>, lane: usize) -> impl Iterator<Item = &mut u32> {
        self.patterns = Default::default();
        self.rows[rows.start as usize..rows.end as usize].iter_mut().map(move |row| &mut row[lane])
    }
}
