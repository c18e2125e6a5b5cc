// Threads past the end break out of a loop that has barriers, and have nothing left to do.
#include "../support.cuh"

__global__ void swap_pairs(int *data, int n) {
    __shared__ int tile[64];
    int t = threadIdx.x, i = blockIdx.x * 64 + t;
    for (int round = 0; round < 3; round++) {
        if (i >= n) break;
        tile[t] = data[i];
        __syncthreads();
        int v = tile[t ^ 1];
        __syncthreads();
        data[i] = v;
    }
}

int main() {
    DeviceArray<int> data(100, indices);
    swap_pairs<<<2, 64>>>(data, 100);
    return verdict(data.holds([](int i) { return i ^ 1; }));
}
