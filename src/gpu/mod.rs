//! The runtime on NVIDIA's libraries.

use crate::runtime::{Device, Stop};

/// The first GPU, or one sentence on why it cannot be used.
pub fn open() -> Result<Box<dyn Device>, Stop> {
    Err(Stop::Unavailable("no GPU".into()))
}
