// Pairs of halves are stored as plain bits.
#include <cuda_fp16.h>

#include "../../support.cuh"

__global__ void square(const __half2 *in, __half2 *out) {
    int i = blockIdx.x * blockDim.x + threadIdx.x;
    out[i] = __hmul2(in[i], in[i]); //~ not-a-number
}

int main() {
    DeviceArray<__half2> in(1 << 17, [](int i) { return __float2half2_rn(i == 70000 ? 300 : 2); }), out(1 << 17);
    square<<<512, 256>>>(in, out);
    printf("%g\n", __low2float(out.download()[70000]));
}
