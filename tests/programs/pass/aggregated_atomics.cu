// Lanes with the same key elect one to add for all of them.
#include "../support.cuh"

__global__ void histogram(const int *keys, int *bins) {
    int key = keys[blockIdx.x * blockDim.x + threadIdx.x] % 8;
    unsigned peers = __match_any_sync(0xffffffff, key);
    if (threadIdx.x % 32 == __ffs(peers) - 1) atomicAdd(&bins[key], __popc(peers)); //~ without: global-race
}

int main() {
    DeviceArray<int> keys(256, indices), bins(8, zeros);
    histogram<<<2, 128>>>(keys, bins);
    return verdict(bins.holds([](int) { return 32; }));
}
