// Each block sums a row, and has fewer threads than the row has elements.
//@ cause: block-too-small
#include "../../support.cuh"

__global__ void row_sums(const int *in, int *sums, int width) {
    __shared__ int part[32];
    part[threadIdx.x] = threadIdx.x < width ? in[blockIdx.x * width + threadIdx.x] : 0;
    __syncthreads();
    if (threadIdx.x > 0) return;
    int sum = 0;
    for (int value : part) sum += value;
    sums[blockIdx.x] = sum;
}

int main() {
    DeviceArray<int> in(3 * 100, ones), sums(3);
    row_sums<<<3, 32>>>(in, sums, 100); //~ unread-input
    sums.print();
}
