// The kernel keeps 96 values, so it is launched with the largest block that the runtime says it can have.
#include <cstdio>

__global__ void mix(float *data, int rounds) {
    float kept[96];
#pragma unroll
    for (int i = 0; i < 96; i++) kept[i] = data[threadIdx.x] + i;
    for (int round = 0; round < rounds; round++) {
#pragma unroll
        for (int i = 0; i < 96; i++) kept[i] = kept[i] * kept[(i + 37) % 96] + 1;
    }
    float sum = 0;
#pragma unroll
    for (int i = 0; i < 96; i++) sum += kept[i];
    data[threadIdx.x] = sum;
}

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
