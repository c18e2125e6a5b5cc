// The screen: one word for each granule of memory, which proves most accesses harmless.
//
// Accesses are compared within three nested groups: the launch, one block between two barriers, and
// one warp between two __syncwarp. The cell keeps the kinds of access that each group has made, and
// the widest group in which different members have been seen. A group whose members all read, or
// all use atomics, is harmless. Anything else is doubted, and left to the checks on the host.
//
// In a kernel whose warps meet in tiles, each tile is taken for a warp of its own. After a grid.sync(),
// all three groups start anew.
//
// Phases and epochs wrap. Two that look alike only hide a barrier, which adds doubts and loses none.
#pragma once

#include "layout.cuh"

// They combine by `|`: a read and an atomic together are as bad as a write.
enum Kinds : u32 { READS = 1, ATOMICS = 2, CLASHING = 3 };

enum Group : u32 { ALONE, LANES, WARPS, BLOCKS };

// Where the fields lie in the low half of a cell, above the footprint. The high half is the stamp.
// The kinds of group g are the two bits at KINDS + 2 * g.
constexpr u32 KINDS = 4, GROUP = 12, THREAD = 14, EPOCH = 24;
// A prime, so that loops do not come round to the same one.
constexpr u32 EPOCHS = 127;
// Some access of the launch, or in shared memory of the phase, was not EXCUSABLE.
constexpr u32 UNEXCUSED = 1u << 31;

// An access, in the terms of a cell.
struct Visit {
    const Plan &plan;
    u32 traits, stamp;
    u32 who;  // the thread and its warp's epoch, in their places

    __device__ u32 kinds() const {
        u32 near = traits & STORES ? CLASHING : traits & LOADS ? READS : ATOMICS;
        u32 far = traits & NARROW ? CLASHING : near;
        u32 all = near << (KINDS + 2 * LANES) | near << (KINDS + 2 * WARPS) | far << (KINDS + 2 * BLOCKS);
        return traits & EXCUSABLE ? all : all | UNEXCUSED;
    }
};

__device__ constexpr u32 below(u32 bit) { return (1u << bit) - 1; }

__device__ inline u8 *page_of_cells(const Plan &plan, u32 page) {
    u64 wide = min(page, plan.wide_pages);
    return reinterpret_cast<u8 *>(plan.cells + wide * PAGE) + (page - wide) * PAGE;
}

__device__ inline u32 group_of(u32 state) { return state >> GROUP & 3; }

// An asynchronous copy is filling the granule: see copies.cuh. Any other cell in use has a footprint.
constexpr u32 COPYING = 1 << GROUP;

__device__ inline bool is_copying(u32 state) { return (state & below(THREAD)) == COPYING; }

__device__ inline bool clashes(u32 state) {
    u32 group = group_of(state);
    return group != ALONE && (state >> (KINDS + 2 * group) & 3) == CLASHING;
}

__device__ inline u32 with_footprint(u32 state, u32 traits) {
    if (!(traits & STORES) && !(state & WRITTEN)) state |= CONSUMED;
    state |= traits & STORES ? WRITTEN : traits & LOADS ? READ : UPDATED;
    if (traits & SIGNALS) state |= SIGNALLED;
    if (traits & USED) return state & ~UNREAD;
    // Among rivals there is no last access, and a bit that went back and forth would never settle.
    return group_of(state) == ALONE ? state | UNREAD : state;
}

// A cell stops changing after a few accesses of a phase, so that most accesses only read it.
__device__ inline u64 after(u64 cell, Visit visit) {
    constexpr u32 FOR_LAUNCH = UNEXCUSED | below(PLANES) | 3 << (KINDS + 2 * BLOCKS);
    constexpr u32 FOR_PHASE = FOR_LAUNCH | 3 << (KINDS + 2 * WARPS);
    if (is_copying(cell)) return cell;
    u32 state = cell, stamp = cell >> 32, group = group_of(state), others = (state & ~UNEXCUSED) ^ visit.who;
    if (visit.plan.flags & Plan::GRID && (stamp ^ visit.stamp) >> GRID_SHIFT) {
        state = (state & below(PLANES)) | visit.who;
        stamp = visit.stamp;
    } else if (cell != 0 && (group == BLOCKS || (stamp ^ visit.stamp) >> visit.plan.phase_bits)) {
        state |= BLOCKS << GROUP;
    } else if (cell == 0 || stamp != visit.stamp) {
        state = (state & FOR_LAUNCH & ~(visit.traits & SHARED ? UNEXCUSED : 0)) | visit.who;
        stamp = visit.stamp;
    } else if (group == WARPS || (others & below(EPOCH)) >> (THREAD + visit.plan.tile)) {
        state = (state & ~(3 << GROUP)) | WARPS << GROUP;
    } else if (others >> EPOCH) {
        state = (state & FOR_PHASE) | visit.who;
    } else if (others >> THREAD) {
        state |= LANES << GROUP;
    }
    return u64(stamp) << 32 | with_footprint(state | visit.kinds(), visit.traits);
}

// Enters an access in a cell. Returns the low half as it was, and leaves it in `state` as it is.
__device__ inline u32 enter(u64 *cell, Visit visit, u32 &state) {
    u64 seen = *static_cast<volatile u64 *>(cell), was, next;
    do {
        was = seen;
        next = after(was, visit);
    } while (next != was && (seen = atomicCAS(cell, was, next)) != was);
    state = next;
    return was;
}
