// Each block counts in shared memory and then adds its counts to the total.
#include "../support.cuh"

const int BINS = 16;

__global__ void histogram(const int *values, int n, unsigned *total) {
    __shared__ unsigned bins[BINS];
    if (threadIdx.x < BINS) bins[threadIdx.x] = 0;
    __syncthreads(); //~ without: shared-race
    for (int i = blockIdx.x * blockDim.x + threadIdx.x; i < n; i += blockDim.x * gridDim.x)
        atomicAdd(&bins[values[i] % BINS], 1); //~ without: shared-race
    __syncthreads(); //~ without: shared-race
    if (threadIdx.x < BINS) atomicAdd(&total[threadIdx.x], bins[threadIdx.x]); //~ without: global-race
}

int main() {
    DeviceArray<int> values(1600, indices);
    DeviceArray<unsigned> total(BINS);
    cudaMemset(total, 0, BINS * sizeof(unsigned));
    histogram<<<3, 128>>>(values, 1600, total);
    return verdict(total.holds([](int) { return 100u; }));
}
