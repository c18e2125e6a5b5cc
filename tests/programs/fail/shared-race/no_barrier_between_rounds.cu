// Each round of the sum reads what the round before wrote.
//@ cause: missing-barrier-at-loop-end
#include "../../support.cuh"

__global__ void total(const int *in, int *out) {
    __shared__ int sums[128];
    sums[threadIdx.x] = in[threadIdx.x];
    __syncthreads();
    for (int half = blockDim.x / 2; half > 0; half /= 2) {
        if (threadIdx.x < half) sums[threadIdx.x] += sums[threadIdx.x + half]; //~ shared-race
    }
    if (threadIdx.x == 0) *out = sums[0];
}

int main() {
    DeviceArray<int> in(128, ones), out(1);
    total<<<1, 128>>>(in, out);
    out.print();
}
