// The guard turns every thread away, so the output keeps the zeros that it was given.
#include "../../support.cuh"

__global__ void twice(const int *in, int *out, int n) {
    if (threadIdx.x < n) out[threadIdx.x] = 2 * in[threadIdx.x]; //~ zero-result
}

int main(int count, char **) {
    DeviceArray<int> in(32, scattered), out(32, zeros);
    twice<<<1, 32>>>(in, out, count - 1);
    out.print();
}
