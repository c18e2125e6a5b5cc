// The line has a guard, so it must not be told to get one.
//@ cause: none
#include "../../support.cuh"

__global__ void fill(int *out, int n) {
    int i = blockIdx.x * blockDim.x + threadIdx.x;
    if (i < n) out[i] = i; //~ out-of-bounds
}

int main() {
    DeviceArray<int> out(100);
    fill<<<2, 64>>>(out, 128);
    out.print();
}
