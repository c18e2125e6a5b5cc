//! Where the lanes of an access land in a slice of memory.

use std::ops::Range;

use crate::evidence::{WARP, each_lane};
use crate::sim::pattern::Pattern;
use crate::sim::registers::{ALL, Row, lanes_where};

/// The narrowest row of a [`Pattern`].
pub const OCTET: usize = 8;

/// An offset for each of some lanes.
#[derive(Clone, Copy, Debug)]
pub struct Offsets<'a> {
    pub lanes: u32,
    pub form: Form<'a>,
}

#[derive(Clone, Copy, Debug)]
pub enum Form<'a> {
    /// With the offset that lane 0 has, or would have if it took part.
    Regular(u32, Pattern),
    Listed(&'a Row),
}

impl Offsets<'_> {
    /// Those of a pattern whose first lane is at `least`.
    #[inline(always)]
    pub fn regular(lanes: u32, least: u32, pattern: Pattern) -> Self {
        let origin = least.wrapping_sub(pattern.stride.wrapping_mul(lanes.trailing_zeros()));
        Self { lanes, form: Form::Regular(origin, pattern) }
    }

    #[inline(always)]
    pub fn at(&self, lane: usize) -> usize {
        match self.form {
            Form::Regular(origin, pattern) => origin.wrapping_add(pattern.at(lane)) as usize,
            Form::Listed(row) => row[lane] as usize,
        }
    }

    #[inline(always)]
    pub fn row(&self) -> Row {
        match self.form {
            Form::Regular(origin, pattern) => Row::from_fn(|lane| origin.wrapping_add(pattern.at(lane))),
            Form::Listed(row) => *row,
        }
    }

    /// Whether every lane's `size` bytes lie in a range.
    #[inline(always)]
    pub fn lie_within(&self, range: &Range<u32>, size: u32) -> bool {
        let Some(room) = (range.end - range.start).checked_sub(size) else { return false };
        let strays = |offset: u32| offset.wrapping_sub(range.start) > room;
        match self.form {
            Form::Regular(..) => {
                let (first, last) = (self.lanes.trailing_zeros(), WARP as u32 - 1 - self.lanes.leading_zeros());
                let (least, greatest) = (self.at(first as usize) as u32, self.at(last as usize) as u32);
                !strays(least) && !strays(greatest) && least <= greatest
            }
            Form::Listed(row) => lanes_where(|lane| strays(row[lane])) & self.lanes == 0,
        }
    }

    /// From the first to the last of the bytes that lanes of `size` bytes touch.
    #[inline(always)]
    pub fn extent(&self, size: u32) -> Range<usize> {
        let at = |lane: u32| self.at(lane as usize % WARP);
        let (least, greatest) = match self.form {
            Form::Regular(..) => (at(self.lanes.trailing_zeros()), at(self.lanes.checked_ilog2().unwrap_or(0))),
            Form::Listed(row) => each_lane(self.lanes)
                .map(|lane| row[lane] as usize)
                .fold((usize::MAX, 0), |(least, greatest), offset| (least.min(offset), greatest.max(offset))),
        };
        least..greatest + size as usize
    }

    /// If the whole warp follows a pattern: its stride, and the offset of every eighth lane.
    #[inline(always)]
    pub fn octets(&self) -> Option<(u32, [usize; WARP / OCTET])> {
        let Form::Regular(_, pattern) = self.form else { return None };
        (self.lanes == ALL).then_some((pattern.stride, [self.at(0), self.at(8), self.at(16), self.at(24)]))
    }

    /// The bytes that lanes of `size` bytes touch, with neighbours joined where the pattern shows them to be.
    /// Each run comes with the lane whose store its first bytes would keep.
    #[inline(always)]
    pub fn runs(&self, size: u32) -> Runs<'_> {
        let (stride, width) = match self.form {
            Form::Regular(_, Pattern { stride, width, .. }) if stride == size || stride == 0 => (stride, width),
            _ => (size, 1),
        };
        Runs { left: *self, size, stride, width }
    }
}

/// See [`Offsets::runs`].
pub struct Runs<'a> {
    left: Offsets<'a>,
    size: u32,
    stride: u32,
    width: u32,
}

impl Iterator for Runs<'_> {
    type Item = (usize, Range<usize>);

    #[inline(always)]
    fn next(&mut self) -> Option<Self::Item> {
        let first = each_lane(self.left.lanes).next()?;
        let (count, start) = ((self.left.lanes >> first).trailing_ones().min(self.width), self.left.at(first));
        self.left.lanes &= !(ALL >> (WARP as u32 - count) << first);
        let lane = if self.stride == 0 { first + count as usize - 1 } else { first };
        Some((lane, start..start + ((count - 1) * self.stride + self.size) as usize))
    }
}

#[cfg(test)]
mod tests {
    use std::collections::BTreeMap;

    use proptest::prelude::*;
    use proptest::test_runner::RngSeed;

    use super::*;

    proptest! {
        #![proptest_config(ProptestConfig { cases: 2048, rng_seed: RngSeed::Fixed(1), ..ProptestConfig::default() })]

        #[test]
        fn a_pattern_gives_back_its_words(
            [origin, stride, pitch] in prop::array::uniform3(prop_oneof![0..9_u32, 0..4096_u32, any::<u32>(), !64..=!0_u32]),
            width in prop::sample::select(&[4, 8, 16, 32][..]),
            lanes in prop_oneof![Just(ALL), 1..=ALL],
            spoilt in 0..2 * WARP,
        ) {
            let exact = |lane: usize| u64::from(origin) + (lane % width) as u64 * u64::from(stride) + (lane / width) as u64 * u64::from(pitch);
            let words = Row::from_fn(|lane| exact(lane) as u32 ^ u32::from(lane == spoilt));
            let Some(pattern) = Pattern::of(&words, lanes) else {
                let is_plain = spoilt >= WARP && exact(31) <= u32::MAX.into() && (width == 32 || width > 4 && lanes == ALL);
                prop_assert!(!is_plain);
                return Ok(());
            };
            let (first, last) = (lanes.trailing_zeros() as usize, lanes.ilog2() as usize);
            let offsets = Offsets::regular(lanes, words[first], pattern);
            for lane in each_lane(lanes) {
                prop_assert_eq!(offsets.at(lane), words[lane] as usize);
                prop_assert!((words[first]..=words[last]).contains(&words[lane]));
            }
            let extent = words[first] as usize..words[last] as usize + 4;
            prop_assert_eq!(offsets.extent(4), extent.clone());
            prop_assert_eq!(Offsets { lanes, form: Form::Listed(&words) }.extent(4), extent);
            let mut last_writers = BTreeMap::new();
            for (lane, bytes) in offsets.runs(4) {
                last_writers.extend(bytes.step_by(4).zip(lane..));
            }
            prop_assert_eq!(last_writers, each_lane(lanes).map(|lane| (words[lane] as usize, lane)).collect());
        }
    }
}
