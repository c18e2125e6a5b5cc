// The kernel takes its output first.
//@ cause: arguments-exchanged
#include "../../support.cuh"

__global__ void twice(int *out, const int *in) {
    out[threadIdx.x] = 2 * in[threadIdx.x];
}

int main() {
    DeviceArray<int> in(64, indices), out(64);
    twice<<<1, 64>>>(in, out); //~ uninitialized-read
    out.print();
}
