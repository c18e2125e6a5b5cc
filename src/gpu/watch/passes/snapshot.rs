//! The jobs that save the memory that a launch can change, and put it back.

use super::Passes;
use crate::gpu::layout::{Move, Piece};
use crate::gpu::machine::{AddedLaunch, Machine};
use crate::gpu::watch::workspace::Cursor;
use crate::gpu::watch::{Interruption, helper_job};

/// The bytes of a piece that one block copies. Each of its threads waits for one load at a time.
const MOVED_BY_BLOCK: u64 = 1 << 13;

impl<M: Machine> Passes<'_, M> {
    pub(super) fn moving(&self, how: Move) -> Option<AddedLaunch> {
        self.moving_by(self.places.pieces, how)
    }

    /// The job that moves the pieces in the table at `pieces`.
    fn moving_by(&self, pieces: u64, how: Move) -> Option<AddedLaunch> {
        let largest = self.pieces.iter().map(|piece| piece.size).max()?;
        let mut job = helper_job(self.helpers.mover, self.pieces.len() as u64, 256, &[pieces, how as u64]);
        job.shape.grid.0[1] = largest.div_ceil(MOVED_BY_BLOCK) as u32;
        Some(job)
    }

    /// The jobs before and after a second pass, which starts from the snapshot. The footprints are those
    /// of the first pass, so its results are set aside and put back, if there is room for that.
    pub(super) fn around_second_pass(&mut self) -> [Vec<AddedLaunch>; 2] {
        let mut area = Cursor::default();
        area.take(size_of_val(&self.pieces[..]) as u64);
        let mut pieces: Vec<_> =
            self.pieces.iter().map(|&piece| Piece { kept: area.take(piece.size), ..piece }).collect();
        let table = self.space.spare(area.0).ok().filter(|&start| {
            pieces.iter_mut().for_each(|piece| piece.kept += start);
            !pieces.is_empty() && self.space.machine.upload(start, bytemuck::cast_slice(&pieces)).is_ok()
        });
        let aside = |how| self.moving_by(table?, how);
        [
            aside(Move::Save).into_iter().chain(self.moving(Move::Restore)).collect(),
            Vec::from_iter(aside(Move::Restore)),
        ]
    }

    pub(super) fn restore(&mut self) -> Result<(), Interruption> {
        let job = self.moving(Move::Restore);
        Ok(self.space.machine.run(job.as_slice(), self.control, &mut || false)??)
    }
}
