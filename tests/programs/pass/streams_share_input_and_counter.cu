// Kernels in two streams read the same input and add to the same counter atomically.
#include "../support.cuh"

__global__ void sum(const int *in, int *total) { atomicAdd(total, in[threadIdx.x]); }

int main() {
    DeviceArray<int> in(64, ones), total(1, zeros);
    cudaStream_t streams[2];
    for (cudaStream_t &stream : streams) {
        cudaStreamCreate(&stream);
        sum<<<1, 64, 0, stream>>>(in, total);
    }
    return verdict(*total.download() == 128);
}
