//@ flags: -arch=sm_80
// The next tile is fetched ahead, but into the stage that is about to be read.
#include <cuda_pipeline.h>

#include "../../support.cuh"

const int TILE = 64, TILES = 2;

__global__ void sum_tiles(const int *in, int *out) {
    __shared__ int stage[TILE];
    int t = threadIdx.x, sum = 0;
    __pipeline_memcpy_async(&stage[t], &in[t], sizeof(int));
    __pipeline_commit();
    for (int next = 1; next <= TILES; next++) {
        if (next < TILES) __pipeline_memcpy_async(&stage[t], &in[next * TILE + t], sizeof(int)); //~ shared-race
        __pipeline_commit();
        __pipeline_wait_prior(1);
        sum += stage[t]; //~ shared-race
    }
    out[t] = sum;
}

int main() {
    DeviceArray<int> in(TILES * TILE, [](int index) { return index + 1; }), out(TILE);
    sum_tiles<<<1, TILE>>>(in, out);
    out.print();
}
