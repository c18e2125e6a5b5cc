// The half of the buffer that is never filled is never fetched either.
#include "../../support.cuh"

__global__ void halve(double *values) { values[threadIdx.x] /= 2; }

int main() {
    float *host = (float *)malloc(32 * sizeof(float));
    for (int i = 0; i < 32; i++) host[i] = 3;
    DeviceArray<double> values(32);
    cudaMemcpy(values, host, 32 * sizeof(float), cudaMemcpyHostToDevice); //~ bad-copy
    halve<<<1, 32>>>(values);
    cudaMemcpy(host, values, 32 * sizeof(float), cudaMemcpyDeviceToHost);
    printf("%g\n", host[0]);
}
