// Through the locks that they share, threads come to depend on every one of hundreds.
#include "../support.cuh"

const int LOCKS = 512, BLOCKS = 64, ROUNDS = 64;

__global__ void deposit(int *locks, int *balances) {
    for (int round = 0; round < ROUNDS; round++) {
        int account = (blockIdx.x * 8 + round * 37) % LOCKS;
        while (atomicCAS(&locks[account], 0, 1) != 0) {}
        __threadfence();
        balances[account]++;
        __threadfence();
        atomicExch(&locks[account], 0);
    }
}

int main() {
    DeviceArray<int> locks(LOCKS, zeros), balances(LOCKS, zeros);
    deposit<<<BLOCKS, 1>>>(locks, balances);
    return verdict(balances.holds([](int) { return BLOCKS * ROUNDS / LOCKS; }));
}
