// Only the first few of a sorted array are wanted.
#include "../support.cuh"

__global__ void sortDescending(int *values) {
    int own = values[threadIdx.x], rank = 0;
    for (int i = 0; i < blockDim.x; i++) rank += values[i] > own;
    __syncthreads();
    values[rank] = own;
}

int main() {
    DeviceArray<int> values(200, indices);
    sortDescending<<<1, 200>>>(values);
    int top[5];
    cudaMemcpy(top, values, sizeof top, cudaMemcpyDeviceToHost);
    return verdict(top[0] == 199 && top[4] == 195);
}
