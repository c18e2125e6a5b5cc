// The second stage is repeated as a trial would be, but the host fetches the first stage in its place.
#include "../../support.cuh"

__global__ void blur(const float *in, float *out) { out[threadIdx.x] = (in[threadIdx.x] + in[threadIdx.x ^ 1]) / 2; }

__global__ void threshold(const float *in, float *out) {
    out[threadIdx.x] = in[threadIdx.x] > 8; //~ result-not-copied
}

int main() {
    DeviceArray<float> image(32, indices), blurred(32), mask(32);
    blur<<<1, 32>>>(image, blurred);
    for (int round = 0; round < 3; round++) threshold<<<1, 32>>>(blurred, mask);
    blurred.print();
}
