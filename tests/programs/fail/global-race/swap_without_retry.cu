// An update is lost whenever another thread gets in between the read and the swap.
#include "../../support.cuh"

__global__ void add(int *total) {
    int old = *total; //~ global-race
    atomicCAS(total, old, old + 3);
}

int main() {
    DeviceArray<int> total(1, zeros);
    add<<<2, 64>>>(total);
    return verdict(*total.download() == 384);
}
