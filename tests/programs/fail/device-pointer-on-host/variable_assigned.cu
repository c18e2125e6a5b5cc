// The assignment compiles, and the kernel multiplies by zero.
#include "../../support.cuh"

__device__ int weights[4];

__global__ void weigh(int *out) { out[threadIdx.x] = weights[threadIdx.x % 4] * threadIdx.x; }

int main() {
    DeviceArray<int> out(32);
    for (int i = 0; i < 4; i++) weights[i] = i + 1; //~ device-pointer-on-host
    weigh<<<1, 32>>>(out);
    out.print();
}
