//! Questions that one run cannot answer, put to the simulator on a copy of a launch's memory.

#[expect(dead_code)]
pub(super) mod sandbox;
