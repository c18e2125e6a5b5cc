// The last block adds up the others' results, which a block-wide fence does not publish to it.
#include "../../support.cuh"

__device__ unsigned finished;

__global__ void total(volatile int *partial, int *out) {
    partial[blockIdx.x] = blockIdx.x + 1; //~ global-race
    __threadfence_block();
    if (atomicAdd(&finished, 1) == gridDim.x - 1) {
        int sum = 0;
        for (int b = 0; b < gridDim.x; b++) sum += partial[b];
        *out = sum;
    }
}

int main() {
    DeviceArray<int> partial(8, zeros), out(1);
    total<<<8, 1>>>(partial, out);
    out.print();
}
