// A block of 16 threads shuffles among the 16.
#include "../support.cuh"

__global__ void maximum(const int *in, int *out) {
    int value = in[blockIdx.x * 16 + threadIdx.x];
    for (int d = 8; d > 0; d /= 2) value = max(value, __shfl_xor_sync(0xffff, value, d, 16));
    if (threadIdx.x == 0) out[blockIdx.x] = value;
}

int main() {
    DeviceArray<int> in(64, indices), out(4);
    maximum<<<4, 16>>>(in, out);
    return verdict(out.holds([](int b) { return 16 * b + 15; }));
}
