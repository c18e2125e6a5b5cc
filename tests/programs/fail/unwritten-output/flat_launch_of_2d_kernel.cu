// The kernel takes its row from y, and the launch has only x.
#include "../../support.cuh"

__global__ void fill(int *image, int width, int height) {
    int x = blockIdx.x * blockDim.x + threadIdx.x, y = blockIdx.y * blockDim.y + threadIdx.y;
    if (x < width && y < height) image[y * width + x] = x + y;
}

int main() {
    DeviceArray<int> image(32 * 32);
    fill<<<4, 256>>>(image, 32, 32); //~ unwritten-output
    image.print();
}
