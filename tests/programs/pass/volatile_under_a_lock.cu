// The lock is given up by a volatile store, after a fence.
#include "../support.cuh"

__global__ void deposit(volatile int *lock, volatile int *balance) {
    while (atomicCAS((int *)lock, 0, 1) != 0) {}
    __threadfence();
    *balance += 10;
    __threadfence(); //~ without: global-race
    *lock = 0;
}

int main() {
    DeviceArray<int> lock(1, zeros), balance(1, zeros);
    deposit<<<8, 1>>>(lock, balance);
    return verdict(*balance.download() == 80);
}
