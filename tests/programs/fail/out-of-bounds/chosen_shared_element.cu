// The kernel chooses between elements of two shared arrays, and the element after one is the first of the other.
#include "../../support.cuh"

__global__ void shift(int *values, int step) {
    __shared__ int low[64], high[64];
    int i = threadIdx.x;
    low[i] = values[i], high[i] = values[i] + 64;
    __syncthreads();
    values[i] = *(i % 2 ? &low[i + step] : &high[i / 2]); //~ out-of-bounds
}

int main() {
    DeviceArray<int> values(64, indices);
    shift<<<1, 64>>>(values, 1);
    values.print();
}
