// A stale look only costs an atomic that changes nothing.
#include "../support.cuh"

__global__ void maximum(const int *in, int *best) {
    int value = in[blockIdx.x * blockDim.x + threadIdx.x];
    if (value > *best) atomicMax(best, value); //~ without: global-race
}

int main() {
    DeviceArray<int> in(256, [](int i) { return i * 37 % 256; }), best(1, zeros);
    maximum<<<4, 64>>>(in, best);
    return verdict(*best.download() == 255);
}
