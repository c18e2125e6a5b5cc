// Other blocks may add to the sum before the first thread clears it.
#include "../../support.cuh"

__global__ void sum(const int *in, int *out) {
    int i = blockIdx.x * blockDim.x + threadIdx.x;
    if (i == 0) *out = 0; //~ global-race
    __syncthreads();
    atomicAdd(out, in[i]); //~ global-race
}

int main() {
    DeviceArray<int> in(256, ones), out(1, zeros);
    sum<<<4, 64>>>(in, out);
    out.print();
}
