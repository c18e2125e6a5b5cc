//! Plays an assignment. The checks are told of just those accesses that would fault in a program under `check`.

use std::slice;

use super::assignment::HostAssignment;
use super::data::Data;
use super::formula::Place;
use crate::evidence::{Address, HostAccess, HostObserver, Reservation, Stack};
use crate::runtime::Stop;
use crate::session::Session;

/// Why an assignment does not reach its end.
pub(super) enum Failure {
    /// It has used the device's own memory, which ends a real program.
    Crash,
    /// What it would do is undefined in C++, or cannot be worked out, as this says.
    Undefined(String),
    Stop(Stop),
}

impl From<String> for Failure {
    fn from(problem: String) -> Self {
        Self::Undefined(problem)
    }
}

/// The memory that `main` can name.
pub(super) struct HostCode<'a> {
    pub session: &'a mut Session,
    pub data: &'a Data,
    /// The bytes of each array on the host.
    pub host: &'a mut [Vec<u8>],
    /// Each array's device pointer.
    pub device: &'a [Address],
    pub stack: Stack,
    /// The managed bytes that the device may still be using.
    pub reservations: Vec<Reservation>,
}

impl HostCode<'_> {
    pub fn assign(&mut self, assignment: &HostAssignment) -> Result<(), Failure> {
        let (HostAssignment { to, value, .. }, control) = (assignment, self.session.control());
        for i in assignment.indices() {
            if control.is_cancelled() {
                return Err(Failure::Stop(Stop::OutOfTime));
            }
            let mut read = |place: &Place, index| self.bytes(place, index, false).map(|it| place.element.decode(it));
            let value = value.at(i, &mut read)?.stored_in(to.element)?;
            let index = to.index.at(i, &mut read)?.whole()?;
            let mut bytes = Vec::new();
            to.element.encode(value, &mut bytes);
            self.bytes(to, index, true)?.copy_from_slice(&bytes);
        }
        Ok(())
    }

    /// The bytes of one element, to read or to `write`.
    fn bytes(&mut self, place: &Place, index: i64, write: bool) -> Result<&mut [u8], Failure> {
        let (array, size) = (&self.data.arrays[place.array], place.element.size());
        if !place.on_device {
            return Ok(&mut self.host[place.array][array.index(index)? * size..][..size]);
        }
        let address = Address(self.device[place.array].0.wrapping_add_signed(index * size as i64));
        let buffer = self.session.buffers.live_at(address).filter(|it| address.0 + size as u64 <= it.range().end);
        let buffer = buffer.ok_or_else(|| format!("`{}[{index}]` is not allocated", array.device_name()))?;
        if !buffer.memory.is_host_visible() {
            self.report(address, write);
            return Err(Failure::Crash);
        }
        let is_early = |held: &mut Reservation| held.addresses.contains(&address.0) && (write || held.written);
        if self.reservations.extract_if(.., is_early).count() > 0 {
            self.report(address, write);
        }
        // SAFETY: the bytes lie in live managed memory, and no kernel runs between calls.
        Ok(unsafe { slice::from_raw_parts_mut(address.0 as *mut u8, size) })
    }

    fn report(&mut self, address: Address, write: bool) {
        let access = HostAccess { address, write, stack: self.stack.clone(), in_thrust: false };
        self.session.observer.host_access(access, &self.session.buffers);
    }
}
