//! The runtime on the CPU.

use crate::runtime::Device;

/// A simulator whose interleaving follows from `seed`.
pub fn open(_seed: u64) -> Box<dyn Device> {
    todo!()
}
