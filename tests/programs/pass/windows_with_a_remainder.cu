// Each block sums a window of its own width. The last few samples fill no window, and the guard is only for safety.
#include "../support.cuh"

__global__ void window_sums(const int *in, int *sums, int hop, int n) {
    __shared__ int part[32];
    int i = blockIdx.x * hop + threadIdx.x;
    part[threadIdx.x] = i < n ? in[i] : 0;
    __syncthreads();
    if (threadIdx.x > 0) return;
    int sum = 0;
    for (int value : part) sum += value;
    sums[blockIdx.x] = sum;
}

int main() {
    DeviceArray<int> in(200, ones), sums(11);
    window_sums<<<11, 32>>>(in, sums, 16, 200);
    return verdict(sums.holds([](int) { return 32; }));
}
