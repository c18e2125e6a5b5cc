#include <cstdlib>

__global__ void count(float *out) { out[threadIdx.x] = threadIdx.x + 1; }

int main() {
    float *values = (float *)malloc(64 * sizeof(float)), *out;
    cudaMalloc(&out, 64 * sizeof(float));
    count<<<1, 64>>>(out);
    cudaMemcpy(values, out, sizeof(values), cudaMemcpyDeviceToHost); //~ result-not-copied
    cudaFree(out);
    free(values);
}
