//! Divides the workspace for one launch, and sends the table that tells the hooks where everything lies.

use super::Passes;
use super::screen::RESULTS;
use crate::evidence::{CudaError, Shape, WARP};
use crate::gpu::layout::{
    CELL, Doubts, GRID_SHIFT, MARKED_BLOCKS, Marks, MixedRow, PAGE, Piece, Plan, ROW, Region, Report, Slot, View, flags,
};
use crate::gpu::machine::{AddedLaunch, Machine};
use crate::gpu::watch::workspace::Cursor;

/// The bytes of a snapshot that have one entry in its table.
const PIECE: u64 = 1 << 18;

/// Where the parts of the workspace lie for one launch, besides those that the plan names.
#[derive(Default)]
pub(super) struct WorkspaceLayout {
    /// The plan, the regions, the pieces, the views and the variables' addresses, which are sent together.
    pub table: u64,
    pub pieces: u64,
    pub mixed: u64,
    pub inbox: u64,
    /// The blocks' marks and then the regions', which end where the cells start.
    pub marks: u64,
}

impl<M: Machine> Passes<'_, M> {
    /// Divides the workspace, which must be large enough.
    pub(super) fn lay_out(&mut self) -> Result<(), CudaError> {
        let (map, kernel, blocks) = (&self.map, &self.launch.kernel, self.launch.shape.grid.count());
        let shape = Shape { shared: map.dynamic_shared(self.launch), ..self.launch.shape };
        let spill_count = match map.spills {
            true => self.space.machine.most_resident(self.kernel.function, shape)?.clamp(1, blocks),
            false => 0,
        };
        let mut clean = Cursor::default();
        let report = clean.take(size_of::<Report>() as u64);
        let doubted = clean.take((kernel.sites.len() * size_of::<Doubts>()) as u64);
        let pages = clean.take(map.pages);
        let block_marks = clean.take(blocks.min(MARKED_BLOCKS) * size_of::<Marks>() as u64);
        let marks = clean.take(map.marks.0);
        let cells = clean.take(map.page_start(map.pages));
        let spill_locks = clean.take(spill_count * 4);

        let starts =
            || map.changeable.iter().flat_map(|all| all.clone().step_by(PIECE as usize).map(|start| (start, all.end)));
        let count = map.regions(0, 0).len();
        let mut scratch = Cursor(size_of::<Plan>() as u64);
        let regions = scratch.take((count * size_of::<Region>()) as u64);
        let pieces = scratch.take((starts().count() * size_of::<Piece>()) as u64);
        let view_count = self.views().count();
        let views = scratch.take((view_count * size_of::<View>()) as u64);
        let variables = scratch.take(size_of_val(&map.borrowed[..]) as u64);
        let spills = scratch.take(spill_count * map.shared_cells * CELL);
        let slots = scratch.take(M::SLOTS * size_of::<Slot>() as u64);
        let mixed = scratch.take(map.pages * PAGE / ROW * size_of::<MixedRow>() as u64);
        let piece = |(live, end): (u64, u64)| {
            let size = PIECE.min(end - live);
            Piece { live, size, kept: scratch.take(size) }
        };
        self.pieces = starts().map(piece).collect();

        let (table, clean) = (self.space.scratch(scratch.0)?, self.space.clean(clean.0)?);
        self.pieces.iter_mut().for_each(|piece| piece.kept += table);
        let inbox = self.space.inbox(RESULTS as u64 + block_marks - report)?;
        self.places =
            WorkspaceLayout { table, pieces: table + pieces, mixed: table + mixed, inbox, marks: clean + marks };
        let objects = self.kernel.twin.objects.len();
        let stamp_bits = if shape.cooperative { GRID_SHIFT } else { u32::BITS };
        self.plan = Plan {
            regions: table + regions,
            report: clean + report,
            doubted: clean + doubted,
            cells: clean + cells,
            pages: clean + pages,
            blocks: clean + block_marks,
            slots: table + slots,
            views: table + views,
            view_count: view_count as u32,
            variables: table + variables,
            spills: table + spills,
            spill_locks: clean + spill_locks,
            spill_count,
            flags: flags([
                (self.kernel.twin.may_race, Plan::RACES),
                (kernel.orders_accesses(), Plan::PUBLISHES),
                (shape.cooperative, Plan::GRID),
                (kernel.unseen.as_ref().is_none_or(|unseen| !unseen.shared), Plan::UNWRITTEN),
            ]),
            capacity: M::SLOTS as u32,
            first_sorted: objects as u32,
            sorted: (count - objects) as u32,
            shared_cells: map.shared_cells as u32,
            phase_bits: stamp_bits.saturating_sub(blocks.next_power_of_two().ilog2()).min(31),
            dynamic_shared: self.launch.shape.shared as u32,
            wide_pages: map.wide_pages as u32,
            tile: WARP.ilog2(),
            ..Plan::default()
        };
        Ok(())
    }

    fn views(&self) -> impl Iterator<Item = View> {
        self.launch.textures.iter().filter(|texture| texture.destroyed.is_none()).map(|texture| View::of(texture))
    }

    /// Sends the table for a pass, and returns the twin's job.
    pub(super) fn prepare(&mut self, plan: Plan) -> Result<AddedLaunch, CudaError> {
        let mut table = bytemuck::bytes_of(&plan).to_vec();
        table.extend_from_slice(bytemuck::cast_slice(
            &self.map.regions(plan.cells, self.places.marks).collect::<Vec<_>>(),
        ));
        table.extend_from_slice(bytemuck::cast_slice(&self.pieces));
        table.resize((plan.views - self.places.table) as usize, 0);
        table.extend_from_slice(bytemuck::cast_slice(&self.views().collect::<Vec<_>>()));
        table.resize((plan.variables - self.places.table) as usize, 0);
        table.extend_from_slice(bytemuck::cast_slice(&self.map.borrowed));
        self.space.set_table(table)?;
        let shape = Shape { shared: self.map.dynamic_shared(self.launch), ..self.launch.shape };
        Ok(self.kernel.job(self.launch, shape, self.places.table))
    }
}
