//! A warp's access, in the forms that let the checks treat many lanes at once.

use std::ops::Range;

use multiversion::multiversion;

use crate::checks::words::Thread;
use crate::evidence::{Action, Kernel, Lanes, Record, Site, Trace, WARP, Word, each_lane};
use crate::findings::TouchKind;

/// A load, store or atomic by some lanes of a warp.
#[derive(Clone, Copy)]
pub(super) struct Access<'a> {
    pub trace: &'a Trace,
    pub record: &'a Record,
    pub site: &'a Site,
    pub addresses: Lanes,
    pub values: Option<Lanes>,
    /// The lanes under consideration: the record's, or some of them.
    pub mask: u32,
}

/// Neighbouring lanes that touch neighbouring elements, or all the same one.
#[derive(Clone, Copy, Debug)]
pub(super) struct LaneRun {
    /// The offset that the first lane touches.
    pub start: u64,
    pub first: u8,
    pub lanes: u8,
    pub size: u8,
    /// Whether each lane has an element of its own.
    pub spread: bool,
}

impl LaneRun {
    pub fn bytes(self) -> Range<u64> {
        self.start..self.start + u64::from(self.size) * if self.spread { u64::from(self.lanes) } else { 1 }
    }

    pub fn mask(self) -> u32 {
        (u32::MAX >> (32 - self.lanes)) << self.first
    }

    pub fn offset(self, lane: usize) -> u64 {
        self.start + if self.spread { (lane as u64 - u64::from(self.first)) * u64::from(self.size) } else { 0 }
    }
}

/// The lanes of a mask that are `chosen`.
pub(super) fn lanes_where(among: u32, chosen: impl Fn(usize) -> bool) -> u32 {
    each_lane(among).filter(|&lane| chosen(lane)).fold(0, |mask, lane| mask | 1 << lane)
}

pub(super) fn kind(site: &Site) -> TouchKind {
    match site.action {
        Action::Store { .. } => TouchKind::Write,
        Action::Atomic { .. } => TouchKind::Atomic,
        _ => TouchKind::Read,
    }
}

/// "reads", "writes" or "updates".
pub(super) fn verb(site: &Site) -> &'static str {
    match kind(site) {
        TouchKind::Read => "reads",
        TouchKind::Write => "writes",
        TouchKind::Atomic => "updates",
    }
}

impl<'a> Access<'a> {
    /// The access of all the lanes of a record.
    pub fn new(
        kernel: &'a Kernel,
        trace: &'a Trace,
        record: &'a Record,
        addresses: Lanes,
        values: Option<Lanes>,
    ) -> Self {
        Self { trace, record, site: kernel.site(record.site), addresses, values, mask: record.mask }
    }

    pub fn only(self, mask: u32) -> Self {
        Self { mask, ..self }
    }

    #[inline(always)]
    pub fn address(&self, lane: usize) -> u64 {
        self.trace.lane(self.addresses, lane)
    }

    pub fn thread(&self, lane: usize) -> Thread {
        Thread::new(self.trace.block, self.record.warp, lane)
    }

    pub fn first_lane(&self) -> usize {
        self.mask.trailing_zeros() as usize
    }

    /// The lanes whose access lies wholly in `object` and is aligned.
    #[inline(always)]
    pub fn inside(&self, object: &Range<u64>) -> u32 {
        let size = u64::from(self.site.size);
        // The word around a last, small element may reach past the end.
        let end = if self.site.widened { object.end.next_multiple_of(size) } else { object.end };
        let Some(room) = (end - object.start).checked_sub(size) else { return 0 };
        let bounds = Bounds { start: object.start, room, size };
        let flaw = |address: u64| bounds.flaw(address);
        let flaws = match self.addresses {
            Lanes::Strided { stride, .. } => {
                let last = WARP - 1 - self.mask.leading_zeros() as usize;
                flaw(self.address(self.first_lane())) | flaw(self.address(last)) | (u64::from(stride) & (size - 1))
            }
            Lanes::Tiled { base, stride, pitch, .. } => {
                flaw(base) | flaw(self.address(WARP - 1)) | (u64::from(u32::from(stride) | pitch) & (size - 1))
            }
            Lanes::Listed(row) => return self.mask & flawless(&self.trace.rows[row as usize], bounds),
        };
        match flaws {
            0 => self.mask,
            _ => lanes_where(self.mask, |lane| flaw(self.address(lane)) == 0),
        }
    }

