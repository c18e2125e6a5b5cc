// 64 by 64 is 4096 threads in a block.
#include "../../support.cuh"

__global__ void fill(int *image) { image[threadIdx.y * 64 + threadIdx.x] = 255; }

int main() {
    DeviceArray<int> image(64 * 64);
    fill<<<1, dim3(64, 64)>>>(image); //~ launch-failed
    cudaDeviceSynchronize();
    image.print();
}
