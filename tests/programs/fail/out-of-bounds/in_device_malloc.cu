// The size lacks a `sizeof`.
#include "../../support.cuh"

__global__ void sum(int n, int *out) {
    volatile int *terms = (int *)malloc(n);
    for (int i = 0; i < n; i++) terms[i] = i; //~ out-of-bounds
    out[threadIdx.x] = terms[1];
    free((void *)terms);
}

int main() {
    DeviceArray<int> out(1);
    sum<<<1, 1>>>(8, out);
    out.print();
}
