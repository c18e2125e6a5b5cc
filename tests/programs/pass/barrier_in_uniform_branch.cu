// Whole blocks take one branch or the other.
#include "../support.cuh"

__global__ void reverse_odd_blocks(int *data) {
    __shared__ int tile[64];
    int *mine = data + 64 * blockIdx.x, value = mine[threadIdx.x];
    if (blockIdx.x % 2) {
        tile[threadIdx.x] = value;
        __syncthreads(); //~ without: shared-race
        value = tile[63 - threadIdx.x];
    }
    mine[threadIdx.x] = value + 1;
}

int main() {
    DeviceArray<int> data(256, indices);
    reverse_odd_blocks<<<4, 64>>>(data);
    return verdict(data.holds([](int i) { return (i / 64 % 2 ? i ^ 63 : i) + 1; }));
}
