// The lock's atomics are relaxed, so the next holder may not see the balance that the last one stored.
#include "../../support.cuh"

__global__ void deposit(int *lock, int *balance) {
    if (threadIdx.x != 0) return;
    while (atomicCAS(lock, 0, 1) != 0) {}
    *balance += 10; //~ global-race
    atomicExch(lock, 0);
}

int main() {
    DeviceArray<int> lock(1, zeros), balance(1, zeros);
    deposit<<<4, 32>>>(lock, balance);
    balance.print();
}
