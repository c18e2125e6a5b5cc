//! Tells the size of an object's elements from the accesses to it.

/// The sizes of the scalars that kernels use in an object. Each is a power of two, and so a bit.
#[derive(Clone, Copy, Debug, Default)]
pub(super) struct ScalarSizes(u8);

impl ScalarSizes {
    pub fn add(&mut self, other: Self) {
        self.0 |= other.0;
    }

    /// The size of an element, or 1 where there is no single answer.
    pub fn element(self) -> u64 {
        if self.0.is_power_of_two() { self.0.into() } else { 1 }
    }
}

impl FromIterator<u8> for ScalarSizes {
    fn from_iter<I: IntoIterator<Item = u8>>(sizes: I) -> Self {
        Self(sizes.into_iter().fold(0, |all, size| all | size))
    }
}
