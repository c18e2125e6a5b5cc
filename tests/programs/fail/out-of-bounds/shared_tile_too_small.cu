// The block was made larger and the tile was not.
#include "../../support.cuh"

__global__ void reverse(int *data) {
    __shared__ int tile[64];
    tile[threadIdx.x] = data[threadIdx.x]; //~ out-of-bounds
    __syncthreads();
    data[threadIdx.x] = tile[blockDim.x - 1 - threadIdx.x];
}

int main() {
    DeviceArray<int> data(96, indices);
    reverse<<<1, 96>>>(data);
    data.print();
}
