// In launches of many blocks, threads read back what they or their neighbours have just stored in global memory.
#include <initializer_list>

#include "../support.cuh"

const int THREADS = 128, BLOCKS = 48, N = THREADS * BLOCKS, STEPS = 4;

// `in` and `out` are the same array, so each step needs the store of the one before.
__global__ void count_in_place(const int *in, int *out, int factor) {
    int i = (blockIdx.x * THREADS + threadIdx.x) * factor % N;
    for (int step = 0; step < STEPS; step++) out[i] = in[i] + 1;
}

// The first warp stores, and the others read.
__global__ void spread_in_block(int *values) {
    int *own = values + blockIdx.x * THREADS, t = threadIdx.x;
    if (t < 32) own[t] += 1;
    __syncthreads(); //~ without: global-race
    if (t >= 32) own[t] = own[t % 32];
}

__global__ void spread_in_warp(int *values) {
    int i = blockIdx.x * THREADS + threadIdx.x;
    if (i % 2 == 0) values[i] += 1;
    __syncwarp(); //~ without: global-race
    if (i % 2 == 1) values[i] = values[i - 1];
}

int main() {
    bool right = true;
    for (int factor : {1, 2477}) {
        DeviceArray<int> counts(N, indices);
        count_in_place<<<BLOCKS, THREADS>>>(counts, counts, factor);
        right &= counts.holds([](int i) { return i + STEPS; });
    }
    DeviceArray<int> by_block(N, indices), by_warp(N, indices);
    spread_in_block<<<BLOCKS, THREADS>>>(by_block);
    spread_in_warp<<<BLOCKS, THREADS>>>(by_warp);
    right &= by_block.holds([](int i) { return i - i % THREADS + i % 32 + 1; });
    return verdict(right && by_warp.holds([](int i) { return i - i % 2 + 1; }));
}
