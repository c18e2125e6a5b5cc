//! The order that the addresses of a warp's lanes nearly always have.
//!
//! They rise evenly from lane to lane, or do so along each row of a two-dimensional block. A few numbers then
//! say where all 32 lanes are, and whole rows can be tested and copied at once.

use super::registers::{ALL, Row, lanes_where};
use crate::evidence::{WARP, each_lane};

/// Words that rise by `stride` from lane to lane in a row, and by a pitch from row to row. So the first lane
/// has the least, and the last lane the greatest.
#[derive(Clone, Copy, Debug)]
pub struct Pattern {
    pub stride: u32,
    /// The lanes in a row: 8, 16 or 32. Only a whole warp can have several rows.
    pub width: u32,
    /// How far the words of lanes 8 and 16 are above that of lane 0.
    rises: [u32; 2],
}

impl Pattern {
    pub const fn strided(stride: u32) -> Self {
        Self { stride, width: WARP as u32, rises: [stride << 3, stride << 4] }
    }

    /// The pattern of the words of `lanes`, if they have one.
    #[inline(always)]
    pub fn of(words: &Row, lanes: u32) -> Option<Self> {
        let (first, last) = (lanes.trailing_zeros() as usize % WARP, lanes.checked_ilog2()? as usize);
        let rise = |lane: usize| words[lane].wrapping_sub(words[first]);
        let (pattern, columns, rows) = if lanes == ALL {
            let (width, rows, rises) = match (rise(8) == rise(1) << 3, rise(16) == rise(1) << 4) {
                (false, _) => (8, 4, [rise(8), rise(8) << 1]),
                (true, false) => (16, 2, [rise(8), rise(16)]),
                (true, true) => (32, 1, [rise(8), rise(16)]),
            };
            (Self { stride: rise(1), width, rises }, u64::from(width), rows)
        } else {
            let Some(second) = each_lane(lanes).nth(1) else { return Some(Self::strided(0)) };
            let stride = if second - first == 1 { rise(second) } else { uneven(rise(second), second - first) };
            (Self::strided(stride), (last + 1 - first) as u64, 1)
        };
        let span = u64::from(pattern.stride) * (columns - 1) + u64::from(pattern.pitch()) * (rows - 1);
        let origin = words[first].wrapping_sub(pattern.stride.wrapping_mul(first as u32));
        let fits = lanes_where(|lane| words[lane] == origin.wrapping_add(pattern.at(lane))) & lanes == lanes;
        (fits && u64::from(words[first]) + span == u64::from(words[last])).then_some(pattern)
    }

    /// How far each row is above the one before, if there are several.
    #[inline(always)]
    pub fn pitch(self) -> u32 {
        if self.width == 8 { self.rises[0] } else { self.rises[1] }
    }

    /// Whether all its words are multiples of `size`, a power of two, given one of them.
    #[inline(always)]
    pub fn is_aligned(self, word: u32, size: u32) -> bool {
        (word | self.stride | self.rises[0] | self.rises[1]) & (size - 1) == 0
    }

    /// How far a lane's word is above that of lane 0.
    #[inline(always)]
    pub fn at(self, lane: usize) -> u32 {
        let rise = |bit: usize| self.rises[bit] & (lane as u32 >> (3 + bit) & 1).wrapping_neg();
        self.stride.wrapping_mul(lane as u32 % 8).wrapping_add(rise(0)).wrapping_add(rise(1))
    }
}

/// Out of line, so that the usual case does not pay for a division.
#[cold]
#[inline(never)]
fn uneven(step: u32, lanes: usize) -> u32 {
    step / lanes as u32
}
