// Whoever wins a slot's key owns its value.
#include "../support.cuh"

const int SLOTS = 128, EMPTY = -1;

__global__ void insert(int *keys, int *values) {
    int key = 7 * (blockIdx.x * blockDim.x + threadIdx.x), slot = key * key % SLOTS;
    while (atomicCAS(&keys[slot], EMPTY, key) != EMPTY) slot = (slot + 1) % SLOTS;
    values[slot] = key + 1;
}

__global__ void find(const int *keys, const int *values, int *out) {
    int key = 7 * threadIdx.x, slot = key * key % SLOTS;
    while (keys[slot] != key) slot = (slot + 1) % SLOTS;
    out[threadIdx.x] = values[slot];
}

int main() {
    DeviceArray<int> keys(SLOTS), values(SLOTS), out(64);
    cudaMemset(keys, 0xff, SLOTS * sizeof(int));
    insert<<<2, 32>>>(keys, values);
    find<<<1, 64>>>(keys, values, out);
    return verdict(out.holds([](int i) { return 7 * i + 1; }));
}
