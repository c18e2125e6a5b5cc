// The launch has no third parameter.
#include "../../support.cuh"

__global__ void reverse(float *data) {
    extern __shared__ float tile[];
    tile[threadIdx.x] = data[threadIdx.x]; //~ missing-shared-memory
    __syncthreads();
    data[threadIdx.x] = tile[blockDim.x - 1 - threadIdx.x];
}

int main() {
    DeviceArray<float> data(64, indices);
    reverse<<<1, 64>>>(data);
    data.print();
}
