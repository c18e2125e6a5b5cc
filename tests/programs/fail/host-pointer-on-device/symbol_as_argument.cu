// In host code, the name of a __device__ array is the address of a stand-in on the host.
#include <stdio.h>

__device__ int table[32];

__global__ void fill(int *out) {
    out[threadIdx.x] = threadIdx.x; //~ host-pointer-on-device
}

int main() {
    int result[32] = {};
    fill<<<1, 32>>>(table);
    cudaMemcpyFromSymbol(result, table, sizeof result);
    printf("%d\n", result[31]);
}
