// __syncwarp does nothing for a neighbour in the next warp.
#include "../../support.cuh"

__global__ void rotate(int *data) {
    __shared__ int tile[64];
    int t = threadIdx.x;
    tile[t] = data[t];
    __syncwarp();
    data[t] = tile[(t + 1) % 64]; //~ shared-race
}

int main() {
    DeviceArray<int> data(64, indices);
    rotate<<<1, 64>>>(data);
    data.print();
}
