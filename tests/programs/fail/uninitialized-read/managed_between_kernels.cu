// The first kernel skips an element of a managed array, and the second adds them all up.
#include "../../support.cuh"

__global__ void differences(const int *in, int *steps) {
    if (threadIdx.x > 0) steps[threadIdx.x] = in[threadIdx.x] - in[threadIdx.x - 1];
}

__global__ void add_up(const int *steps, int *total) {
    atomicAdd(total, steps[threadIdx.x]); //~ uninitialized-read
}

int main() {
    DeviceArray<int> in(64, indices), total(1, zeros);
    int *steps;
    cudaMallocManaged(&steps, 64 * sizeof(int));
    differences<<<1, 64>>>(in, steps);
    add_up<<<1, 64>>>(steps, total);
    total.print();
    cudaFree(steps);
}
