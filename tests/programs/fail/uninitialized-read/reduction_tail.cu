// Threads past the end leave their slots as they were, and the slots are added all the same.
#include "../../support.cuh"

__global__ void reduce(const float *in, float *out, int n) {
    __shared__ float part[128];
    int t = threadIdx.x;
    if (t < n) part[t] = in[t];
    __syncthreads();
    for (int d = 64; d > 0; d /= 2) {
        if (t < d) part[t] += part[t + d]; //~ uninitialized-read
        __syncthreads();
    }
    if (t == 0) *out = part[0];
}

int main() {
    DeviceArray<float> in(100, ones), out(1);
    reduce<<<1, 128>>>(in, out, 100);
    out.print();
}
