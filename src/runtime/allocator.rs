//! Red zones and a quarantine, around whichever device allocates.
//!
//! Each allocation is made longer than the program asked, so that an overflow lands where no buffer is.
//! Freed memory is held back for a while, so that a stale pointer does not come to mean another buffer,
//! and meanwhile host code is kept off its pages.
//!
//! The device takes both for valid memory, so a call that names them is swapped for one that it
//! refuses in the same way. The error, and the last error, are then still the device's own.

use std::collections::{BTreeMap, VecDeque};

use super::device::{Answer, Device};
use crate::evidence::{Address, Buffer, BufferId, Buffers, CudaError, Direction, Memory, Op, Rows, SHORTEST_RED_ZONE};
use crate::pages::{Protection, page_size, protect};

/// A red zone is as long as its buffer, up to this.
const LONGEST_RED_ZONE: u64 = 1 << 20;
/// The most memory that red zones may take, and likewise the quarantine.
const MOST_BYTES: u64 = 256 << 20;
const MOST_QUARANTINED: usize = 1024;

#[derive(Default)]
pub(super) struct Allocator {
    /// Whether every call goes to the device as it is.
    pub is_off: bool,
    /// What the red zones of live and quarantined buffers take.
    spent: u64,
    /// Oldest first.
    quarantine: VecDeque<BufferId>,
    quarantined_bytes: u64,
    /// The red zone of the latest allocation.
    pub latest_red_zone: u64,
    /// The memory of graphs' allocation nodes, which keeps its address from one launch to the next: the size
    /// and the red zone of each piece.
    pub reserved: BTreeMap<Address, (u64, u64)>,
}

/// The memory that a GPU takes for an allocation: small ones share pages, and large ones have their own.
fn taken(size: u64) -> u64 {
    size.next_multiple_of(if size > 1 << 20 { 2 << 20 } else { 512 })
}

fn cost(size: u64, red_zone: u64) -> u64 {
    taken(size + red_zone) - taken(size)
}

/// The same allocation with a red zone, the bytes asked for, and those added. `None` for any other call.
fn lengthened(op: &Op) -> Option<(Op, u64, u64)> {
    let red_zone = |size: u64| (1..1 << 48).contains(&size).then(|| size.clamp(SHORTEST_RED_ZONE, LONGEST_RED_ZONE));
    match *op {
        Op::Allocate { memory, size, flags } => {
            let mut added = red_zone(size)?;
            // Buffers that the host can reach then share no pages, and can be closed one by one.
            if memory.is_host_visible() {
                added = (size + added).next_multiple_of(page_size()) - size;
            }
            Some((Op::Allocate { memory, size: size + added, flags }, size, added))
        }
        Op::AllocateRows { width, height } => {
            let pitch = width.checked_next_multiple_of(Op::PITCH)?;
            let rows = red_zone(pitch.checked_mul(height)?)?.div_ceil(pitch);
            Some((Op::AllocateRows { width, height: height + rows }, pitch * height, pitch * rows))
        }
        _ => None,
    }
}

impl Allocator {
    /// Has the device carry out any call but a launch. `buffers` does not yet show its effect.
    ///
    /// # Safety
    /// As for [`Device::perform`].
    pub unsafe fn perform(&mut self, device: &mut dyn Device, op: &Op, buffers: &Buffers) -> Answer<u64> {
        self.latest_red_zone = 0;
        match *op {
            Op::Free { address, host, .. } if self.reserved.contains_key(&address) => {
                let again = Op::Free { address: Address(address.0 + 1), host, stream: None };
                let is_valid = !host && buffers.live_at(address).is_some();
                return ask(device, if is_valid { &Op::Synchronize } else { &again }, buffers);
            }
            Op::Library(ref call) if call.flaw.is_none() && call.stray(buffers).is_some() => return Ok(Ok(0)),
            _ if self.is_off => {}
            Op::Allocate { .. } | Op::AllocateRows { .. } => return self.allocate(device, op, buffers),
            Op::Free { address, host, .. } => {
                if let Some(buffer) = buffers.at(address).filter(|buffer| buffer.base == address) {
                    return self.free(device, op, buffer, host, buffers);
                }
            }
            Op::Reset => {
                self.release(device, buffers, |_| true);
                self.spent = 0;
                self.reserved.clear();
            }
            _ => {}
        }
        let refused = self.refusal(op, device, buffers);
        // SAFETY: passed on from the caller. A refusal names no memory.
        unsafe { device.perform(refused.as_ref().unwrap_or(op), buffers) }
    }

    fn allocate(&mut self, device: &mut dyn Device, op: &Op, buffers: &Buffers) -> Answer<u64> {
        let longer = lengthened(op).filter(|&(_, size, added)| self.spent + cost(size, added) <= MOST_BYTES);
        let had_error = ask(device, &Op::LastError { clear: false }, buffers)?.is_err();
        let (first_try, size, added) = longer.unwrap_or_else(|| (op.clone(), 0, 0));
        let result = ask(device, &first_try, buffers)?;
        if result.is_ok() {
            (self.latest_red_zone, self.spent) = (added, self.spent + cost(size, added));
        }
        if result != Err(CudaError::MEMORY_ALLOCATION) {
            return Ok(result);
        }
        // The program must get whatever it would have got without us, and not hear of the first try.
        self.release(device, buffers, |_| true);
        if !had_error {
            _ = ask(device, &Op::LastError { clear: true }, buffers)?;
        }
        ask(device, op, buffers)
    }

