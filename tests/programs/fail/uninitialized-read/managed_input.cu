// The host fills half of a managed array.
#include "../../support.cuh"

__global__ void plus_one(const int *in, int *out) {
    out[threadIdx.x] = in[threadIdx.x] + 1; //~ uninitialized-read
}

int main() {
    int *in, *out;
    cudaMallocManaged(&in, 64 * sizeof(int));
    cudaMallocManaged(&out, 64 * sizeof(int));
    for (int i = 0; i < 31; i++) in[i] = 0;
    plus_one<<<1, 64>>>(in, out);
    cudaDeviceSynchronize();
    printf("%d\n", out[63]);
    cudaFree(in);
    cudaFree(out);
}
