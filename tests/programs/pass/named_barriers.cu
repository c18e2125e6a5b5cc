// Each pair of warps has a barrier of its own.
#include "../support.cuh"

__global__ void swap_warps(int *data) {
    __shared__ int tile[128];
    int t = threadIdx.x;
    tile[t] = data[t];
    asm volatile("bar.sync %0, 64;" ::"r"(1 + t / 64) : "memory");
    data[t] = tile[t ^ 32];
}

int main() {
    DeviceArray<int> data(128, indices);
    swap_warps<<<1, 128>>>(data);
    return verdict(data.holds([](int i) { return i ^ 32; }));
}
