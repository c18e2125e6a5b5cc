//@ flags: -arch=sm_80
#include <cstdio>
#include <cuda_pipeline.h>

const int TILE = 64, N = 4 * TILE;

__global__ void mirror(const int *in, int *out) {
    __shared__ int4 tile[TILE];
    unsigned self = threadIdx.x, to = __cvta_generic_to_shared(&tile[self]), bytes = self % 5 * 4;
    asm volatile("cp.async.cg.shared.global [%0], [%1], 16, %2;" ::"r"(to), "l"(in + 4 * self), "r"(bytes) : "memory");
    asm volatile("cp.async.wait_all;" ::: "memory");
    reinterpret_cast<int4 *>(out)[self] = tile[self];
}

int main() {
    int values[N], *in, *out;
    for (int index = 0; index < N; index++) values[index] = index + 1;
    cudaMalloc(&in, sizeof values);
    cudaMalloc(&out, sizeof values);
    cudaMemcpy(in, values, sizeof values, cudaMemcpyHostToDevice);
    mirror<<<1, TILE>>>(in, out);
    cudaMemcpy(values, out, sizeof values, cudaMemcpyDeviceToHost);
    cudaFree(in);
    cudaFree(out);
    int wrong = 0;
    for (int index = 0; index < N; index++) wrong += values[index] != (index % 4 < index / 4 % 5 ? index + 1 : 0);
    puts(wrong ? "WRONG" : "OK");
}
