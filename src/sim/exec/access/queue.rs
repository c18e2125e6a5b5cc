//! A block's stores to global memory that are made at the end of the round. Their warps need not wait for its serial
//! half, which then only copies bytes.
//!
//! A warp must see its own stores, and those that came before a barrier or a fence. So a load that may meet one of
//! those is put off until the next round.

use std::ops::Range;

use super::address::{Part, WarpInstruction};
use super::non_finite;
use super::offsets::{Form, Offsets};
use super::transfer;
use crate::evidence::{ByNonFinite, WARP};
use crate::sim::code::Access;
use crate::sim::exec::state::DeviceState;
use crate::sim::pattern::Pattern;
use crate::sim::registers::{ALL, Row};

#[derive(Debug, Default)]
pub struct QueuedStores {
    stores: Vec<Store>,
    /// For each store in turn, the data of its 32 lanes.
    bytes: Vec<u8>,
    /// The offsets of each store that has no pattern.
    rows: Vec<Row>,
    non_finite: ByNonFinite<bool>,
    /// The warps that must see some of the stores, one bit each. None, if the launch never reads what it writes.
    readers: u32,
    /// For their sake, the offsets from the first to the last that is stored in each region.
    extents: Vec<((usize, usize), Range<usize>)>,
}

#[derive(Debug)]
struct Store {
    /// As [`Slice::region`](super::address::Slice::region). Regions change only after the queues are emptied.
    region: (usize, usize),
    lanes: u32,
    /// As [`Form::Regular`].
    pattern: Option<(u32, Pattern)>,
    size: u32,
}

#[inline(always)]
pub fn push(current: &mut WarpInstruction, access: &Access, part: &Part) {
    let found = non_finite::among(current, access.data.iter().copied());
    let (queue, size, region, lanes) = (&mut current.block.queued, access.size, part.slice.region, part.offsets.lanes);
    let start = queue.bytes.len();
    queue.bytes.resize(start + WARP * size as usize, 0);
    let packed = Offsets { lanes, form: Form::Regular(0, Pattern::strided(size)) };
    transfer::store(&current.warp.registers, access, &mut queue.bytes[start..], &packed);
    let pattern = match part.offsets.form {
        Form::Regular(origin, pattern) => Some((origin, pattern)),
        Form::Listed(row) => {
            queue.rows.push(*row);
            None
        }
    };
    queue.stores.push(Store { region, lanes, pattern, size });
    queue.non_finite = ByNonFinite::from_fn(|kind| queue.non_finite[kind] | found[kind]);
    if current.grid.changes_its_input {
        // With a fence, it may tell any warp of the store through shared memory.
        queue.readers |= if current.grid.publishes { ALL } else { 1 << current.warp.index };
        let new = part.offsets.extent(size);
        match queue.extents.iter_mut().find(|(known, _)| *known == region) {
            Some((_, extent)) => *extent = extent.start.min(new.start)..extent.end.max(new.end),
            None => queue.extents.push((region, new)),
        }
    }
}

impl QueuedStores {
    /// Whether a warp must see some of the stores.
    #[inline(always)]
    pub fn concern(&self, warp: u8) -> bool {
        self.readers >> warp & 1 != 0
    }

    /// Whether a load from global memory may meet one of them.
    pub fn may_meet(&self, part: &Part, size: u32) -> bool {
        let loaded = part.offsets.extent(size);
        let meets = |stored: &Range<usize>| stored.start < loaded.end && loaded.start < stored.end;
        self.extents.iter().any(|(region, stored)| *region == part.slice.region && meets(stored))
    }

    /// A warp has passed a barrier, and so must see what the others have stored.
    #[inline(always)]
    pub fn show_to(&mut self, warp: u8) {
        self.readers |= u32::from(self.readers != 0) << warp;
    }

    /// Makes the stores, which are those of `block`.
    pub fn empty_into(&mut self, device: &mut DeviceState, block: u64) {
        if self.stores.is_empty() {
            return;
        }
        let (mut data, mut rows) = (&self.bytes[..], self.rows.iter());
        for Store { region, lanes, pattern, size } in self.stores.drain(..) {
            let regular = pattern.map(|(origin, pattern)| Form::Regular(origin, pattern));
            let Some(form) = regular.or_else(|| rows.next().map(Form::Listed)) else { break };
            let offsets = Offsets { lanes, form };
            let memory = super::writable(&mut device.global, region, &offsets, size);
            for (lane, run) in offsets.runs(size) {
                let from = &data[lane * size as usize..][..run.len()];
                // A copy of a known size is one instruction, and not a call.
                match from.len() {
                    1 => memory[run.start] = from[0],
                    4 => memory[run.start..][..4].copy_from_slice(from),
                    _ => memory[run].copy_from_slice(from),
                }
            }
            data = &data[WARP * size as usize..];
        }
        self.bytes.clear();
        self.rows.clear();
        self.extents.clear();
        self.readers = 0;
        non_finite::enter(std::mem::take(&mut self.non_finite), block, &mut device.non_finite);
    }
}
