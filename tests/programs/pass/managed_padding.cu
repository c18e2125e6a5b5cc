// The arrays are padded so that the kernel needs no guard. The host never reads what becomes of the padding.
#include "../support.cuh"

__global__ void square(const int *in, int *out) {
    int i = blockIdx.x * blockDim.x + threadIdx.x;
    out[i] = in[i] * in[i]; //~ note: uninitialized-read
}

int main() {
    int *in, *out, sum = 0;
    cudaMallocManaged(&in, 128 * sizeof(int));
    cudaMallocManaged(&out, 128 * sizeof(int));
    for (int i = 0; i < 100; i++) in[i] = 2;
    square<<<2, 64>>>(in, out);
    cudaDeviceSynchronize();
    for (int i = 0; i < 100; i++) sum += out[i];
    cudaFree(in);
    cudaFree(out);
    return verdict(sum == 400);
}
