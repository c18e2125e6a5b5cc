//! Notices when host code assigns to a `__device__` variable. That compiles, with a warning at most,
//! and changes only the placeholder that stands for the variable in host memory.

use std::slice;

use crate::evidence::Address;
use crate::runtime::Variable;

/// Only this much of each placeholder is compared, since that is done before every launch.
const COMPARED: u64 = 4096;

/// The placeholders that are as they were when the program was loaded, with those bytes.
#[derive(Default)]
pub struct Placeholders(Vec<(Address, Vec<u8>)>);

impl Placeholders {
    /// # Safety
    /// The variable's handle must be the address of its placeholder, which is never unloaded.
    pub unsafe fn add(&mut self, variable: &Variable) {
        // SAFETY: passed on from the caller.
        let bytes = unsafe { contents(variable.handle, variable.size.min(COMPARED) as usize) };
        self.0.push((variable.handle, bytes.to_vec()));
    }

    /// The placeholders that have changed. Each is given once.
    pub fn take_changed(&mut self) -> impl Iterator<Item = Address> {
        // SAFETY: `add` has read the same bytes.
        let changed = self.0.extract_if(.., |(handle, bytes)| unsafe { contents(*handle, bytes.len()) } != *bytes);
        changed.map(|(handle, _)| handle)
    }
}

/// # Safety
/// The bytes must be readable.
unsafe fn contents<'a>(handle: Address, size: usize) -> &'a [u8] {
    // SAFETY: passed on from the caller.
    unsafe { slice::from_raw_parts(handle.0 as *const u8, size) }
}
