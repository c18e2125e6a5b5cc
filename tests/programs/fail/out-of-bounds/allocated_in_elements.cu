// cudaMalloc counts bytes.
#include <stdio.h>

__global__ void fill(float *out) {
    out[threadIdx.x] = 1; //~ out-of-bounds
}

int main() {
    float out[64], *d_out;
    cudaMalloc(&d_out, 64);
    fill<<<1, 64>>>(d_out);
    cudaMemcpy(out, d_out, 64, cudaMemcpyDeviceToHost);
    printf("%g\n", out[0]);
    cudaFree(d_out);
}
