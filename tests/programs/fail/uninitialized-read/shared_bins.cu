// Shared memory does not start as zeros.
#include "../../support.cuh"

__global__ void histogram(const int *values, int *out) {
    __shared__ int bins[16];
    atomicAdd(&bins[values[threadIdx.x] % 16], 1); //~ uninitialized-read
    __syncthreads();
    if (threadIdx.x < 16) out[threadIdx.x] = bins[threadIdx.x];
}

int main() {
    DeviceArray<int> values(128, scattered), out(16);
    histogram<<<1, 128>>>(values, out);
    out.print();
}
