//! The memory that watching takes on the machine. It is kept from launch to launch.

use bytemuck::Pod;

use super::Interruption;
use super::ring::Ring;
use crate::evidence::{Address, CudaError, Op};
use crate::gpu::layout::{Piece, Plan};
use crate::gpu::machine::{AddedLaunch, Machine};
use crate::runtime::Control;

/// Allocations are made in whole large pages, apart from the program's small ones.
const PAGE: u64 = 2 << 20;
/// A workspace larger than this is given up when the program allocates, so that it cannot be what
/// makes the program run out of memory.
const MODEST: u64 = 128 << 20;

#[derive(Clone, Copy, Default)]
struct Area {
    start: u64,
    size: u64,
    /// Whether it is host memory.
    pinned: bool,
}

/// Hands out consecutive parts of an area, as offsets into it.
#[derive(Default)]
pub struct Cursor(pub u64);

impl Cursor {
    pub fn take(&mut self, size: u64) -> u64 {
        let start = self.0;
        self.0 = (start + size).next_multiple_of(16);
        start
    }
}

pub struct Workspace<M: Machine> {
    pub machine: M,
    /// All zeros between launches, so that each can divide it as it likes.
    clean: Area,
    /// Whether the clean area is known to be so.
    trusted: bool,
    /// Holds anything between launches.
    scratch: Area,
    /// What the start of the scratch area is known to hold.
    table: Vec<u8>,
    ring: Area,
    /// Where a screen leaves its results.
    inbox: Area,
    /// Holds a first pass's results while a second runs.
    spare: Area,
    /// The snapshot from before the latest launch, by rising address; `None` if it has none.
    pub snapshot: Option<Vec<Piece>>,
}

impl<M: Machine> Workspace<M> {
    pub fn new(machine: M) -> Self {
        Self {
            machine,
            clean: Area::default(),
            trusted: false,
            scratch: Area::default(),
            table: Vec::new(),
            ring: Area { pinned: true, ..Area::default() },
            inbox: Area { pinned: true, ..Area::default() },
            spare: Area::default(),
            snapshot: None,
        }
    }

    /// The start of at least `size` bytes of zeros. The caller clears what it uses, and then calls
    /// [`Self::cleared`].
    pub fn clean(&mut self, size: u64) -> Result<u64, CudaError> {
        let trusted = std::mem::take(&mut self.trusted);
        if grow(&mut self.machine, &mut self.clean, size)? || !trusted {
            self.machine.zero(self.clean.start, self.clean.size)?;
        }
        Ok(self.clean.start)
    }

    pub fn cleared(&mut self) {
        self.trusted = true;
    }

    /// The start of at least `size` bytes.
    pub fn scratch(&mut self, size: u64) -> Result<u64, CudaError> {
        if size > self.scratch.size {
            self.table.clear();
        }
        grow(&mut self.machine, &mut self.scratch, size)?;
        Ok(self.scratch.start)
    }

    /// The start of at least `size` bytes, apart from the scratch area.
    pub fn spare(&mut self, size: u64) -> Result<u64, CudaError> {
        grow(&mut self.machine, &mut self.spare, size).map(|_| self.spare.start)
    }

    /// Changes a copy of the bytes at `address` to what they were before the latest launch.
    pub fn undo_launch(&mut self, address: u64, bytes: &mut [u8]) -> Option<()> {
        let (pieces, end) = (self.snapshot.as_ref()?, address + bytes.len() as u64);
        let first = pieces.partition_point(|piece| piece.live + piece.size <= address);
        for piece in pieces[first..].iter().take_while(|piece| piece.live < end) {
            let (from, to) = (piece.live.max(address), (piece.live + piece.size).min(end));
            let part = &mut bytes[(from - address) as usize..(to - address) as usize];
            self.machine.download(piece.kept + (from - piece.live), part).ok()?;
        }
        Some(())
    }

    /// Puts `table` at the start of the scratch area. A loop of launches sends it once.
    pub fn set_table(&mut self, table: Vec<u8>) -> Result<(), CudaError> {
        if table != self.table {
            self.machine.upload(self.scratch.start, &table)?;
            self.table = table;
        }
        Ok(())
    }