    fn free(
        &mut self,
        device: &mut dyn Device,
        op: &Op,
        buffer: &Buffer,
        host: bool,
        buffers: &Buffers,
    ) -> Answer<u64> {
        if self.holds(buffer) {
            // No allocation starts at an odd address.
            return ask(device, &Op::Free { address: Address(buffer.base.0 + 1), host, stream: None }, buffers);
        }
        let is_wanted = buffer.memory == Memory::Device || is_allocated_for_host(buffer) && device.reuses_host_memory();
        let is_valid = buffer.freed.is_none() && host == (buffer.memory == Memory::Pinned);
        if !is_wanted || !is_valid || buffer.size > MOST_BYTES {
            let result = ask(device, op, buffers)?;
            if result.is_ok() && buffer.freed.is_none() {
                self.spent = self.spent.saturating_sub(cost(buffer.size, buffer.red_zone));
            }
            return Ok(result);
        }
        // A free waits for the device, and so brings out a kernel's fault.
        let result = ask(device, &Op::Synchronize, buffers)?;
        if result.is_ok() {
            set_host_access(buffer, Protection::NoAccess);
            self.quarantine.push_back(buffer.id);
            self.quarantined_bytes += taken(buffer.size);
            self.release(device, buffers, |this| {
                this.quarantine.len() > MOST_QUARANTINED || this.quarantined_bytes > MOST_BYTES
            });
        }
        Ok(result)
    }

    /// Whether a buffer has been freed, and its memory not given back.
    pub fn holds(&self, buffer: &Buffer) -> bool {
        buffer.freed.is_some() && (self.quarantine.contains(&buffer.id) || self.reserved.contains_key(&buffer.base))
    }

    /// Really frees the oldest buffers in quarantine, for as long as it `is_full`.
    fn release(&mut self, device: &mut dyn Device, buffers: &Buffers, is_full: impl Fn(&Self) -> bool) {
        while is_full(self)
            && let Some(id) = self.quarantine.pop_front()
        {
            let Buffer { memory, base, size, red_zone, .. } = buffers[id];
            set_host_access(&buffers[id], Protection::ReadWrite);
            self.quarantined_bytes -= taken(size);
            self.give_back(device, memory, base, (size, red_zone));
        }
    }

    /// Really frees memory that is no longer a live buffer.
    pub fn give_back(&mut self, device: &mut dyn Device, memory: Memory, base: Address, (size, red_zone): (u64, u64)) {
        self.spent = self.spent.saturating_sub(cost(size, red_zone));
        // A device may look the buffer up, and must find it live.
        let mut live = Buffers::default();
        live.insert_anonymous(memory, base, size);
        // Only a device that is past use refuses this, and the program's next call finds that out.
        _ = ask(device, &Op::Free { address: base, host: memory == Memory::Pinned, stream: None }, &live);
    }

    /// If a copy or a memset reaches a red zone, or freed memory that nothing else has taken: one like it, but with null pointers.
    fn refusal(&self, op: &Op, device: &dyn Device, buffers: &Buffers) -> Option<Op> {
        let movement = op.movement(buffers).filter(|movement| movement.to.width > 0 && movement.to.height > 0)?;
        let strays = |rows: Rows| {
            buffers.with_red_zone_at(rows.start).is_some_and(|buffer| match buffer.freed {
                Some(_) => self.holds(buffer) || is_allocated_for_host(buffer) && !device.reuses_host_memory(),
                None => buffer.red_zone > 0 && rows.start.0.saturating_add(rows.span()) > buffer.range().end,
            })
        };
        let (null, when) = (|rows| Rows { start: Address(0), ..rows }, movement.when);
        movement.from.into_iter().chain([movement.to]).any(strays).then(|| match movement.from {
            Some(from) => {
                Op::Copy { to: null(movement.to), from: null(from), direction: Direction::HostToDevice, when }
            }
            None => Op::Set { to: null(movement.to), byte: 0, when },
        })
    }
}

/// Whether it is pinned or managed memory from this allocator. Registered memory and variables have no red zones.
fn is_allocated_for_host(buffer: &Buffer) -> bool {
    buffer.memory.is_host_visible() && buffer.red_zone > 0
}

/// Host code that uses a closed buffer crashes, which shows the line that does.
fn set_host_access(buffer: &Buffer, protection: Protection) {
    if buffer.memory.is_host_visible() {
        // SAFETY: the program has freed the buffer, and the checks read only live ones.
        unsafe { protect(&buffer.range_with_red_zone(), protection) };
    }
}

/// Makes a call that allocates, frees, waits or asks for the last error.
fn ask(device: &mut dyn Device, op: &Op, buffers: &Buffers) -> Answer<u64> {
    // SAFETY: such calls read and write no host memory.
    unsafe { device.perform(op, buffers) }
}
