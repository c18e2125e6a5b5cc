// The next batch is written while the last may still be on its way.
#include "../../support.cuh"

int main() {
    int *staging;
    cudaMallocHost(&staging, 32 * sizeof(int));
    DeviceArray<int> batches(64);
    for (int batch = 0; batch < 2; batch++) {
        for (int i = 0; i < 32; i++) staging[i] = batch + i; //~ missing-sync
        cudaMemcpyAsync(batches + 32 * batch, staging, 32 * sizeof(int), cudaMemcpyHostToDevice);
    }
    batches.print();
    cudaFreeHost(staging);
}
