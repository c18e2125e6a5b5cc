//! Tells whether the stores to each element of a buffer agree.

use crate::checks::kernel::access::Access;
use crate::evidence::{Buffer, Lanes, each_lane};

/// The first value that was stored in each element. Memory is taken only as it is touched.
pub struct FirstValues {
    base: u64,
    /// The size of an element.
    size: u8,
    bytes: Vec<u8>,
    /// A bit for each element that has a value.
    stored: Vec<u64>,
}

impl FirstValues {
    pub fn new(buffer: &Buffer, size: u8) -> Self {
        let elements = buffer.size as usize / usize::from(size) + 1;
        let (bytes, stored) = (vec![0; elements * usize::from(size)], vec![0; elements.div_ceil(64)]);
        Self { base: buffer.base.0, size, bytes, stored }
    }

    /// Enters a store, and says whether each lane brings the first value of its element.
    pub fn agree(&mut self, store: &Access) -> bool {
        let Some(values) = store.values.filter(|_| store.site.size == self.size) else { return false };
        match self.size {
            1 => self.agree_in_parts::<1>(store, values),
            2 => self.agree_in_parts::<2>(store, values),
            4 => self.agree_in_parts::<4>(store, values),
            _ => self.agree_in_parts::<8>(store, values),
        }
    }

    /// For elements that are made of parts of `PART` bytes.
    fn agree_in_parts<const PART: usize>(&mut self, store: &Access, values: Lanes) -> bool {
        let (size, mut agree) = (usize::from(self.size), true);
        for lane in each_lane(store.mask) {
            let index = ((store.address(lane) - self.base) >> size.ilog2()) as usize;
            let is_first = self.stored[index / 64] >> (index % 64) & 1 == 0;
            self.stored[index / 64] |= 1 << (index % 64);
            for (at, kept) in (0..).step_by(PART).zip(self.bytes[index * size..][..size].as_chunks_mut::<PART>().0) {
                let value = &store.trace.value(values, lane, at).to_le_bytes()[..PART];
                if is_first {
                    kept.copy_from_slice(value);
                }
                agree &= kept == value;
            }
        }
        agree
    }
}
