// The third parameter counts bytes.
#include "../../support.cuh"

__global__ void reverse(double *data) {
    extern __shared__ double tile[];
    tile[threadIdx.x] = data[threadIdx.x];
    __syncthreads();
    data[threadIdx.x] = tile[blockDim.x - 1 - threadIdx.x];
}

int main() {
    DeviceArray<double> data(32, indices);
    reverse<<<1, 32, 32>>>(data); //~ missing-shared-memory
    data.print();
}
