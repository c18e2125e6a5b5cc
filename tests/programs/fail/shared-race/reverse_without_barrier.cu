// A thread reads the far end of the tile, which another warp may not have filled.
//@ cause: missing-barrier
#include "../../support.cuh"

__global__ void reverse(int *data) {
    __shared__ int tile[128];
    tile[threadIdx.x] = data[threadIdx.x];       //~ shared-race
    data[threadIdx.x] = tile[127 - threadIdx.x]; //~ shared-race
}

int main() {
    DeviceArray<int> data(128, indices);
    reverse<<<1, 128>>>(data);
    data.print();
}
