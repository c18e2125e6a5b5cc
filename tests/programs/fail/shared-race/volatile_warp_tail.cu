// The old way to finish a reduction counts on a warp's lanes moving in step.
#include "../../support.cuh"

__global__ void reduce(const int *in, int *out) {
    __shared__ volatile int part[64];
    int t = threadIdx.x;
    part[t] = in[t];
    __syncthreads();
    if (t < 32)
        for (int d = 32; d > 0; d /= 2) part[t] += part[t + d]; //~ shared-race
    if (t == 0) *out = part[0];
}

int main() {
    DeviceArray<int> in(64, indices), out(1);
    reduce<<<1, 64>>>(in, out);
    out.print();
}
