// The grid counts rows along x, and the kernel takes x for the column.
//@ cause: grid-axes-exchanged
#include "../../support.cuh"

constexpr int WIDTH = 60, HEIGHT = 20;

__global__ void shade(int *image) {
    int x = blockIdx.x * blockDim.x + threadIdx.x;
    int y = blockIdx.y * blockDim.y + threadIdx.y;
    if (x < WIDTH && y < HEIGHT) image[y * WIDTH + x] = x + y; //~ unwritten-output
}

int main() {
    DeviceArray<int> image(WIDTH * HEIGHT);
    shade<<<dim3((HEIGHT + 7) / 8, (WIDTH + 7) / 8), dim3(8, 8)>>>(image);
    image.print();
}
