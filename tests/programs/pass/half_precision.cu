// Halves, alone and in pairs.
#include <cuda_fp16.h>

#include "../support.cuh"

__global__ void narrow(const float *in, __half *out) { out[threadIdx.x] = __float2half(in[threadIdx.x]); }

__global__ void square(const __half2 *in, float2 *out) {
    out[threadIdx.x] = __half22float2(__hmul2(in[threadIdx.x], in[threadIdx.x]));
}

int main() {
    DeviceArray<float> in(32, indices), out(32);
    DeviceArray<__half> halves(32);
    narrow<<<1, 32>>>(in, halves);
    square<<<1, 16>>>((__half2 *)(__half *)halves, (float2 *)(float *)out);
    return verdict(out.holds([](int i) { return i * i; }));
}
