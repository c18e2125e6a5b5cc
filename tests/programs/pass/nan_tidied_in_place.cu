// Managed memory holds a NaN only between two kernels, though the host waits and frees something else meanwhile.
#include "../support.cuh"

__global__ void divide(const float *in, float *ratio) { ratio[threadIdx.x] = in[threadIdx.x] / in[threadIdx.x]; }

__global__ void tidy(float *ratio) {
    if (isnan(ratio[threadIdx.x])) ratio[threadIdx.x] = 2;
}

int main() {
    float *ratio;
    cudaMallocManaged(&ratio, 32 * sizeof(float));
    {
        DeviceArray<float> in(32, indices);
        divide<<<1, 32>>>(in, ratio);
    }
    cudaDeviceSynchronize();
    tidy<<<1, 32>>>(ratio);
    cudaDeviceSynchronize();
    bool right = ratio[0] == 2 && ratio[1] == 1;
    cudaFree(ratio);
    return verdict(right);
}
