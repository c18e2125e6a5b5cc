// The second event is waited for, but was never recorded, so the time stays 0.
#include "../../support.cuh"

__global__ void twice(int *values) { values[threadIdx.x] *= 2; }

int main() {
    DeviceArray<int> values(32, ones);
    cudaEvent_t start, stop;
    cudaEventCreate(&start);
    cudaEventCreate(&stop);
    cudaEventRecord(start);
    twice<<<1, 32>>>(values);
    cudaEventSynchronize(stop);
    float milliseconds = 0;
    cudaEventElapsedTime(&milliseconds, start, stop); //~ unchecked-error
    printf("%g ms\n", milliseconds);
    values.print();
}
