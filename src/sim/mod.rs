//! The runtime on the CPU.

pub mod facts;

use crate::runtime::Device;

/// A simulator whose interleaving follows from `seed`.
pub fn open(_seed: u64) -> Box<dyn Device> {
    todo!()
}
