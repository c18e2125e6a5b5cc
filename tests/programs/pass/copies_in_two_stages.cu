//@ flags: -arch=sm_80
#include <cuda_pipeline.h>

#include "../support.cuh"

const int TILE = 64, N = 4 * TILE;

__global__ void mirror(const int *in, int *out) {
    __shared__ int tiles[2][TILE];
    int self = threadIdx.x;
    __pipeline_memcpy_async(&tiles[0][self], &in[self], sizeof(int));
    __pipeline_commit();
    for (int step = 0; step < N / TILE; step++) {
        int next = (step + 1) * TILE + self;
        if (next < N) __pipeline_memcpy_async(&tiles[(step + 1) % 2][self], &in[next], sizeof(int));
        __pipeline_commit();
        __pipeline_wait_prior(1);
        __syncthreads(); //~ without: shared-race
        out[step * TILE + self] = tiles[step % 2][TILE - 1 - self];
        __syncthreads(); //~ without: shared-race
    }
}

int main() {
    DeviceArray<int> in(N, [](int index) { return index + 1; }), out(N);
    mirror<<<1, TILE>>>(in, out);
    return verdict(out.holds([](int index) { return index / TILE * TILE + TILE - index % TILE; }));
}
