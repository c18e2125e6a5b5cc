// The accumulator has no starting value.
#include "../../support.cuh"

__global__ void row_sums(const float *in, float *out, int width) {
    float sum;
    for (int column = 0; column < width; column++) sum += in[threadIdx.x * width + column]; //~ uninitialized-read
    out[threadIdx.x] = sum;
}

int main() {
    DeviceArray<float> in(32 * 7, ones), out(32);
    row_sums<<<1, 32>>>(in, out, 7);
    out.download();
}
