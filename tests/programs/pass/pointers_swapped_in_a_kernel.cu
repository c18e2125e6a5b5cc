// One register points into two allocations by turns.
#include "../support.cuh"

__global__ void shift(int *from, int *to, int rounds) {
    for (int round = 0; round < rounds; round++) {
        to[(threadIdx.x + 1) % 64] = from[threadIdx.x];
        __syncthreads(); //~ without: global-race
        int *older = from;
        from = to, to = older;
    }
}

int main() {
    DeviceArray<int> first(64, indices), second(64);
    shift<<<1, 64>>>(first, second, 6);
    return verdict(first.holds([](int i) { return (i + 58) % 64; }));
}
