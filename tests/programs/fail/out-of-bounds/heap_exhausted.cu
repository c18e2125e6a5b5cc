// The heap holds 8 MiB until the program asks for more, so `malloc` returns null.
#include <cstdio>

__global__ void scratch(int *out, int last) {
    volatile int *block = (int *)malloc(32 << 20);
    block[last] = 7; //~ out-of-bounds
    *out = block[last];
    free((void *)block);
}

int main() {
    int out = 0, *d_out;
    cudaMalloc(&d_out, sizeof out);
    scratch<<<1, 1>>>(d_out, 3);
    cudaMemcpy(&out, d_out, sizeof out, cudaMemcpyDeviceToHost);
    printf("%d\n", out);
}
