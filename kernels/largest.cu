#include <cassert>

// Finds the largest of n positive numbers by halving the block.
__global__ void find_largest(const int *in, int *largest, int n) {
    assert(__popc(blockDim.x) == 1);
    __shared__ int best[64];
    int t = threadIdx.x;
    best[t] = t < n ? in[t] : 0;
    for (int half = blockDim.x / 2; half > 0; half /= 2) {
        __syncthreads();
        if (t < half) best[t] = max(best[t], best[t + half]);
    }
    if (t == 0) *largest = best[0];
}
