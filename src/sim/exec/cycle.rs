//! Proves that a warp polls for good.
//!
//! While no thread writes memory, passes a barrier, reads the clock or polls memory that the host could
//! change, a warp's future follows from its state. If that state comes round again, it always will.

use std::hash::BuildHasher;

use rustc_hash::FxBuildHasher;

use super::state::Grid;
use super::warp::Warp;

/// The quiet rounds after which it is worth looking.
const QUIET_ROUNDS: u64 = 1024;

/// The states in which a warp was the last few times that it backed off.
#[derive(Clone, Debug, Default)]
pub struct PollCycle {
    /// The value of [`Grid::quiet_since`] when they were noted.
    since: u64,
    states: Vec<u64>,
    closed: bool,
}

impl PollCycle {
    const LONGEST: usize = 16;

    /// Takes note of a warp that backs off.
    pub fn observe(&mut self, warp: &Warp, grid: &Grid) {
        if grid.round - grid.quiet_since < QUIET_ROUNDS {
            return;
        }
        if self.since != grid.quiet_since || self.states.len() == Self::LONGEST {
            *self = Self { since: grid.quiet_since, ..Self::default() };
        }
        let state = FxBuildHasher.hash_one((&warp.groups, &warp.registers, &warp.stacks));
        if self.states.contains(&state) {
            self.closed = true;
        } else {
            self.states.push(state);
        }
    }

    pub fn is_closed(&self, grid: &Grid) -> bool {
        self.closed && self.since == grid.quiet_since
    }
}
