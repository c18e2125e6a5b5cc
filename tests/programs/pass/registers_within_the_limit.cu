// The kernel keeps 96 values, so it is launched with the largest block that the runtime says it can have.
#include <cstdio>

#include "../many_registers.cuh"

int main() {
    float data[1024] = {}, *d_data;
    cudaMalloc(&d_data, sizeof data);
    cudaMemcpy(d_data, data, sizeof data, cudaMemcpyHostToDevice);
    cudaFuncAttributes kernel;
    cudaFuncGetAttributes(&kernel, mix);
    int fitting, too_large;
    cudaOccupancyMaxActiveBlocksPerMultiprocessor(&fitting, mix, kernel.maxThreadsPerBlock, 0);
    cudaOccupancyMaxActiveBlocksPerMultiprocessor(&too_large, mix, 1024, 0);
    mix<<<1, kernel.maxThreadsPerBlock>>>(d_data, 1);
    cudaMemcpy(data, d_data, sizeof data, cudaMemcpyDeviceToHost);
    cudaFree(d_data);
    puts(data[0] != 0 && kernel.numRegs > 96 && fitting == 1 && too_large == 0 ? "OK" : "WRONG");
}
