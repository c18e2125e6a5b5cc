// The hooks around barriers, fences, warp operations and the ways out of a kernel.
#pragma once

#include "cell.cuh"
#include "record.cuh"

__device__ inline void doubt_barrier(Block &block, u32 site) {
    if (!(block.plan.flags & Plan::SCREEN)) return;
    pitfalls_doubt(site, SERIOUS);
    mark(block_marks(block), class_of(site, SERIOUS));
}

// The block's marks, in the pass that follows them.
__device__ inline u32 marks_on(Block &block) { return block.plan.flags & Plan::TRACE ? *block_marks(block) & ~ORDERING : 0; }

// Comes before a barrier of the whole block. Returns the phase that it ends.
HOOK u32 pitfalls_barrier(u32 site) {
    Block &block = this_block();
    u32 phase = fresh(block.phase);
    u64 &met = block.met[phase % 2], here = u64(phase + 1) << 32 | site;
    if (fresh(met) != here && leads(lanes_with(site))) {
        u64 other = atomicExch(&met, here);
        if (other != here && other >> 32 == here >> 32) doubt_barrier(block, site);
    }
    offer(block, traced(block, marks_on(block)), site, BARRIER);
    return phase;
}

// Comes after it.
HOOK void pitfalls_passed(u32 site, u32 phase) {
    Block &block = this_block();
    u32 bits = block.plan.phase_bits;
    fresh(block.phase) = phase + 1;
    fresh(block.stamp) = fresh(block.grid_phase) << GRID_SHIFT | u32(block.index) << bits | ((phase + 1) & below(bits));
    if (fresh(block.skipped) <= phase) doubt_barrier(block, site);
}

// Comes after a block's arrival at grid.sync(), in one thread.
HOOK void pitfalls_grid_phase() {
    Block &block = this_block();
    if (block.plan.flags & Plan::GRID) fresh(block.grid_phase) = (block.grid_phase + 1) % EPOCHS;
}

// Comes before a way out of a kernel whose threads meet. `skips` if it can lead around a barrier.
HOOK void pitfalls_exit(u32 site, u32 skips) {
    Block &block = this_block();
    u32 phase = fresh(block.phase);
    if (skips && phase < fresh(block.skipped)) fresh(block.skipped) = phase;
    offer(block, traced(block, fresh(block.recorded) ? ALL_MARKS : marks_on(block)), site, EXIT);
    if (block.plan.spill_count) pitfalls_release();
}

// Comes before a fence, and before and after a counted barrier.
HOOK void pitfalls_order(u32 site, u32 step, u32 barrier) {
    Block &block = this_block();
    offer(block, traced(block, ORDERING), site, step, barrier);
}

// How a warp operation finds the lane that it reads.
enum Pattern : u32 { OWN, UP, DOWN, BUTTERFLY, INDEX, MEET };

// As the PTX manual defines shfl.sync.
__device__ inline u32 source_lane(u32 pattern, u32 operand, u32 bounds) {
    int lane = this_lane(), step = operand & 31, segment = bounds >> 8 & 31;
    int last = (lane & segment) | (bounds & 31 & ~segment);
    if (pattern == UP) return lane - step >= last ? lane - step : lane;
    int source = pattern == DOWN        ? lane + step
                 : pattern == BUTTERFLY ? lane ^ step
                 : pattern == INDEX     ? (lane & segment) | (step & ~segment)
                                        : lane;
    return source <= last ? source : lane;
}

// Counts a __syncwarp of the lanes that are `present`, if they hold this thread's whole tile.
__device__ inline void count_meeting(Block &block, u32 present, u32 epoch) {
    u32 thread = this_thread(), width = 1 << block.plan.tile;
    u32 members = min(width, blockDim.x * blockDim.y * blockDim.z - (thread & -width));
    if (__popc(present >> (thread % 32 & -width) << (32 - width)) == members) {
        epoch_of(block, thread) = (epoch + 1) % EPOCHS;
    } else if (u32 lanes = __popc(present); __popc(lanes) == 1 && !(fresh(block.plan.report->tiles) & lanes)) {
        atomicOr(&block.plan.report->tiles, lanes);
    }
}

// Comes before a warp operation; MEET is __syncwarp. Returns the mask to carry it out with.
HOOK u32 pitfalls_warp(u32 site, u32 pattern, u32 named, u32 operand, u32 bounds) {
    Block &block = this_block();
    u32 thread = this_thread(), self = 1u << thread % 32, source = source_lane(pattern, operand, bounds);
    u32 here = lanes_with(site);
    if (!(named & self)) {
        fresh(block.plan.report->muted) = 1;
        object(block, SERIOUS, site, MISMATCH | Slot::VALUES, here, named, source);
        return self;
    }
    u32 epoch = epoch_of(block, thread), present = __ballot_sync(named, true) & named;
    if (__any_sync(named, !(present >> source & 1)))
        object(block, SERIOUS, site, MISMATCH | Slot::VALUES, present, named, source);
    if (pattern == MEET) {
        count_meeting(block, present, epoch);
        // Before a block's first record there is nothing to order.
        offer(block, fresh(block.recorded) && traced(block, ALL_MARKS), site, SYNC_WARP, present);
    }
    return named;
}

// Comes before a trap. Returns only in a pass that must die of it.
HOOK void pitfalls_abort(u32 site) {
    Block &block = this_block();
    object(block, SERIOUS, site, ABORT | Slot::FATAL);
    if (!(block.plan.flags & Plan::LIVE)) leave(block);
}
