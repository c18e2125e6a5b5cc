// atomicAdd_block is atomic only among the threads of one block.
#include "../../support.cuh"

__global__ void count(int *total) {
    atomicAdd_block(total, 1); //~ global-race
}

int main() {
    DeviceArray<int> total(1, zeros);
    count<<<4, 64>>>(total);
    total.print();
}
