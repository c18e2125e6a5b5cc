// A launch returns before its kernel has run.
#include <stdio.h>

__managed__ int total;

__global__ void count() { atomicAdd(&total, 1); }

int main() {
    count<<<2, 32>>>();
    printf("%d\n", total); //~ missing-sync
    cudaDeviceSynchronize();
}
