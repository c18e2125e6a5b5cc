// One thread allocates, and all of them free.
//@ sim-only: what a GPU does with a second free in a kernel is undefined
#include "../../support.cuh"

__global__ void share(int *out) {
    __shared__ int *table;
    if (threadIdx.x == 0) table = (int *)malloc(32 * sizeof(int));
    __syncthreads();
    table[threadIdx.x] = 1;
    __syncthreads();
    out[threadIdx.x] = table[31 - threadIdx.x];
    __syncthreads();
    free(table); //~ invalid-free
}

int main() {
    DeviceArray<int> out(32);
    share<<<1, 32>>>(out);
    out.print();
}
