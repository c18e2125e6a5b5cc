// A slot is read plainly before it is claimed. A stale "empty" only costs a swap that fails.
#include "../support.cuh"

__global__ void count(int *keys, int *counts) {
    int key = threadIdx.x % 16 + 1;
    for (int slot = key * 4 % 16;; slot = (slot + 1) % 16) {
        int found = keys[slot]; //~ note: global-race
        if (found == key) {
            atomicAdd(&counts[slot], 1);
            return;
        }
        if (found != 0) continue;
        int old = atomicCAS(&keys[slot], 0, key);
        if (old == 0 || old == key) {
            atomicAdd(&counts[slot], 1);
            return;
        }
    }
}

int main() {
    DeviceArray<int> keys(16, zeros), counts(16, zeros);
    count<<<2, 64>>>(keys, counts);
    return verdict(counts.holds([](int) { return 8; }));
}
