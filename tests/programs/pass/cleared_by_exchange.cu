// An exchange whose result is dropped is a store: it reads nothing that must have been written.
#include "../support.cuh"

__global__ void count(int *out) {
    __shared__ int total;
    if (threadIdx.x == 0) atomicExch(&total, 0);
    __syncthreads();
    atomicAdd(&total, 1);
    __syncthreads();
    atomicExch(&out[threadIdx.x], total);
}

int main() {
    DeviceArray<int> out(64);
    count<<<1, 64>>>(out);
    return verdict(out.holds([](int) { return 64; }));
}
