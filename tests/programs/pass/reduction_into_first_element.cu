// The sum ends up in element 0 of the input, and the rest is scratch.
#include "../support.cuh"

__global__ void fold(float *data, int half) {
    int i = blockIdx.x * blockDim.x + threadIdx.x;
    if (i < half) data[i] += data[i + half];
}

int main() {
    DeviceArray<float> data(256, indices);
    for (int half = 128; half > 0; half /= 2) fold<<<2, 64>>>(data, half);
    float sum;
    cudaMemcpy(&sum, data, sizeof sum, cudaMemcpyDeviceToHost);
    return verdict(sum == 255 * 128);
}
