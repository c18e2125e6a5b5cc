// A rank must be read together with its link, so this pointer jumping needs a second pair of arrays.
#include "../../support.cuh"

__global__ void rank_step(int *next, int *rank) {
    int i = blockIdx.x * blockDim.x + threadIdx.x, after = next[i];
    if (after < 0) return;
    rank[i] += rank[after]; //~ global-race
    next[i] = next[after];
}

int main() {
    DeviceArray<int> next(128, [](int i) { return i - 1; }), rank(128, ones);
    for (int step = 0; step < 7; step++) rank_step<<<2, 64>>>(next, rank);
    rank.print();
}
