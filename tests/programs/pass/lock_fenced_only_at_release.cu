// As in NVIDIA's examples, no fence follows the wait.
#include "../support.cuh"

__global__ void deposit(int *lock, int *balance) {
    while (atomicCAS(lock, 0, 1) != 0) {}
    *balance += 10; //~ note: global-race
    __threadfence();
    atomicExch(lock, 0);
}

int main() {
    DeviceArray<int> lock(1, zeros), balance(1, zeros);
    deposit<<<8, 1>>>(lock, balance);
    return verdict(*balance.download() == 80);
}
