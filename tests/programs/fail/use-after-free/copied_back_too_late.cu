// The clean-up comes before the copy.
#include <stdio.h>

__global__ void fill(int *out) { out[threadIdx.x] = 1; }

int main() {
    int out[32] = {}, *d_out;
    cudaMalloc(&d_out, sizeof out);
    fill<<<1, 32>>>(d_out);
    cudaFree(d_out);
    cudaMemcpy(out, d_out, sizeof out, cudaMemcpyDeviceToHost); //~ use-after-free
    printf("%d\n", out[0]);
}
