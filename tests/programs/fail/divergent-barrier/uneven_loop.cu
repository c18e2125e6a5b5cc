// Some threads go round once more than others, and then all meet at a later barrier.
//@ sim-only: the kernel may never end
#include "../../support.cuh"

__global__ void sum(const int *in, int *out, int n) {
    __shared__ int total;
    if (threadIdx.x == 0) total = 0;
    __syncthreads();
#pragma unroll 1
    for (int i = threadIdx.x; i < n; i += blockDim.x) {
        atomicAdd(&total, in[i]);
        __syncthreads(); //~ divergent-barrier
    }
    __syncthreads();
    if (threadIdx.x == 0) *out = total;
}

int main() {
    DeviceArray<int> in(100, ones), out(1);
    sum<<<1, 64>>>(in, out, 100);
    out.print();
}
