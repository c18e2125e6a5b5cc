// The block's size comes from the device, and the launch is timed with events.
#include "../support.cuh"

__global__ void fill(int *out, int n) {
    int i = blockIdx.x * blockDim.x + threadIdx.x;
    if (i < n) out[i] = i;
}

int main() {
    cudaDeviceProp properties;
    cudaGetDeviceProperties(&properties, 0);
    int threads = properties.maxThreadsPerBlock, n = 3000;
    DeviceArray<int> out(n);
    cudaEvent_t start, stop;
    cudaEventCreate(&start);
    cudaEventCreate(&stop);
    cudaEventRecord(start);
    for (int repeat = 0; repeat < 3; repeat++) fill<<<(n + threads - 1) / threads, threads>>>(out, n);
    cudaEventRecord(stop);
    cudaEventSynchronize(stop);
    float milliseconds = -1;
    cudaEventElapsedTime(&milliseconds, start, stop);
    return verdict(milliseconds >= 0 && out.holds(indices));
}
