// The helper allocates into its own copy of the pointer.
#include <stdio.h>

void allocate(int *pointer, int count) { cudaMalloc(&pointer, count * sizeof(int)); }

__global__ void fill(int *out) {
    out[threadIdx.x] = 1; //~ out-of-bounds
}

int main() {
    int *d_out = nullptr;
    allocate(d_out, 32);
    fill<<<1, 32>>>(d_out);
    puts(cudaGetErrorName(cudaDeviceSynchronize()));
}
