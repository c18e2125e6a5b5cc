// <= lets one thread too many through.
//@ cause: off-by-one
#include "../../support.cuh"

__global__ void fill(int *out, int n) {
    int i = blockIdx.x * blockDim.x + threadIdx.x;
    if (i <= n) out[i] = i; //~ out-of-bounds
}

int main() {
    DeviceArray<int> out(100);
    fill<<<1, 128>>>(out, 100);
    out.print();
}
