// cudaMalloc takes the pointer's address, and cudaMemcpy the pointer.
#include <stdio.h>

int main() {
    int seed = 7, *d_seed;
    cudaMalloc(&d_seed, sizeof seed);
    cudaMemcpy(&d_seed, &seed, sizeof seed, cudaMemcpyHostToDevice); //~ bad-copy
    cudaFree(d_seed);
    puts("uploaded");
}
