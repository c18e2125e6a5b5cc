// One vector has no length, and its NaN goes through shuffles, shared memory and an atomic.
#include "../../support.cuh"

__device__ __noinline__ float direction(float x) {
    return x / fabsf(x); //~ not-a-number
}

__global__ void balance(const float *x, float *total) {
    __shared__ float partial[2];
    float sum = direction(x[blockIdx.x * 64 + threadIdx.x]);
    for (int step = 16; step > 0; step /= 2) sum += __shfl_down_sync(~0u, sum, step);
    if (threadIdx.x % 32 == 0) partial[threadIdx.x / 32] = sum;
    __syncthreads();
    if (threadIdx.x == 0) atomicAdd(total, partial[0] + partial[1]);
}

int main() {
    DeviceArray<float> x(40 * 64, [](int i) { return i - 1333; }), total(1, zeros);
    balance<<<40, 64>>>(x, total);
    total.print();
}
