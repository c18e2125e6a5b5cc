// 1000 / 256 is 3 blocks.
//@ cause: grid-too-small
#include "../../support.cuh"

__global__ void square(int *out, int n) {
    int i = blockIdx.x * blockDim.x + threadIdx.x;
    if (i < n) out[i] = i * i;
}

int main() {
    DeviceArray<int> out(1000);
    square<<<1000 / 256, 256>>>(out, 1000); //~ unwritten-output
    out.print();
}
