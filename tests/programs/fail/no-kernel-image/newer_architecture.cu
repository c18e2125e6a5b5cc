// PTX for a later GPU cannot be compiled for an earlier one.
//@ flags: -arch=sm_121
#include "../../support.cuh"

__global__ void fill(int *out) { out[threadIdx.x] = 1; }

int main() {
    DeviceArray<int> out(32);
    fill<<<1, 32>>>(out); //~ no-kernel-image
    out.print();
}
