//@ flags: -arch=sm_80
#include <cuda_pipeline.h>

#include "../../support.cuh"

const int TILE = 64, N = TILE;

__global__ void mirror(const int *in, int *out) {
    __shared__ int tile[TILE];
    __pipeline_memcpy_async(&tile[threadIdx.x], &in[threadIdx.x], sizeof(int)); //~ shared-race
    __pipeline_commit();
    __syncthreads();
    out[threadIdx.x] = tile[TILE - 1 - threadIdx.x]; //~ shared-race
}

int main() {
    DeviceArray<int> in(N, [](int index) { return index + 1; }), out(N);
    mirror<<<1, TILE>>>(in, out);
    out.print();
}
