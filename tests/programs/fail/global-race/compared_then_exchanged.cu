// A smaller value can be exchanged in after a larger one.
#include "../../support.cuh"

__global__ void largest(const int *values, int *best) {
    int value = values[blockIdx.x * blockDim.x + threadIdx.x];
    if (value > *best) atomicExch(best, value); //~ global-race
}

int main() {
    DeviceArray<int> values(256, scattered), best(1, zeros);
    largest<<<4, 64>>>(values, best);
    best.print();
}
