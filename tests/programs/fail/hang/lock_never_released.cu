// The first holder returns with the lock.
//@ sim-only: the kernel never ends
#include "../../support.cuh"

__global__ void claim(int *lock, int *owner) {
    while (atomicCAS(lock, 0, 1) != 0) {}
    if (atomicCAS(owner, 0, blockIdx.x + 1) == 0) return;
    atomicExch(lock, 0);
}

int main() {
    DeviceArray<int> lock(1, zeros), owner(1, zeros);
    claim<<<2, 1>>>(lock, owner); //~ hang
    owner.print();
}
