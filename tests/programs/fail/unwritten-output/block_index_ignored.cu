// Every block writes the same values to the first 64 elements.
#include "../../support.cuh"

__global__ void twice(const int *in, int *out) {
    int i = threadIdx.x;
    out[i] = 2 * in[i];
}

int main() {
    DeviceArray<int> in(256, indices), out(256);
    twice<<<4, 64>>>(in, out); //~ unwritten-output
    out.print();
}
