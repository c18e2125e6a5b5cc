// The grid lacks a block along each axis, and exchanging its sides would not help.
//@ cause: grid-too-small
#include "../../support.cuh"

__global__ void shade(int *image, int width, int height) {
    int x = blockIdx.x * blockDim.x + threadIdx.x;
    int y = blockIdx.y * blockDim.y + threadIdx.y;
    if (x < width && y < height) image[y * width + x] = x + y; //~ unwritten-output
}

int main() {
    DeviceArray<int> image(20 * 28);
    shade<<<dim3(20 / 8, 28 / 8), dim3(8, 8)>>>(image, 20, 28);
    image.print();
}
