// A guard would silence this, and drop the last block's result.
//@ cause: none
#include "../../support.cuh"

__global__ void firsts(const int *in, int *out) {
    if (threadIdx.x == 0) out[blockIdx.x] = in[blockIdx.x * blockDim.x]; //~ out-of-bounds
}

int main() {
    DeviceArray<int> in(200, indices), out(200 / 32);
    firsts<<<(200 + 31) / 32, 32>>>(in, out);
    out.print();
}
