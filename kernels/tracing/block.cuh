// What a block keeps while it is watched. It lies at the end of dynamic shared memory, after the
// program's own bytes and then the shared cells if they fit, so that any function can find it.
#pragma once

#include "layout.cuh"

struct alignas(16) Block {
    Plan plan;
    u64 index;
    u64 *cells;
    u32 spill, running;  // if the cells are in global memory: their set, and the threads that have not ended
    // The latest barrier that was reached in an even and in an odd phase: phase + 1, then the site.
    u64 met[2];
    // Each thread writes the same value to these two after a barrier. The stamp is the block's index
    // above the low bits of the phase, and below the grid's phase.
    u32 phase, stamp;
    u32 grid_phase;  // the count of grid.sync(), which wraps
    u32 skipped;  // the first phase in which a thread left by a way around a barrier
    u32 strays;
    u32 sampling, recorded;
    u8 epochs[1024 / NARROWEST_TILE];  // each tile's count of __syncwarp, which wraps
};

static_assert(sizeof(Block) <= BLOCK_BYTES);

extern __shared__ __align__(16) u8 pitfalls_shared[];

// A function that rewritten PTX calls by name.
#define HOOK extern "C" __device__ __noinline__ __attribute__((used))

// For what other threads change meanwhile.
template <class T> __device__ inline volatile T &fresh(T &value) { return value; }

__device__ inline Block &this_block() {
    u32 size;
    asm("mov.u32 %0, %%dynamic_smem_size;" : "=r"(size));
    return *reinterpret_cast<Block *>(pitfalls_shared + size - BLOCK_BYTES);
}

__device__ inline u64 *shared_cells(Block &block) { return block.cells; }

__device__ inline u32 this_thread() { return threadIdx.x + blockDim.x * (threadIdx.y + blockDim.y * threadIdx.z); }

__device__ inline u32 this_lane() { return this_thread() % 32; }

__device__ inline volatile u8 &epoch_of(Block &block, u32 thread) { return block.epochs[thread >> block.plan.tile]; }

// The lanes that are here with the same key. Lanes from different sites may be in one hook at once.
__device__ inline u32 lanes_with(u32 key) { return __match_any_sync(__activemask(), key); }

__device__ inline bool leads(u32 lanes) { return this_lane() == __ffs(lanes) - 1; }

// Takes a set of cells in global memory. There is one for each block that can be running.
__device__ inline u64 *lock_spill(Block &block) {
    const Plan &plan = block.plan;
    u32 count = plan.spill_count, spill = u32(block.index) % count;
    while (atomicCAS(plan.spill_locks + spill, 0, 1)) spill = spill + 1 == count ? 0 : spill + 1;
    __threadfence();
    block.spill = spill;
    return plan.spills + u64(spill) * plan.shared_cells;
}

// Comes before a thread ends. The last of a block unlocks its cells.
HOOK void pitfalls_release() {
    Block &block = this_block();
    if (!block.plan.spill_count) return;
    __threadfence();
    if (atomicSub(&block.running, 1) != 1) return;
    __threadfence();
    atomicExch(block.plan.spill_locks + block.spill, 0);
}

// Ends the thread, where the untouched kernel would have died and taken the context with it.
__device__ inline void leave(Block &block) {
    fresh(block.plan.report->left) = 1;
    pitfalls_release();
    asm volatile("exit;");
}
