// The kernel is given leave to use more than 48 KiB.
#include "../support.cuh"

const int COUNT = 15 * 1024;

__global__ void far_end(int *out) {
    extern __shared__ int room[];
    room[COUNT - 1 - threadIdx.x] = threadIdx.x;
    __syncthreads();
    out[threadIdx.x] = room[COUNT - 64 + threadIdx.x];
}

int main() {
    DeviceArray<int> out(64);
    cudaFuncSetAttribute(far_end, cudaFuncAttributeMaxDynamicSharedMemorySize, COUNT * sizeof(int));
    far_end<<<1, 64, COUNT * sizeof(int)>>>(out);
    return verdict(out.holds([](int t) { return 63 - t; }));
}
