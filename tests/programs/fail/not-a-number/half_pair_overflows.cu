// One half of a pair grows past 65504, the largest that the type holds.
#include "../../support.cuh"

#include <cuda_fp16.h>

__global__ void square(__half2 *pairs) {
    pairs[threadIdx.x] = __hmul2(pairs[threadIdx.x], pairs[threadIdx.x]); //~ not-a-number
}

int main() {
    __half values[64], *d_values;
    for (int i = 0; i < 64; i++) values[i] = i == 5 ? 300.0f : 2.0f;
    cudaMalloc(&d_values, sizeof values);
    cudaMemcpy(d_values, values, sizeof values, cudaMemcpyHostToDevice);
    square<<<1, 32>>>((__half2 *)d_values);
    cudaMemcpy(values, d_values, sizeof values, cudaMemcpyDeviceToHost);
    printf("%g\n", (float)values[5]);
    cudaFree(d_values);
}
