// One call for each of 500 links.
#include <cstdio>

__device__ __noinline__ int hash(const int *next, int link) {
    return link < 0 ? 0 : (3 * hash(next, next[link]) + link) % 1009;
}

__global__ void follow(const int *next, int *out) { //~ stack-overflow
    *out = hash(next, 0);
}

int main() {
    int next[500], out = 0, *d_next, *d_out;
    for (int i = 0; i < 500; i++) next[i] = i < 499 ? i + 1 : -1;
    cudaMalloc(&d_next, sizeof next);
    cudaMalloc(&d_out, sizeof out);
    cudaMemcpy(d_next, next, sizeof next, cudaMemcpyHostToDevice);
    follow<<<1, 1>>>(d_next, d_out);
    cudaMemcpy(&out, d_out, sizeof out, cudaMemcpyDeviceToHost);
    printf("%d\n", out);
}
