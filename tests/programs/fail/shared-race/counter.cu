// The block's count is incremented without an atomic.
#include "../../support.cuh"

__global__ void count_even(const int *in, int *out) {
    __shared__ int count;
    if (threadIdx.x == 0) count = 0;
    __syncthreads();
    if (in[threadIdx.x] % 2 == 0) count++; //~ shared-race
    __syncthreads();
    if (threadIdx.x == 0) *out = count;
}

int main() {
    DeviceArray<int> in(96, indices), out(1);
    count_even<<<1, 96>>>(in, out);
    out.print();
}
