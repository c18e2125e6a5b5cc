// One kernel allocates the bins, and another counts into them. Neither clears them.
#include "../../support.cuh"

__device__ int *bins;

__global__ void make() { bins = (int *)malloc(4 * sizeof(int)); }

__global__ void tally(int *out) {
    out[threadIdx.x] = atomicAdd(&bins[threadIdx.x % 4], 1); //~ uninitialized-read
}

int main() {
    DeviceArray<int> out(8);
    make<<<1, 1>>>();
    tally<<<1, 8>>>(out);
    out.print();
}
