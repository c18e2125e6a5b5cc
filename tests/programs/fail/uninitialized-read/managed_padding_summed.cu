// The host reads only the total, but a second kernel has added the padding to that.
#include "../../support.cuh"

__global__ void square(const int *in, int *out) { out[threadIdx.x] = in[threadIdx.x] * in[threadIdx.x]; } //~ uninitialized-read

__global__ void add_up(const int *values, int *total) { atomicAdd(total, values[threadIdx.x]); }

int main() {
    int *in, *out, *total;
    cudaMallocManaged(&in, 128 * sizeof(int));
    cudaMallocManaged(&out, 128 * sizeof(int));
    cudaMallocManaged(&total, sizeof(int));
    for (int i = 0; i < 100; i++) in[i] = 2;
    *total = 0;
    square<<<1, 128>>>(in, out);
    cudaDeviceSynchronize();
    add_up<<<1, 128>>>(out, total);
    cudaDeviceSynchronize();
    printf("%d\n", *total); //~ uninitialized-read
}
