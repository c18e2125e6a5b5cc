// The guard tests the column, and not the row.
//@ cause: missing-guard
#include "../../support.cuh"

__global__ void shade(int *image, int width) {
    int x = blockIdx.x * blockDim.x + threadIdx.x;
    int y = blockIdx.y * blockDim.y + threadIdx.y;
    if (x < width) image[y * width + x] = x + y; //~ out-of-bounds
}

int main() {
    DeviceArray<int> image(20 * 12);
    shade<<<dim3(3, 2), dim3(8, 8)>>>(image, 20);
    image.print();
}
