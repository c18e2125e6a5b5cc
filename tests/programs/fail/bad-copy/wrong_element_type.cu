// The buffer holds floats, and the copy asks for as many doubles.
#include "../../support.cuh"

__global__ void fill(float *out) { out[threadIdx.x] = 0.5f; }

int main() {
    double result[32] = {};
    DeviceArray<float> out(32);
    fill<<<1, 32>>>(out);
    cudaMemcpy(result, out, sizeof result, cudaMemcpyDeviceToHost); //~ bad-copy
    printf("%g\n", result[0]);
}
