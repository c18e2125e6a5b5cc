// The grid is one layer short along z.
#include "../../support.cuh"

__global__ void warm(float *cells, int side) {
    int x = threadIdx.x, y = threadIdx.y, z = blockIdx.z * blockDim.z + threadIdx.z;
    if (z < side) cells[(z * side + y) * side + x] += 1;
}

int main() {
    float *cells;
    cudaMallocManaged(&cells, 1000 * sizeof(float));
    for (int i = 0; i < 1000; i++) cells[i] = 20;
    warm<<<dim3(1, 1, 10 / 4), dim3(10, 10, 4)>>>(cells, 10); //~ unwritten-output
    cudaDeviceSynchronize();
    printf("%g\n", cells[999]);
    cudaFree(cells);
}
