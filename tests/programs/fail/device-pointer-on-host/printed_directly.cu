// The result has to be copied back first.
//@ cause: none
#include <stdio.h>

__global__ void answer(int *out) { *out = 42; }

int main() {
    int *d_out;
    cudaMalloc(&d_out, sizeof(int));
    answer<<<1, 1>>>(d_out);
    cudaDeviceSynchronize();
    printf("%d\n", *d_out); //~ device-pointer-on-host
}
