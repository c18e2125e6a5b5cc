// blockDim.x / 64 is 0, so the loop never advances.
//@ sim-only: the kernel never ends
#include "../../support.cuh"

__global__ void sum(const int *in, int *out, int n) {
    for (int i = threadIdx.x; i < n; i += blockDim.x / 64) atomicAdd(out, in[i]);
}

int main() {
    DeviceArray<int> in(64, ones), out(1, zeros);
    sum<<<1, 32>>>(in, out, 64); //~ hang
    out.print();
}
