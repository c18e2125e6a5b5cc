// Each block sums as much of its row as it has threads. The guard is for the whole table, and only for safety.
#include "../support.cuh"

__global__ void first_columns(const int *in, int *sums, int width, int n) {
    __shared__ int part[32];
    int i = blockIdx.x * width + threadIdx.x;
    part[threadIdx.x] = i < n ? in[i] : 0;
    __syncthreads();
    if (threadIdx.x > 0) return;
    int sum = 0;
    for (int value : part) sum += value;
    sums[blockIdx.x] = sum;
}

int main() {
    DeviceArray<int> in(4 * 100, ones), sums(4);
    first_columns<<<4, 32>>>(in, sums, 100, 4 * 100);
    return verdict(sums.holds([](int) { return 32; }));
}
