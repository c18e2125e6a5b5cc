// The input is filled too late, and its zeros go through two kernels and many rounds in place.
#include "../../support.cuh"

__global__ void grow(float *data) { data[threadIdx.x] *= 1.5f; }

__global__ void sum(const float *data, float *total) { atomicAdd(total, data[threadIdx.x]); }

int main() {
    float data[32] = {}, *d_data;
    cudaMalloc(&d_data, sizeof data);
    cudaMemcpy(d_data, data, sizeof data, cudaMemcpyHostToDevice); //~ zero-result
    for (int i = 0; i < 32; i++) data[i] = i;
    DeviceArray<float> total(1, zeros);
    for (int round = 0; round < 50; round++) grow<<<1, 32>>>(d_data);
    sum<<<1, 32>>>(d_data, total);
    total.print();
    cudaFree(d_data);
}
