//! The code around the operations on matrices.
//!
//! A load or store of a matrix has been spelt out as accesses by its lanes. The hooks are shown those, and
//! then the GPU's own instruction does the work, since each GPU may lay out a fragment in its own way.

use std::collections::BTreeSet;

use super::copier::{FunctionCopier, SITE, emit};
use crate::evidence::{Origin, Site, Space, WARP};
use crate::ptx::{Instruction, Operand, Position, Rearrangement, RolledSites, Statement};

/// The hooks' `Pattern` for reading a lane by its number.
const INDEX: u32 = 4;

impl FunctionCopier<'_, '_> {
    pub(super) fn matrix(&mut self, instruction: &Instruction) {
        if !self.has_checked_warp {
            // Each lane asks for the next, so that any gap in the warp shows.
            emit!(self, "activemask.b32 %pitfalls_w; setp.eq.u32 %pitfalls_p, %pitfalls_w, -1;");
            self.unless("@%pitfalls_p", |this| {
                emit!(this, "mov.u32 %pitfalls_w, %laneid; add.u32 %pitfalls_w, %pitfalls_w, 1;");
                this.call("warp", &[&SITE, &INDEX, &u32::MAX, &"%pitfalls_w", &31]);
            });
        }
        match instruction.matrix_access().zip(Rearrangement::of(instruction)) {
            Some((store, rearrangement)) if matches!(store.operands[0], Operand::Address { .. }) => {
                self.shuffle_into_pieces(instruction, &rearrangement);
                self.matrix = Some((store, rearrangement.accesses));
            }
            Some((load, _)) => {
                for register in load.operands[0].elements().iter().filter_map(Operand::register) {
                    emit!(self, "mov.b{} {}, 0;", 8 * register.ty.size(), register.name);
                }
                self.perform_if_all_allowed(&load);
            }
            None => self.keep(instruction),
        }
    }

    /// One of the accesses that a load or store of a matrix was spelt out as.
    pub(super) fn matrix_piece(&mut self, access: &Instruction, ids: &RolledSites, site: &Site) {
        let shared = site.space == Some(Space::Shared) || matches!(site.origin, Some(Origin::Shared(_)));
        if !shared || !self.twin.analysis.kernel.trusts(site) {
            self.under_guard(access, |this, access| this.watched(access, ids, site, shared));
        }
        match self.matrix.take() {
            Some((store, 1)) => self.perform_if_all_allowed(&store),
            Some((store, left)) => self.matrix = Some((store, left - 1)),
            None => {}
        }
    }

    fn perform_if_all_allowed(&mut self, access: &Instruction) {
        emit!(self, "vote.sync.all.pred %pitfalls_p, %pitfalls_allowed, -1; mov.pred %pitfalls_allowed, 1;");
        self.unless("@!%pitfalls_p", |this| this.keep(access));
    }

    /// Gives the hooks the values that a store brings. Each register of a piece holds one element.
    fn shuffle_into_pieces(&mut self, instruction: &Instruction, rearrangement: &Rearrangement) {
        let [targets, sources] = [0, 1].map(|index| instruction.operands[index].elements());
        let bits = 8 * rearrangement.element.size() as usize;
        for (index, target) in targets.iter().enumerate() {
            let moves: Vec<_> = rearrangement.moves.iter().filter(|(to, _)| to.register == index).copied().collect();
            self.by_lane("%pitfalls_v", &moves, |from| from.lane);
            emit!(self, "mov.b64 %pitfalls_a, 0;");
            for register in moves.iter().map(|(_, from)| from.register).collect::<BTreeSet<_>>() {
                self.widen("%pitfalls_low", &sources[register], rearrangement.element);
                emit!(self, "mov.b64 %pitfalls_high, 0;");
                for shift in (0..bits).step_by(32) {
                    emit!(self, "shr.u64 %pitfalls_t, %pitfalls_low, {shift}; cvt.u32.u64 %pitfalls_w, %pitfalls_t;");
                    emit!(self, "shfl.sync.idx.b32 %pitfalls_w, %pitfalls_w, %pitfalls_v, 31, -1;");
                    emit!(self, "cvt.u64.u32 %pitfalls_t, %pitfalls_w;");
                    emit!(self, "bfi.b64 %pitfalls_high, %pitfalls_t, %pitfalls_high, {shift}, 32;");
                }
                self.test_lane(&moves, |from| from.register == register);
                emit!(self, "@%pitfalls_p mov.b64 %pitfalls_a, %pitfalls_high;");
            }
            self.by_lane("%pitfalls_v", &moves, |from| from.part * bits);
            emit!(self, "shr.u64 %pitfalls_a, %pitfalls_a, %pitfalls_v; cvt.u{bits}.u64 {target}, %pitfalls_a;");
        }
    }

    /// Puts a number below 32 in a register: in each lane, the one for the element that the lane takes.
    fn by_lane(&mut self, register: &str, moves: &[(Position, Position)], number: impl Fn(Position) -> usize) {
        emit!(self, "mov.b32 {register}, 0;");
        let used = moves.iter().fold(0, |used, &(_, from)| used | number(from));
        for bit in (0..WARP.ilog2()).map(|index| 1 << index).filter(|bit| used & bit != 0) {
            self.test_lane(moves, |from| number(from) & bit != 0);
            emit!(self, "@%pitfalls_p or.b32 {register}, {register}, {bit};");
        }
    }

    /// Sets `%pitfalls_p` in the lanes that take a `chosen` element.
    fn test_lane(&mut self, moves: &[(Position, Position)], chosen: impl Fn(Position) -> bool) {
        let lanes = moves.iter().filter(|&&(_, from)| chosen(from)).fold(0_u32, |lanes, (to, _)| lanes | 1 << to.lane);
        emit!(self, "mov.u32 %pitfalls_w, %lanemask_eq; and.b32 %pitfalls_w, %pitfalls_w, {lanes};");
        emit!(self, "setp.ne.u32 %pitfalls_p, %pitfalls_w, 0;");
    }
}
