// Only twelve calls deep, but each keeps 256 bytes.
#include <cstdio>

__device__ __noinline__ int refine(const int *above, int level) {
    int row[64];
    for (int i = 0; i < 64; i++) row[i] = above ? above[(i + level) % 64] + 1 : i;
    return level == 0 ? row[0] : refine(row, level - 1) ^ row[level];
}

__global__ void start(int *out, int levels) { //~ stack-overflow
    *out = refine(nullptr, levels);
}

int main() {
    int out = 0, *d_out;
    cudaMalloc(&d_out, sizeof out);
    start<<<1, 1>>>(d_out, 12);
    cudaMemcpy(&out, d_out, sizeof out, cudaMemcpyDeviceToHost);
    printf("%d\n", out);
}
