//@ flags: -arch=sm_80
#include <cuda_pipeline.h>

const int TILE = 64, N = TILE;

__global__ void mirror(const int *in, int *out) {
    __shared__ int tile[TILE];
    __pipeline_memcpy_async(&tile[threadIdx.x], &in[threadIdx.x], sizeof(int)); //~ shared-race
    __pipeline_commit();
    __syncthreads();
    out[threadIdx.x] = tile[TILE - 1 - threadIdx.x]; //~ shared-race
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
}
