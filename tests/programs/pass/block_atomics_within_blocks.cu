// Each block has its own counter, so the narrow scope is enough.
#include "../support.cuh"

__global__ void count(int *counts) {
    atomicAdd_block(&counts[blockIdx.x], 1);
}

int main() {
    DeviceArray<int> counts(4, zeros);
    count<<<4, 96>>>(counts);
    return verdict(counts.holds([](int) { return 96; }));
}
