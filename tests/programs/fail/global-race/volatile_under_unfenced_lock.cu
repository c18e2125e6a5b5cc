// Nothing keeps the release of the lock from overtaking the store, volatile or not.
#include "../../support.cuh"

__global__ void deposit(int *lock, volatile int *balance) {
    while (atomicCAS(lock, 0, 1) != 0) {}
    __threadfence();
    *balance += 10; //~ global-race
    atomicExch(lock, 0);
}

int main() {
    DeviceArray<int> lock(1, zeros), balance(1, zeros);
    deposit<<<8, 1>>>(lock, balance);
    return verdict(*balance.download() == 80);
}
