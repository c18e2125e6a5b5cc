// The rows of a pitched allocation are further apart than they are wide.
//@ cause: width-as-pitch
#include "../../support.cuh"

__global__ void shade(float *image, int width) {
    image[blockIdx.x * width + threadIdx.x] = 1; //~ unwritten-output
}

int main() {
    float *image, host[8][20];
    size_t pitch;
    cudaMallocPitch(&image, &pitch, sizeof host[0], 8);
    shade<<<8, 20>>>(image, 20);
    cudaMemcpy2D(host, sizeof host[0], image, pitch, sizeof host[0], 8, cudaMemcpyDeviceToHost);
    printf("%g\n", host[7][0]);
    cudaFree(image);
}
