// The block goes round until no thread has work left.
#include "../support.cuh"

__global__ void halve_until_odd(int *data, int *rounds) {
    int value = data[threadIdx.x], count = 0;
    while (__syncthreads_or(value % 2 == 0)) {
        if (value % 2 == 0) value /= 2;
        count++;
    }
    int powers = __syncthreads_count(value == 1);
    if (threadIdx.x == 0) *rounds = 100 * count + powers;
}

int main() {
    DeviceArray<int> data(64, [](int i) { return i + 1; }), rounds(1);
    halve_until_odd<<<1, 64>>>(data, rounds);
    return verdict(*rounds.download() == 607);
}
