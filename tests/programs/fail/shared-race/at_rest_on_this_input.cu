// The steps need a barrier between them. On this input only the first element changes, which no other thread reads.
#include "../../support.cuh"

__global__ void largest(const int *values, int *out) {
    __shared__ int best[128];
    int i = threadIdx.x;
    best[i] = values[i];
    __syncthreads();
#pragma unroll 1
    for (int half = 64; half > 0; half /= 2)
        if (i < half) best[i] = max(best[i], best[i + half]); //~ shared-race
    if (i == 0) *out = best[0];
}

int main() {
    DeviceArray<int> values(128, [](int i) { return i == 64 ? 500 : 128 - i; }), out(1);
    largest<<<1, 128>>>(values, out);
    out.print();
}
