// The filter has more taps than its __constant__ array.
#include "../../support.cuh"

__constant__ float taps[5];

__global__ void copy_taps(float *out) { out[threadIdx.x] = taps[threadIdx.x]; }

int main() {
    float filter[7] = {1, 2, 3, 4, 3, 2, 1};
    cudaMemcpyToSymbol(taps, filter, sizeof filter); //~ bad-copy
    DeviceArray<float> out(5);
    copy_taps<<<1, 5>>>(out);
    out.print();
}
