// Lanes of one warp take turns at a lock in shared memory, for which block-wide fences are enough.
#include "../support.cuh"

__global__ void take_turns(int *out) {
    __shared__ int lock, sum;
    if (threadIdx.x == 0) lock = sum = 0;
    __syncthreads();
    while (atomicCAS_block(&lock, 0, 1) != 0) {}
    __threadfence_block();
    sum += threadIdx.x;
    __threadfence_block();
    atomicExch_block(&lock, 0);
    __syncthreads();
    if (threadIdx.x == 0) *out = sum;
}

int main() {
    DeviceArray<int> out(1);
    take_turns<<<1, 40>>>(out);
    return verdict(*out.download() == 39 * 20);
}
