// A float4 must start at a multiple of 16 bytes.
#include "../../support.cuh"

__global__ void sum_fours(const float *in, float *out) {
    float4 four = reinterpret_cast<const float4 *>(in)[threadIdx.x]; //~ misaligned-access
    out[threadIdx.x] = four.x + four.y + four.z + four.w;
}

int main() {
    DeviceArray<float> in(130, ones), out(32);
    sum_fours<<<1, 32>>>(in + 2, out);
    out.print();
}
