// The last pages start beyond what an int can count.
//@ cause: index-wrapped
#include "../../support.cuh"

__global__ void stamp(char *book, int length) {
    int start = threadIdx.x * length;
    book[start] = 1; //~ out-of-bounds
}

int main() {
    char *book;
    cudaMalloc(&book, 34 * (size_t(1) << 26));
    stamp<<<1, 34>>>(book, 1 << 26);
    cudaDeviceSynchronize();
}
