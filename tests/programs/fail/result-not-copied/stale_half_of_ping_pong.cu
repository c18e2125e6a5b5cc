// After an odd number of steps the result is in the second buffer.
#include "../../support.cuh"

__global__ void step(const int *now, int *next) { next[threadIdx.x] = 2 * now[threadIdx.x]; }

int main() {
    DeviceArray<int> first(32, ones), second(32, zeros);
    int *buffers[2] = {first, second};
    for (int round = 0; round < 5; round++)
        step<<<1, 32>>>(buffers[round % 2], buffers[1 - round % 2]); //~ result-not-copied
    first.print();
}
