// The kernel writes straight to the host's own array, which is given back with no call to CUDA.
#include "../../support.cuh"

__global__ void roots(float *values) { values[threadIdx.x] = sqrtf(values[threadIdx.x] - 2); } //~ not-a-number

int main() {
    float *host = (float *)aligned_alloc(4096, 4096), *values;
    for (int i = 0; i < 32; i++) host[i] = i;
    cudaHostRegister(host, 4096, cudaHostRegisterMapped);
    cudaHostGetDevicePointer(&values, host, 0);
    roots<<<1, 32>>>(values);
    cudaDeviceSynchronize();
    printf("%g\n", fabs(host[0]));
    cudaHostUnregister(host);
    free(host);
}
