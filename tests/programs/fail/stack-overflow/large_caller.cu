// Eight calls would fit, but the kernel's own array has taken most of the stack.
#include <cstdio>

__device__ __noinline__ int descend(volatile int *above, int level) {
    volatile int row[12];
    row[level % 12] = *above;
    row[0] = level;
    return level == 0 ? 0 : descend(row, level - 1) + row[level % 12];
}

__global__ void start(int *out, int levels) { //~ stack-overflow
    volatile int table[192];
    table[levels] = table[0] = 1;
    *out = descend(table, levels) + table[levels];
}

int main() {
    int out = 0, *d_out;
    cudaMalloc(&d_out, sizeof out);
    start<<<1, 1>>>(d_out, 7);
    cudaMemcpy(&out, d_out, sizeof out, cudaMemcpyDeviceToHost);
    printf("%d\n", out);
}
