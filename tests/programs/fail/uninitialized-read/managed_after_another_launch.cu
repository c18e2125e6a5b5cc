// The first kernel follows pointers, so it could have reached the total. The second finds it still unset.
#include "../../support.cuh"

__global__ void twice(int **table) { table[0][threadIdx.x] *= 2; }

__global__ void add_up(const int *values, int *total) { atomicAdd(total, values[threadIdx.x]); } //~ uninitialized-read

int main() {
    DeviceArray<int> values(32, ones);
    DeviceArray<int *> table(1, [&](int) { return (int *)values; });
    int *total;
    cudaMallocManaged(&total, sizeof(int));
    twice<<<1, 32>>>(table);
    cudaDeviceSynchronize();
    add_up<<<1, 32>>>(values, total);
    cudaDeviceSynchronize();
    printf("%d\n", *total);
}
