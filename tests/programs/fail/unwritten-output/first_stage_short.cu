// The second kernel covers everything, and reads what the first left out.
#include "../../support.cuh"

__global__ void twice(const int *in, int *out, int n) {
    int i = blockIdx.x * blockDim.x + threadIdx.x;
    if (i < n) out[i] = 2 * in[i];
}

__global__ void plus_one(const int *in, int *out, int n) {
    int i = blockIdx.x * blockDim.x + threadIdx.x;
    if (i < n) out[i] = in[i] + 1;
}

int main() {
    DeviceArray<int> in(100, ones), between(100), out(100);
    twice<<<1, 64>>>(in, between, 100); //~ unwritten-output
    plus_one<<<2, 64>>>(between, out, 100);
    out.print();
}
