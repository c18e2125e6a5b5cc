// The partial sums are sized by the same short grid, so all of them are written.
#include "../../support.cuh"

__global__ void block_sums(const int *in, int *sums, int n) {
    __shared__ int part[64];
    int i = blockIdx.x * blockDim.x + threadIdx.x;
    part[threadIdx.x] = i < n ? in[i] : 0;
    __syncthreads();
    if (threadIdx.x > 0) return;
    int sum = 0;
    for (int value : part) sum += value;
    sums[blockIdx.x] = sum;
}

int main() {
    DeviceArray<int> in(300, ones), sums(300 / 64);
    block_sums<<<300 / 64, 64>>>(in, sums, 300); //~ unread-input
    sums.print();
}
