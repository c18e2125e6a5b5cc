//@ flags: -arch=sm_80
#include <cuda/barrier>

#include "../support.cuh"

const int TILE = 64, N = TILE;

__global__ void mirror(const int *in, int *out) {
#pragma nv_diag_suppress static_var_with_dynamic_init
    __shared__ cuda::barrier<cuda::thread_scope_block> ready;
    __shared__ int tile[TILE], again[TILE];
    int self = threadIdx.x;
    if (self == 0) init(&ready, TILE);
    __syncthreads();
    cuda::memcpy_async(&tile[self], &in[self], sizeof(int), ready);
    ready.arrive_and_wait();
    again[self] = tile[(self + 1) % TILE];
    ready.arrive_and_wait();
    out[self] = again[(2 * TILE - 2 - self) % TILE];
}

int main() {
    DeviceArray<int> in(N, [](int index) { return index + 1; }), out(N);
    mirror<<<1, TILE>>>(in, out);
    return verdict(out.holds([](int index) { return index / TILE * TILE + TILE - index % TILE; }));
}
