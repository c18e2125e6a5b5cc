// The first step changes only an element that nobody else reads. The second changes what a neighbour reads.
#include "../../support.cuh"

__global__ void spread(int *level, int rain) {
    int i = threadIdx.x;
    level[i] = max(level[i], level[max(i - 1, 0)]) + (i == 63 ? 1 : rain); //~ global-race
}

int main() {
    DeviceArray<int> level(64, ones);
    for (int rain = 0; rain < 2; rain++) spread<<<1, 64>>>(level, rain);
    level.print();
}
