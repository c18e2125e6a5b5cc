// A small kernel for each hook and each rule of the screen. `in` holds 0, 1, 2... and nothing has
// written `out`; each has an element for every thread. cases.rs says what each kernel must show.
#include <cooperative_groups.h>

#include <cassert>
#include <cstdio>

#define KERNEL(name) extern "C" __global__ void name(int *in, int *out)
#define SELF (blockIdx.x * blockDim.x + threadIdx.x)
#define THREADS (gridDim.x * blockDim.x)
#define LAST (SELF == THREADS - 1)

KERNEL(copy) { out[SELF] = in[SELF]; }

KERNEL(every_third) {
    if (SELF % 3 == 0) out[SELF] = in[SELF / 3];
}

KERNEL(vectors) {
    if (SELF < THREADS / 4) reinterpret_cast<int4 *>(out)[SELF] = reinterpret_cast<int4 *>(in)[SELF];
}

KERNEL(bytes) { reinterpret_cast<char *>(out)[SELF] = char(in[SELF]); }

KERNEL(every_third_byte) { out[SELF] = reinterpret_cast<char *>(in)[SELF * 3]; }

KERNEL(sum_racing) { in[0] += 1; }

KERNEL(sum_atomic) { atomicAdd(in, 1); }

KERNEL(sum_block_scope) { atomicAdd_block(in, 1); }

KERNEL(atomic_beside_load) {
    atomicAdd(in, 1);
    if (LAST) out[0] = *static_cast<volatile int *>(in + 1) + __ldcg(in);
}

KERNEL(last_two_race) { out[SELF - LAST] = SELF; }

KERNEL(same_value) { out[0] = 7; }

KERNEL(same_values) { out[SELF / 3] = SELF / 3; }

// The next five are harmless races until the last thread comes.
KERNEL(value_differs_late) { out[SELF / 2] = 7 + LAST; }

KERNEL(same_value_read_late) {
    in[SELF / 2] = 7;
    if (LAST) out[0] = in[5];
}

KERNEL(same_value_updated_late) {
    in[0] = 7;
    if (LAST) atomicAdd(in, 1);
}

KERNEL(look_stored_late) {
    if (in[0] < int(SELF)) atomicMax(in, SELF);
    if (LAST) in[0] = 3;
}

KERNEL(look_trusted_late) {
    if (in[0] < int(SELF)) atomicMax(in, SELF);
    if (LAST) out[0] = __ldcg(in);
}

KERNEL(look_before_atomic) {
    if (in[SELF % 7] < int(SELF)) atomicMax(in + SELF % 7, SELF);
}

KERNEL(same_vector) { reinterpret_cast<float4 *>(out)[0] = make_float4(1, 2, 3, in[4]); }

KERNEL(vector_differs_late) { reinterpret_cast<int4 *>(out)[0] = make_int4(1, 2, 3, LAST); }

// A racing line must not use up the attention that a later one needs.
KERNEL(two_races) {
    in[0] += 1;
    out[SELF - LAST] = SELF;
}

// Nor must the race of a line hide its stray access.
KERNEL(race_strays_late) { in[LAST ? THREADS : SELF * 37 % 61] += 1; }

KERNEL(across_barrier) {
    out[SELF] = 1;
    __syncthreads();
    in[SELF] = out[SELF ^ 32];
}

KERNEL(barrier_across_blocks) {
    in[SELF] = 1;
    __syncthreads();
    out[SELF] = in[(SELF + blockDim.x) % THREADS];
}

template <bool Barrier> __device__ void reverse(int *in, int *out) {
    __shared__ int tile[64];
    tile[threadIdx.x] = in[SELF];
    if (Barrier) __syncthreads();
    out[SELF] = tile[63 - threadIdx.x];
}

KERNEL(shared_ordered) { reverse<true>(in, out); }

KERNEL(shared_racing) { reverse<false>(in, out); }

// The loads of one round meet the stores of the next, unless a second barrier parts them.
template <bool Barrier> __device__ void rounds(int *in, int *out) {
    __shared__ int tile[64];
    int sum = 0;
#pragma unroll 1
    for (int round = 0; round < (blockIdx.x + 1 < gridDim.x ? 1 : in[3]); round++) {
        tile[threadIdx.x] = in[SELF] + round;
        __syncthreads();
        sum += tile[63 - threadIdx.x];
        if (Barrier) __syncthreads();
    }
    out[SELF] = sum;
}

KERNEL(rounds_ordered) { rounds<true>(in, out); }

KERNEL(rounds_racing) { rounds<false>(in, out); }

// All threads set one variable in each round. In the last round, the last thread may bring another value or read early.
template <bool Differs, bool Reads> __device__ void set_by_all(int *in, int *out) {
    __shared__ int scale;
    int sum = 0;
#pragma unroll 1
    for (int round = 0; round < in[3]; round++) {
        if (Reads && LAST && round == 2) sum += scale;
        scale = round + (Differs && LAST && round == 2);
        __syncthreads();
        sum += scale;
        __syncthreads();
    }
    out[SELF] = sum;
}

