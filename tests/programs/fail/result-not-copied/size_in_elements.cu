// The copy counts elements, so it brings back a quarter of the result. The kernel skips a border.
#include <stdio.h>

__global__ void squares(int *out) { if (threadIdx.x > 0) out[threadIdx.x] = threadIdx.x * threadIdx.x; }

int main() {
    int out[64] = {}, *d_out;
    cudaMalloc(&d_out, sizeof out);
    squares<<<1, 64>>>(d_out);
    cudaMemcpy(out, d_out, 64, cudaMemcpyDeviceToHost); //~ result-not-copied
    printf("%d\n", out[63]);
    cudaFree(d_out);
}
