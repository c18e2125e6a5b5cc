// The links form a cycle, so there is no root that every order of the threads would come to.
#include "../../support.cuh"

__global__ void square(int *next) {
    int i = blockIdx.x * blockDim.x + threadIdx.x;
    next[i] = next[next[i]]; //~ global-race
}

int main() {
    DeviceArray<int> next(128, [](int i) { return (i + 37) % 128; });
    square<<<2, 64>>>(next);
    next.print();
}
