// The host launches passes until one swaps nothing. Every swapping thread raises the same flag.
#include "../support.cuh"

__global__ void pass(int *keys, int n, int parity, bool *swapped) {
    int i = 2 * threadIdx.x + parity;
    if (i + 1 >= n) return; //~ without: out-of-bounds
    if (keys[i] > keys[i + 1]) {
        int kept = keys[i];
        keys[i] = keys[i + 1];
        keys[i + 1] = kept;
        *swapped = true;
    }
}

int main() {
    DeviceArray<int> keys(32, [](int i) { return i * 13 % 32; });
    DeviceArray<bool> swapped(1);
    for (int round = 0; round < 32; round++) {
        cudaMemset(swapped, 0, sizeof(bool));
        pass<<<1, 16>>>(keys, 32, 0, swapped);
        pass<<<1, 16>>>(keys, 32, 1, swapped);
        if (!*swapped.download()) break;
    }
    return verdict(keys.holds(indices));
}
