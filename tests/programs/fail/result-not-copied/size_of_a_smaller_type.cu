#include <cstdlib>

__global__ void count(double *out) { out[threadIdx.x] = threadIdx.x + 1; }

int main() {
    double *values = (double *)malloc(64 * sizeof(double)), *out;
    cudaMalloc(&out, 64 * sizeof(double));
    count<<<1, 64>>>(out);
    cudaMemcpy(values, out, 64 * sizeof(float), cudaMemcpyDeviceToHost); //~ result-not-copied
    cudaFree(out);
    free(values);
}
