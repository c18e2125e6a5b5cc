// The kernels that run around a watched launch.
#pragma once

#include "cell.cuh"

template <class T> __device__ inline void move_words(T *live, T *kept, u32 first, u32 end, u32 move) {
#pragma unroll 1
    for (u32 index = first + blockIdx.y * blockDim.x + threadIdx.x; index < end; index += gridDim.y * blockDim.x) {
        T now = live[index];
        if (move & RESTORE) live[index] = kept[index];
        if (move & SAVE) kept[index] = now;
    }
}

// Saves, restores or swaps memory, one column of blocks to a piece.
extern "C" __global__ void pitfalls_move(const Piece *pieces, u64 move) {
    Piece piece = pieces[blockIdx.x];
    u32 words = reinterpret_cast<u64>(piece.live) % 16 == 0 ? piece.size / 16 : 0;
    move_words(reinterpret_cast<uint4 *>(piece.live), reinterpret_cast<uint4 *>(piece.kept), 0, words, move);
    move_words(piece.live, piece.kept, words * 16, piece.size, move);
}

// Sums up a page of cells, and clears it. A whole warp does this.
__device__ inline void sweep_page(const Plan *plan, u32 page, MixedRow *mixed) {
    u32 lane = threadIdx.x % 32, width = page < plan->wide_pages ? sizeof(u64) : 1;
    // A footprint is in the first byte of a cell of either width.
    u8 *start = page_of_cells(*plan, page), *cells = start + lane * width;
    u32 first = __shfl_sync(~0u, u32(cells[0]), 0) % (1 << PLANES), last = first, rows = 0;
#pragma unroll 8
    for (u32 row = 0; row < PAGE / 32; row++) {
        u32 footprint = u32(cells[row * 32 * width]) % (1 << PLANES);
        rows |= u32(__any_sync(~0u, footprint != last)) << row;
        last = __shfl_sync(~0u, footprint, 31);
    }
    mixed += __shfl_sync(~0u, lane == 0 && rows ? atomicAdd(&plan->report->mixed, __popc(rows)) : 0, 0);
#pragma unroll 1
    for (; rows; rows &= rows - 1, mixed++) {
        u32 row = __ffs(rows) - 1, cell = cells[row * 32 * width];
        if (lane == 0) mixed->index = page * (PAGE / 32) + row;
        for (u32 plane = 0; plane < PLANES; plane++) {
            u32 bits = __ballot_sync(~0u, cell >> plane & 1);
            if (lane == plane) mixed->planes[plane] = bits;
        }
    }
    __syncwarp();
#pragma unroll 4
    for (u32 word = lane; word < PAGE * width / sizeof(u64); word += 32) reinterpret_cast<u64 *>(start)[word] = 0;
    if (lane == 0) plan->pages[page] = IN_USE | first;
}

// Sweeps each page of cells that is in use, one warp to a page. The block that ends last then moves the pass's results
// to `inbox`, in host memory: the first mixed rows, and all that lies between the report and the blocks' marks.
extern "C" __global__ void pitfalls_sweep(const Plan *plan, u64 pages, MixedRow *mixed, Inbox *inbox) {
    u32 page = blockIdx.x * (blockDim.x / 32) + threadIdx.x / 32;
    if (page < pages && plan->pages[page]) sweep_page(plan, page, mixed);
    __threadfence();
    __syncthreads();
    if (!__syncthreads_or(threadIdx.x == 0 && atomicAdd(&plan->report->swept, 1) == gridDim.x - 1)) return;
    __threadfence();

    u32 words = min(__ldcg(&plan->report->mixed), INBOX_ROWS) * sizeof(MixedRow) / 4;
#pragma unroll 1
    for (u32 index = threadIdx.x; index < words; index += blockDim.x)
        reinterpret_cast<u32 *>(inbox->mixed)[index] = __ldcg(reinterpret_cast<u32 *>(mixed) + index);
    __syncthreads();
    uint4 *results = reinterpret_cast<uint4 *>(plan->report);
#pragma unroll 1
    for (u32 index = threadIdx.x; index < reinterpret_cast<uint4 *>(plan->blocks) - results; index += blockDim.x) {
        inbox->results[index] = __ldcg(results + index);
        results[index] = {};
    }
}