KERNEL(shared_same_value) { set_by_all<false, false>(in, out); }

KERNEL(shared_value_differs_late) { set_by_all<true, false>(in, out); }

KERNEL(shared_value_read_late) { set_by_all<false, true>(in, out); }

KERNEL(extern_arrays_overlap) {
    extern __shared__ int first[], second[];
    first[threadIdx.x] = in[SELF];
    __syncthreads();
    out[SELF] = first[63 - threadIdx.x];
    if (LAST) second[threadIdx.x] = 0;
}

KERNEL(shared_unwritten) {
    __shared__ int tile[64];
    if (!LAST) tile[threadIdx.x] = in[SELF];
    __syncthreads();
    out[SELF] = tile[63 - threadIdx.x] + 1;
}

KERNEL(shared_past_end) {
    __shared__ int tile[64];
    tile[threadIdx.x] = in[SELF];
    __syncthreads();
    out[SELF] = tile[threadIdx.x + LAST];
}

KERNEL(dynamic_shared) {
    extern __shared__ int given[];
    unsigned bytes;
    asm("mov.u32 %0, %%dynamic_smem_size;" : "=r"(bytes));
    given[threadIdx.x] = in[SELF];
    __syncthreads();
    out[SELF] = given[63 - threadIdx.x] + bytes;
}

// The cells of these three would take more shared memory than any GPU has.
KERNEL(spilled_cells_racing) {
    __shared__ char tile[40000];
    tile[threadIdx.x * 600] = in[SELF];
    out[SELF] = tile[(threadIdx.x - LAST) * 600];
}

template <bool Skips> __device__ void mirror_bytes(int *in, int *out) {
    __shared__ char tile[40000];
    if (!(Skips && LAST)) tile[threadIdx.x * 600] = in[SELF];
    __syncthreads();
    out[SELF] = tile[(63 - threadIdx.x) * 600];
}

KERNEL(spilled_cells_ordered) { mirror_bytes<false>(in, out); }

// The last block takes over cells in which an earlier one had written every byte that it reads.
KERNEL(spilled_cells_unwritten) { mirror_bytes<true>(in, out); }

template <unsigned Reach> __device__ void exchange(int *in, int *out, unsigned mask) {
    __shared__ int tile[64];
    tile[threadIdx.x] = in[SELF];
    __syncwarp(mask);
    out[SELF] = tile[threadIdx.x ^ Reach];
}

KERNEL(syncwarp_whole) { exchange<1>(in, out, ~0u); }

KERNEL(syncwarp_halves) { exchange<1>(in, out, 0xffffu << (threadIdx.x & 16)); }

KERNEL(syncwarp_across_halves) { exchange<16>(in, out, 0xffffu << (threadIdx.x & 16)); }

KERNEL(syncwarp_across_warps) { exchange<32>(in, out, ~0u); }

// Tiles of eight lanes add up their elements. If it is `Late`, the last thread also reads the tile before its own.
template <bool Late> __device__ void sum_tiles(int *in, int *out) {
    __shared__ int tile[64];
    tile[threadIdx.x] = in[SELF];
    for (int step = 4; step > 0; step /= 2) {
        __syncwarp(0xffu << (threadIdx.x & 24));
        if (threadIdx.x % 8 < step) tile[threadIdx.x] += tile[threadIdx.x + step];
    }
    out[SELF] = tile[threadIdx.x - (Late && LAST) * 8];
}

KERNEL(tiles_ordered) { sum_tiles<false>(in, out); }

KERNEL(tiles_crossed_late) { sum_tiles<true>(in, out); }

// Only the meeting of the whole warp orders these, so the screen does better not to follow the tiles.
KERNEL(tiles_after_whole_warp) {
    __shared__ int tile[64];
    tile[threadIdx.x] = in[SELF];
    __syncwarp();
    __syncwarp(0xffu << (threadIdx.x & 24));
    out[SELF] = tile[threadIdx.x ^ 8];
    __syncwarp(0xffu << (threadIdx.x & 24));
    in[SELF] = threadIdx.x % 32 == 0 ? out[SELF + 1] : 0;
}

KERNEL(counted_barrier) {
    __shared__ int tile[64];
    tile[threadIdx.x] = in[SELF];
    asm volatile("bar.sync 1, 64;" ::: "memory");
    out[SELF] = tile[63 - threadIdx.x];
}

KERNEL(barrier_skipped) {
    if (threadIdx.x < 32 || blockIdx.x + 1 < gridDim.x) __syncthreads();
    out[SELF] = in[SELF];
}

KERNEL(barriers_parted) {
    if (threadIdx.x < 32 || blockIdx.x + 1 < gridDim.x) {
        out[SELF] = __syncthreads_count(in[SELF]);
    } else {
        in[SELF] = 0;
        asm volatile("{ .reg .b32 n; bar.red.popc.u32 n, 0, 1; }" ::: "memory");
    }
}

