// The bins are cleared only in the first round.
#include "../../support.cuh"

__global__ void tally(const int *values, int *out, int kinds, int round) {
    int *bins = (int *)malloc(kinds * sizeof(int));
    for (int kind = 0; round == 0 && kind < kinds; kind++) bins[kind] = 0;
    for (int i = 0; i < 20; i++) bins[values[i] % kinds]++; //~ uninitialized-read
    out[threadIdx.x] = bins[threadIdx.x];
    free(bins);
}

int main() {
    DeviceArray<int> values(20, indices), out(4);
    for (int round = 0; round < 2; round++) tally<<<1, 4>>>(values, out, 4, round);
    out.print();
}
