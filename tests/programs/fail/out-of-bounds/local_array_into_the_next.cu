// One local array overflows into another in the same frame.
#include "../../support.cuh"

__global__ void mix(const int *in, int *out, int count) {
    int first[4], second[4];
    for (int i = 0; i < 4; i++) first[i] = second[i] = in[i];
#pragma unroll 1
    for (int i = 0; i < count; i++) first[i] = in[i + 4]; //~ out-of-bounds
    *out = first[in[1]] + second[in[2]];
}

int main() {
    DeviceArray<int> in(16, indices), out(1);
    mix<<<1, 1>>>(in, out, 5);
    out.print();
}