KERNEL(early_return) {
    if (SELF >= THREADS - 40) return;
    out[SELF] = in[SELF];
    __syncthreads();
    in[SELF] = 0;
}

KERNEL(shuffle) { out[SELF] = __shfl_xor_sync(~0u, in[SELF], 1) + __ballot_sync(~0u, SELF % 3); }

KERNEL(shuffle_from_absent) {
    if (LAST) return;
    out[SELF] = __shfl_xor_sync(~0u, in[SELF], 1);
}

template <bool Fence> __device__ void last_block_reads(int *in, int *out) {
    if (threadIdx.x != 0) return;
    out[blockIdx.x] = 1;
    if (Fence) __threadfence();
    if (atomicAdd(in, 1) != gridDim.x - 1) return;
    __threadfence();
    for (int block = 0; block < gridDim.x; block++) in[1] += out[block];
}

KERNEL(published) { last_block_reads<true>(in, out); }

KERNEL(unpublished) { last_block_reads<false>(in, out); }

// The counter is set by a plain store, which must be traced along with the atomics on it.
KERNEL(published_with_shared_counter) {
    __shared__ int counter;
    if (threadIdx.x == 0) counter = 0;
    __syncthreads();
    atomicAdd(&counter, 1);
    last_block_reads<true>(in, out);
}

// These three are launched as cooperative kernels. Each round reads what the next block wrote in the round before.
template <bool Late> __device__ void pass_along(int *in, int *out) {
    for (int round = 0; round < 3; round++) {
        out[SELF] = in[(SELF + blockDim.x) % THREADS];
        cooperative_groups::this_grid().sync();
        in[SELF] = out[(SELF + blockDim.x) % THREADS];
        if (Late && LAST && round == 2) out[0] = 0;
        cooperative_groups::this_grid().sync();
    }
}

KERNEL(grid_ordered) { pass_along<false>(in, out); }

KERNEL(grid_racing_late) { pass_along<true>(in, out); }

// What comes between a block's arrival and its wait is not in order with what other blocks do after theirs.
KERNEL(grid_split) {
    auto grid = cooperative_groups::this_grid();
    auto token = grid.barrier_arrive();
    if (threadIdx.x == 0) in[SELF] = 1;
    grid.barrier_wait(static_cast<decltype(token) &&>(token));
    out[SELF] = in[(SELF + blockDim.x) % THREADS];
}

KERNEL(unwritten_read) {
    if (!LAST) out[SELF] = 1;
    __syncthreads();
    in[SELF] += out[SELF ^ 1];
}

KERNEL(past_end) { out[SELF + LAST] = in[SELF]; }

KERNEL(before_start) { out[SELF] = in[int(SELF) - 1]; }

KERNEL(misaligned) { out[SELF] = *reinterpret_cast<int *>(reinterpret_cast<char *>(in) + 2 * LAST); }

KERNEL(wild) { out[SELF] = *reinterpret_cast<int *>(LAST ? 64 : reinterpret_cast<size_t>(in)); }

// With its stray loads suppressed, this loop would never end.
KERNEL(runs_away) {
    if (!LAST) return;
    size_t index = 0;
    while (in[index] != -12345) index += 1 << 20;
    out[0] = index;
}

KERNEL(local_past_end) {
    int own[8];
    for (int index = 0; index < 8; index++) own[(index + SELF) % 8] = in[SELF] + index;
    out[SELF] = own[LAST ? in[8] : SELF % 8];
}

__constant__ int weights[4] = {1, 2, 3, 4};
__device__ int total;

KERNEL(variables) { atomicAdd(&total, out[SELF] = weights[in[SELF] % 4]); }

KERNEL(constant_past_end) { out[SELF] = weights[LAST ? in[4] : 0]; }

__device__ __noinline__ void put(int *place, int value) { *place = value; }
__device__ __noinline__ void put_beside(int *place, int value) { place[-1] = value; }
__device__ void (*putters[])(int *, int) = {put, put_beside};

KERNEL(generic_pointers) {
    __shared__ int tile[64];
    int own;
    put(&own, in[SELF]);
    put(tile + threadIdx.x, own);
    put(out + SELF, tile[threadIdx.x]);
}

KERNEL(race_through_pointer) { putters[LAST](out + SELF, SELF); }

__device__ __noinline__ int depth(const int *in, int left) { return left == 0 ? 0 : depth(in, left - 1) * 3 + in[left]; }

KERNEL(recursion) { out[SELF] = depth(in, SELF % 4); }

KERNEL(prints) {
    if (LAST) printf("%d\n", in[SELF]);
    in[SELF] += LAST;
}

KERNEL(asserts) { assert(!LAST); }

KERNEL(traps) {
    if (LAST) __trap();
}
