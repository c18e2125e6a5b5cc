// More than 48 KiB has to be asked for with cudaFuncSetAttribute.
#include "../../support.cuh"

__global__ void stage(float *data) {
    extern __shared__ float tile[];
    tile[threadIdx.x] = data[threadIdx.x];
    __syncthreads();
    data[threadIdx.x] = tile[63 - threadIdx.x];
}

int main() {
    DeviceArray<float> data(64, indices);
    stage<<<1, 64, 60 * 1024>>>(data); //~ launch-failed
    data.print();
}
