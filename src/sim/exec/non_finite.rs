//! Notices infinity and NaN on their way to global memory.

use super::address::WarpInstruction;
use crate::evidence::{ByNonFinite, NumberType, each_lane};
use crate::sim::code::Op;
use crate::sim::registers::{Reg, lanes_where};

/// Enters the block in `first` if it is the first to store such a value, or to give one to an atomic.
#[inline]
pub fn watch(current: &WarpInstruction, op: &Op, first: &mut ByNonFinite<Option<u64>>) {
    let Some(site) = current.site.map(|site| current.grid.launch.kernel.site(site)) else { return };
    let ty = NumberType::guess(site.element, site.float);
    let Some(exponent) = ty.exponent_mask() else { return };
    let registers = &current.warp.registers;
    let look_at = |reg: Reg| {
        let [_, top] = registers.halves(reg, ty == NumberType::Double);
        let exponent = (exponent | exponent >> 32) as u32;
        for lane in each_lane(current.lanes & lanes_where(|lane| top[lane] & exponent == exponent)) {
            if let Some(kind) = ty.number(registers.get(reg, lane)).non_finite() {
                first[kind].get_or_insert(current.block.trace.block);
            }
        }
    };
    match op {
        Op::Store(store) => store.data.iter().copied().for_each(look_at),
        Op::Atomic(atomic) => atomic.operands.iter().map(|&[operand, _]| operand).for_each(look_at),
        _ => {}
    }
}
