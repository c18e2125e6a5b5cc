// The host prints the first round's NaN, and the second round leaves none.
#include "../../support.cuh"

__global__ void share(float *parts, float total) { parts[threadIdx.x] = threadIdx.x / total; } //~ not-a-number

int main() {
    float *parts;
    cudaMallocManaged(&parts, 32 * sizeof(float));
    for (int total = 0; total < 2; total++) {
        share<<<1, 32>>>(parts, total);
        cudaDeviceSynchronize();
        printf("%g\n", fabs(parts[0])); //~ not-a-number
    }
    cudaFree(parts);
}
