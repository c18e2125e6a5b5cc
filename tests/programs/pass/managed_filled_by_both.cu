// A kernel fills half of a managed array, and the host the rest: once while the kernel runs, and once after it.
// The second time it stores zeros, which cannot be told from no stores at all.
#include "../support.cuh"

constexpr int HALF = 1024;

__global__ void fill(int *values, int n) {
    int i = blockIdx.x * blockDim.x + threadIdx.x;
    if (i < n) values[i] = 1;
}

__global__ void add_up(const int *values, int *total) { atomicAdd(total, values[blockIdx.x * HALF + threadIdx.x]); } //~ note: uninitialized-read

int total_with(int rest, bool waits) {
    DeviceArray<int> total(1, zeros);
    int *values;
    cudaMallocManaged(&values, 2 * HALF * sizeof(int));
    fill<<<1, HALF>>>(values, HALF);
    if (waits) cudaDeviceSynchronize();
    for (int i = HALF; i < 2 * HALF; i++) values[i] = rest;
    add_up<<<2, HALF>>>(values, total);
    int sum = *total.download();
    cudaFree(values);
    return sum;
}

int main() { return verdict(total_with(2, false) == 3 * HALF && total_with(0, true) == HALF); }
