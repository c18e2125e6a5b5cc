// The garbage is in pinned memory, and an upload passes it on.
#include "../../support.cuh"

__global__ void plus_one(int *data) {
    data[threadIdx.x] += 1; //~ uninitialized-read
}

int main() {
    int *staging;
    cudaMallocHost(&staging, 64 * sizeof(int));
    DeviceArray<int> data(64);
    cudaMemcpy(data, staging, 64 * sizeof(int), cudaMemcpyHostToDevice);
    plus_one<<<1, 64>>>(data);
    data.print();
    cudaFreeHost(staging);
}
