//@ flags: -arch=sm_80
#include <cstdio>
#include <cuda/barrier>

const int TILE = 64, N = TILE;

__global__ void mirror(const int *in, int *out) {
#pragma nv_diag_suppress static_var_with_dynamic_init
    __shared__ cuda::barrier<cuda::thread_scope_block> ready;
    __shared__ int tile[TILE], again[TILE];
    int self = threadIdx.x;
    if (self == 0) init(&ready, TILE);
    __syncthreads();
    cuda::memcpy_async(&tile[self], &in[self], sizeof(int), ready);
    ready.arrive_and_wait();
    again[self] = tile[(self + 1) % TILE];
    ready.arrive_and_wait();
    out[self] = again[(2 * TILE - 2 - self) % TILE];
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
    for (int index = 0; index < N; index++) wrong += values[index] != index / TILE * TILE + TILE - index % TILE;
    puts(wrong ? "WRONG" : "OK");
}
