// Threads of a warp leave a loop at different times.
#include "../support.cuh"

const int SIDE = 24;

__host__ __device__ int escape(int pixel) {
    long long one = 1 << 16, re = (pixel % SIDE - 16) * one / 8, im = (pixel / SIDE - 12) * one / 8, x = 0, y = 0;
    int steps = 0;
    for (; steps < 50 && x * x + y * y <= 4 * one * one; steps++) {
        long long next = (x * x - y * y) / one + re;
        y = 2 * x * y / one + im;
        x = next;
    }
    return steps;
}

__global__ void draw(int *image) {
    int pixel = blockIdx.x * SIDE + threadIdx.x;
    image[pixel] = escape(pixel);
}

int main() {
    DeviceArray<int> image(SIDE * SIDE);
    draw<<<SIDE, SIDE>>>(image);
    return verdict(image.holds(escape));
}
