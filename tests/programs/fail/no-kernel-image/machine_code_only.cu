// Machine code for one generation, with no PTX, runs on no other.
//@ flags: -gencode arch=compute_100,code=sm_100
#include "../../support.cuh"

__global__ void twice(int *data) { data[threadIdx.x] *= 2; }

int main() {
    DeviceArray<int> data(32, indices);
    twice<<<1, 32>>>(data); //~ no-kernel-image
    cudaDeviceSynchronize();
    data.print();
}
