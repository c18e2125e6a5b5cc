// The copy counts elements, so it brings a quarter of the input.
#include "../../support.cuh"

__global__ void twice(const int *in, int *out) {
    out[threadIdx.x] = 2 * in[threadIdx.x]; //~ uninitialized-read
}

int main() {
    int values[64] = {1, 2, 3};
    DeviceArray<int> in(64), out(64);
    cudaMemcpy(in, values, 64, cudaMemcpyHostToDevice);
    twice<<<1, 64>>>(in, out);
    out.print();
}
