// Every axis of the grid and of the block is used.
#include "../support.cuh"

__global__ void number(int *volume, dim3 size) {
    int x = blockIdx.x * blockDim.x + threadIdx.x;
    int y = blockIdx.y * blockDim.y + threadIdx.y;
    int z = blockIdx.z * blockDim.z + threadIdx.z;
    if (x >= size.x || y >= size.y) return;
    if (z >= size.z) return; //~ without: out-of-bounds
    int i = (z * size.y + y) * size.x + x;
    volume[i] = i;
}

int main() {
    DeviceArray<int> volume(7 * 6 * 5);
    number<<<dim3(2, 2, 2), dim3(4, 4, 3)>>>(volume, dim3(7, 6, 5));
    return verdict(volume.holds(indices));
}