    /// An empty ring.
    pub fn ring(&mut self) -> Result<Ring, CudaError> {
        grow(&mut self.machine, &mut self.ring, Ring::size(M::SLOTS))?;
        // SAFETY: the memory is pinned, of that size, and kept until no pass can be using it.
        Ok(unsafe { Ring::new(self.ring.start, M::SLOTS) })
    }

    /// The start of at least `size` bytes of host memory that kernels can write.
    pub fn inbox(&mut self, size: u64) -> Result<u64, CudaError> {
        grow(&mut self.machine, &mut self.inbox, size).map(|_| self.inbox.start)
    }

    /// What kernels have left in the [inbox](Self::inbox), which must have been made.
    pub fn received(&self) -> &[u8] {
        assert!(self.inbox.size > 0);
        // SAFETY: the memory is pinned and of that size. Kernels run only while the workspace is borrowed mutably.
        unsafe { std::slice::from_raw_parts(self.inbox.start as _, self.inbox.size as usize) }
    }

    pub fn read<T: Pod>(&mut self, address: u64, count: usize) -> Result<Vec<T>, CudaError> {
        let mut values = vec![T::zeroed(); count];
        if count > 0 {
            self.machine.download(address, bytemuck::cast_slice_mut(&mut values))?;
        }
        Ok(values)
    }

    /// Runs a job that writes `count` numbers. `job` is told where its plan and they will lie.
    pub fn ask(
        &mut self,
        count: usize,
        control: &Control,
        job: impl FnOnce(u64, u64) -> (Plan, AddedLaunch),
    ) -> Result<Vec<u64>, Interruption> {
        if count == 0 {
            return Ok(Vec::new());
        }
        let start = self.scratch((size_of::<Plan>() + count * 8) as u64)?;
        let answers = start + size_of::<Plan>() as u64;
        let (plan, job) = job(start, answers);
        self.set_table(bytemuck::bytes_of(&plan).to_vec())?;
        self.machine.run(&[job], control, &mut || false)??;
        Ok(self.read(answers, count)?)
    }

    /// Forgets what the workspace holds, before a kernel that may store anywhere.
    pub fn distrust(&mut self) {
        self.trusted = false;
        self.table.clear();
    }

    pub fn holds(&self, address: Address) -> bool {
        let areas = [self.clean, self.scratch, self.spare, self.ring, self.inbox];
        areas.into_iter().any(|area| address.0.wrapping_sub(area.start) < area.size)
    }

    /// Gives the workspace up if it would change the outcome of a call. It may lie where the program
    /// has freed something, and a second free of that must still fail.
    pub fn make_way(&mut self, op: &Op) {
        let in_the_way = match *op {
            Op::Allocate { .. } | Op::AllocateRows { .. } => {
                self.clean.size + self.scratch.size + self.spare.size > MODEST
            }
            Op::Free { address, .. } | Op::CopySymbol { other: address, .. } => self.holds(address),
            Op::Copy { to, from, .. } => self.holds(to.start) || self.holds(from.start),
            Op::Set { to, .. } => self.holds(to.start),
            _ => *op == Op::Reset,
        };
        if in_the_way {
            self.release();
        }
    }

    fn release(&mut self) {
        self.distrust();
        self.snapshot = None;
        for area in [&mut self.clean, &mut self.scratch, &mut self.spare, &mut self.ring, &mut self.inbox] {
            empty(&mut self.machine, area);
        }
    }
}

impl<M: Machine> Drop for Workspace<M> {
    fn drop(&mut self) {
        self.release();
    }
}

fn empty(machine: &mut impl Machine, area: &mut Area) {
    if std::mem::take(&mut area.size) > 0 {
        machine.release(area.start, area.pinned);
    }
}

/// Makes an area hold `size` bytes, and says whether that took a new one.
fn grow(machine: &mut impl Machine, area: &mut Area, size: u64) -> Result<bool, CudaError> {
    if size <= area.size {
        return Ok(false);
    }
    empty(machine, area);
    let size = size.next_multiple_of(PAGE);
    (area.start, area.size) = (machine.allocate(size, area.pinned)?, size);
    Ok(true)
}
