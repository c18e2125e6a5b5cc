// The call wants the variable, not a pointer to it.
#include <stdio.h>

__device__ int hits;

__global__ void count() { atomicAdd(&hits, 1); }

int main() {
    count<<<2, 32>>>();
    int result = 0;
    cudaMemcpyFromSymbol(&result, &hits, sizeof result); //~ invalid-symbol
    printf("%d\n", result);
}
