// The padding after each row is never touched.
#include "../support.cuh"

const int WIDTH = 37, HEIGHT = 9;

__global__ void add_row_number(float *image, size_t pitch) {
    float *row = (float *)((char *)image + blockIdx.x * pitch);
    if (threadIdx.x < WIDTH) row[threadIdx.x] += blockIdx.x;
}

int main() {
    float image[HEIGHT][WIDTH] = {}, *d_image;
    size_t pitch;
    cudaMallocPitch(&d_image, &pitch, sizeof image[0], HEIGHT);
    cudaMemcpy2D(d_image, pitch, image, sizeof image[0], sizeof image[0], HEIGHT, cudaMemcpyHostToDevice);
    add_row_number<<<HEIGHT, 64>>>(d_image, pitch);
    cudaMemcpy2D(image, sizeof image[0], d_image, pitch, sizeof image[0], HEIGHT, cudaMemcpyDeviceToHost);
    cudaFree(d_image);
    return verdict(image[1][0] == 1 && image[HEIGHT - 1][WIDTH - 1] == HEIGHT - 1);
}
