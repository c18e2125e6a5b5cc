// 1024 threads can have 64 registers each, and this kernel keeps 96 values.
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
    mix<<<1, 1024>>>(d_data, 1); //~ launch-failed
    cudaMemcpy(data, d_data, sizeof data, cudaMemcpyDeviceToHost);
    cudaFree(d_data);
    printf("%g\n", data[0]);
}
