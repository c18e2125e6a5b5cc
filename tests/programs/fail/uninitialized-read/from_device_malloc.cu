// Each thread counts into bins that it has allocated, and never cleared.
#include "../../support.cuh"

__global__ void tally(const int *values, int *out, int kinds) {
    int *bins = (int *)malloc(kinds * sizeof(int));
    for (int i = 0; i < 20; i++) bins[values[i] % kinds]++; //~ uninitialized-read
    out[threadIdx.x] = bins[threadIdx.x];
    free(bins);
}

int main() {
    DeviceArray<int> values(20, indices), out(4);
    tally<<<1, 4>>>(values, out, 4);
    out.print();
}
