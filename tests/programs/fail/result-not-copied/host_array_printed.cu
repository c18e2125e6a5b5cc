// The host prints its own array, which the kernel never saw.
#include <stdio.h>

__global__ void twice(int *data) { data[threadIdx.x] *= 2; }

int main() {
    int values[4] = {1, 2, 3, 4}, *d_values;
    cudaMalloc(&d_values, sizeof values);
    cudaMemcpy(d_values, values, sizeof values, cudaMemcpyHostToDevice);
    twice<<<1, 4>>>(d_values); //~ result-not-copied
    cudaDeviceSynchronize();
    printf("%d\n", values[3]);
    cudaFree(d_values);
}
