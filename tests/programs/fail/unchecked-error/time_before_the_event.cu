// Each round's time is asked for while its kernel may still be running.
#include "../../support.cuh"

__global__ void bump(int *counts) { counts[threadIdx.x]++; }

int main() {
    DeviceArray<int> counts(32, zeros);
    cudaEvent_t start, stop;
    cudaEventCreate(&start);
    cudaEventCreate(&stop);
    for (int round = 0; round < 2; round++) {
        float milliseconds = 0;
        cudaEventRecord(start);
        bump<<<1, 32>>>(counts);
        cudaEventRecord(stop);
        cudaEventElapsedTime(&milliseconds, start, stop); //~ unchecked-error
        printf("%g ms\n", milliseconds);
    }
    counts.print();
}
