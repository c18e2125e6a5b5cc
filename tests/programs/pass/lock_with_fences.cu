// A fence after taking the lock, and another before giving it up.
#include "../support.cuh"

__global__ void deposit(int *lock, int *balance) {
    if (threadIdx.x != 0) return;
    while (atomicCAS(lock, 0, 1) != 0) {}
    __threadfence();
    *balance += 10;
    __threadfence(); //~ without: global-race
    atomicExch(lock, 0);
}

int main() {
    DeviceArray<int> lock(1, zeros), balance(1, zeros);
    deposit<<<6, 32>>>(lock, balance);
    return verdict(*balance.download() == 60);
}
