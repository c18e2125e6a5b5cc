//! Questions that one run cannot answer, put to the simulator on a copy of a launch's memory.
//!
//! `enlarge` asks whether a launch was too small, and `shortfall` follows what it left out. `refill`
//! asks whether unwritten bytes change a result, and `garbage` follows the results that they changed.
//! `marks`, `links` and `unchanged` ask whether a race is harmless, and `causes` asks which mistake lies behind a finding.

mod causes;
mod enlarge;
mod garbage;
mod garbage_words;
mod harmless;
mod links;
mod marks;
mod refill;
pub(super) mod sandbox;
mod shortfall;
mod unchanged;

pub(super) use causes::{Causes, FaultyLaunch};
pub(super) use garbage::{Garbage, Reader, Spread};
pub(super) use shortfall::Shortfalls;
