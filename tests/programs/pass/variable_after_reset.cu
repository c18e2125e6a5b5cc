// A reset frees all memory and loads the variables anew, perhaps where a buffer used to be.
#include "../support.cuh"

__device__ int total;

__global__ void count(const int *in) { atomicAdd(&total, in[threadIdx.x]); }

int sum(int size) {
    DeviceArray<int> in(size, ones);
    count<<<1, 256>>>(in);
    int result = 0;
    cudaMemcpyFromSymbol(&result, total, sizeof result);
    return result;
}

int main() {
    int first = sum(256);
    cudaDeviceReset();
    return verdict(first == 256 && sum(1 << 20) == 256);
}
