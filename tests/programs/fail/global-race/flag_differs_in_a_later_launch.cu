// All threads raise one flag, launch after launch. Only in the last does a thread bring another value.
#include "../../support.cuh"

const int THREADS = 256, BLOCKS = 32, ROUNDS = 12;

__global__ void raise_flag(const int *levels, int *flag, int round) {
    int i = blockIdx.x * THREADS + threadIdx.x;
    *flag = levels[i] > round ? 1 : 2; //~ global-race
}

int main() {
    DeviceArray<int> levels(THREADS * BLOCKS, [](int i) { return i == 5000 ? ROUNDS - 1 : 99; }), flag(1, indices);
    for (int round = 0; round < ROUNDS; round++) raise_flag<<<BLOCKS, THREADS>>>(levels, flag, round);
    return verdict(flag.holds([](int) { return 1; }));
}
