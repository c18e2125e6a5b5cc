// The result is fetched from a buffer that nothing has touched.
#include <stdio.h>

int main() {
    float result[16], *d_result;
    cudaMalloc(&d_result, sizeof result);
    cudaMemcpy(result, d_result, sizeof result, cudaMemcpyDeviceToHost); //~ unwritten-output
    printf("%g\n", result[0]);
    cudaFree(d_result);
}
