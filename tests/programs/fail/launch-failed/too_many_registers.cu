// 1024 threads can have 64 registers each, and this kernel keeps 96 values.
#include <cstdio>

#include "../../many_registers.cuh"

int main() {
    float data[1024] = {}, *d_data;
    cudaMalloc(&d_data, sizeof data);
    cudaMemcpy(d_data, data, sizeof data, cudaMemcpyHostToDevice);
    mix<<<1, 1024>>>(d_data, 1); //~ launch-failed
    cudaMemcpy(data, d_data, sizeof data, cudaMemcpyDeviceToHost);
    cudaFree(d_data);
    printf("%g\n", data[0]);
}
