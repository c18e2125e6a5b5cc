// The compiler moves the read of `total` out of its loop, and gives it no line of its own.
//@ cause: none
#include "../../support.cuh"

__global__ void shares(const float *in, float *out, int n) {
    __shared__ float total;
    if (threadIdx.x == 0) total = 0;
    __syncthreads();
    for (int i = threadIdx.x; i < n; i += blockDim.x) atomicAdd(&total, in[i]); //~ shared-race
    for (int i = threadIdx.x; i < n; i += blockDim.x) out[i] = in[i] / total;
}

int main() {
    DeviceArray<float> in(128, ones), out(128);
    shares<<<1, 64>>>(in, out, 128);
    out.download();
}
