//! The runtime on NVIDIA's libraries.

mod nvidia;

pub use nvidia::{Cudart, Facts, Unusable, Version};

use crate::runtime::{Device, Stop};

/// The first GPU, or one sentence on why it cannot be used.
pub fn open() -> Result<Box<dyn Device>, Stop> {
    Ok(Box::new(nvidia::Card::open()?))
}
