//@ flags: -arch=sm_80
#include <cuda_pipeline.h>

#include "../../support.cuh"

const int N = 32;

__global__ void swap_pairs(const int *in, int *out) {
    __shared__ int tile[N];
    __pipeline_memcpy_async(&tile[threadIdx.x], &in[threadIdx.x], sizeof(int)); //~ shared-race
    __pipeline_commit();
    __syncthreads();
    __pipeline_wait_prior(0);
    out[threadIdx.x] = tile[threadIdx.x ^ 1]; //~ shared-race
}

int main() {
    DeviceArray<int> in(N, [](int index) { return index + 1; }), out(N);
    swap_pairs<<<1, N>>>(in, out);
    out.print();
}
