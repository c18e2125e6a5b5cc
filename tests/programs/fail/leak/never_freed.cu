// The result is right, and the buffer is left to the end of the process.
#include <stdio.h>

__global__ void answer(int *out) { *out = 42; }

int main() {
    int out, *d_out;
    cudaMalloc(&d_out, sizeof out); //~ leak
    answer<<<1, 1>>>(d_out);
    cudaMemcpy(&out, d_out, sizeof out, cudaMemcpyDeviceToHost);
    printf("%d\n", out);
}
