//@ flags: -arch=sm_80
#include <cuda/barrier>

#include "../../support.cuh"

const int TILE = 64, N = TILE;

__global__ void mirror(const int *in, int *out) {
#pragma nv_diag_suppress static_var_with_dynamic_init
    __shared__ cuda::barrier<cuda::thread_scope_block> ready;
    __shared__ int tile[TILE];
    if (threadIdx.x == 0) init(&ready, TILE);
    __syncthreads();
    auto token = ready.arrive();
    tile[threadIdx.x] = in[threadIdx.x]; //~ shared-race
    ready.wait(cuda::std::move(token));
    out[threadIdx.x] = tile[TILE - 1 - threadIdx.x]; //~ shared-race
}

int main() {
    DeviceArray<int> in(N, [](int index) { return index + 1; }), out(N);
    mirror<<<1, TILE>>>(in, out);
    out.print();
}