    /// If the addresses are known to rise evenly from a lane on: by how much, and for how many lanes.
    #[inline(always)]
    pub fn stride_from(&self, lane: usize) -> Option<(u64, usize)> {
        match self.addresses {
            Lanes::Strided { stride, .. } => Some((stride.into(), WARP - lane)),
            Lanes::Tiled { stride, width, .. } => {
                Some((stride.into(), usize::from(width) - (lane & usize::from(width - 1))))
            }
            Lanes::Listed(_) => None,
        }
    }

    /// Cuts the access into pieces, with offsets counted from `base`.
    #[inline(always)]
    pub fn runs(&self, base: u64) -> Runs<'_> {
        Runs { access: self, base, left: self.mask }
    }

    /// Its bytes as offsets from `base`, if it is in so many pieces that words of bits are quicker. It must be aligned.
    #[inline(always)]
    pub fn words<'w>(&self, base: u64, words: &'w mut [Word; WARP]) -> Option<&'w [Word]> {
        const FEW_LANES: u32 = 4;
        let size = u64::from(self.site.size);
        let is_scattered = self.mask.count_ones() >= FEW_LANES && u32::from(self.runs(0).next()?.lanes) < FEW_LANES;
        // No element then lies in two words.
        (is_scattered && size < 64 && base.is_multiple_of(size) && !self.site.widened).then_some(())?;
        let (mut count, mut word) = (0, Word { index: u64::MAX, bits: 0 });
        for offset in each_lane(self.mask).map(|lane| self.address(lane) - base) {
            let is_new = offset / 64 != word.index;
            let bits = ((1 << size) - 1) << (offset % 64);
            word = Word { index: offset / 64, bits: bits | if is_new { 0 } else { word.bits } };
            count += usize::from(is_new);
            words[count - 1] = word;
        }
        Some(&words[..count])
    }

    /// How many lanes from `first` on, up to `most`, touch the same bytes. Lanes that store different values in one
    /// place must meet one another as separate pieces.
    fn alike_from(&self, first: usize, most: usize) -> usize {
        let stored = self.values.filter(|_| kind(self.site) == TouchKind::Write);
        let agrees = |lane: usize, values| {
            let mut parts = (0..self.site.size.into()).step_by(8);
            parts.all(|at| self.trace.value(values, first, at) == self.trace.value(values, lane, at))
        };
        let is_alike = |&lane: &usize| {
            self.address(lane) == self.address(first) && stored.is_none_or(|values| agrees(lane, values))
        };
        1 + (first + 1..first + most).take_while(is_alike).count()
    }
}

/// Where an access of `size` bytes may start: at `start`, or up to `room` bytes after it.
#[derive(Clone, Copy)]
struct Bounds {
    start: u64,
    room: u64,
    size: u64,
}

impl Bounds {
    /// Zero for an aligned address within them. It has no branches, so that a row takes a few vector instructions.
    #[inline(always)]
    fn flaw(self, address: u64) -> u64 {
        let offset = address.wrapping_sub(self.start);
        ((offset | self.room.wrapping_sub(offset)) >> 63) | (address & (self.size - 1))
    }
}

#[multiversion(targets("x86_64+avx2+fma+bmi1+bmi2+lzcnt+popcnt"), dispatcher = "direct")]
fn flawless(addresses: &[u64; WARP], bounds: Bounds) -> u32 {
    (0..WARP).fold(0, |lanes, lane| lanes | u32::from(bounds.flaw(addresses[lane]) == 0) << lane)
}

/// See [`Access::runs`].
pub(super) struct Runs<'a> {
    access: &'a Access<'a>,
    base: u64,
    left: u32,
}

impl Iterator for Runs<'_> {
    type Item = LaneRun;

    #[inline(always)]
    fn next(&mut self) -> Option<LaneRun> {
        let (access, first) = (self.access, each_lane(self.left).next()?);
        let (start, size) = (access.address(first), access.site.size);
        let most = (self.left >> first).trailing_ones() as usize;
        let (lanes, spread) = match access.stride_from(first) {
            Some((0, even)) if kind(access.site) != TouchKind::Write => (most.min(even), false),
            Some((0, even)) => (access.alike_from(first, most.min(even)), false),
            Some((stride, even)) => (if stride == u64::from(size) { most.min(even) } else { 1 }, true),
            None if most > 1 && access.address(first + 1) == start => (access.alike_from(first, most), false),
            None => {
                let follows =
                    |&step: &usize| access.address(first + step) == start.wrapping_add(step as u64 * u64::from(size));
                (1 + (1..most).take_while(follows).count(), true)
            }
        };
        let run = LaneRun {
            start: start - self.base,
            first: first as u8,
            lanes: lanes as u8,
            size,
            spread: spread || lanes == 1,
        };
        self.left &= !run.mask();
        Some(run)
    }
}
