//@ flags: -arch=sm_80
#include <cuda_pipeline.h>

#include "../support.cuh"

const int TILE = 64, N = 4 * TILE;

__global__ void mirror(const int *in, int *out) {
    __shared__ int4 tile[TILE];
    unsigned self = threadIdx.x, to = __cvta_generic_to_shared(&tile[self]), bytes = self % 5 * 4;
    asm volatile("cp.async.cg.shared.global [%0], [%1], 16, %2;" ::"r"(to), "l"(in + 4 * self), "r"(bytes) : "memory");
    asm volatile("cp.async.wait_all;" ::: "memory");
    reinterpret_cast<int4 *>(out)[self] = tile[self];
}

int main() {
    DeviceArray<int> in(N, [](int index) { return index + 1; }), out(N);
    mirror<<<1, TILE>>>(in, out);
    return verdict(out.holds([](int index) { return (index % 4 < index / 4 % 5 ? index + 1 : 0); }));
}
