// Clearing the output does not make the grid any larger.
#include "../../support.cuh"

__global__ void twice(const int *in, int *out, int n) {
    int i = blockIdx.x * blockDim.x + threadIdx.x;
    if (i < n) out[i] = 2 * in[i];
}

int main() {
    DeviceArray<int> in(100, ones), out(100, zeros);
    twice<<<100 / 32, 32>>>(in, out, 100); //~ unwritten-output
    out.print();
}
