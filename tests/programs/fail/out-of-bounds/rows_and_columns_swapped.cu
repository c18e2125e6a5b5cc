// A row is `width` long, not `height`.
#include "../../support.cuh"

__global__ void brighten(int *image, int width, int height) {
    int x = threadIdx.x, y = threadIdx.y;
    if (x < width && y < height) image[y * height + x] += 1; //~ out-of-bounds
}

int main() {
    DeviceArray<int> image(8 * 20, zeros);
    brighten<<<1, dim3(8, 20)>>>(image, 8, 20);
    image.print();
}
