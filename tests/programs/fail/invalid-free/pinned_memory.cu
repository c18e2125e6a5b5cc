// Pinned memory goes to cudaFreeHost, and device memory does not.
#include <stdio.h>

int main() {
    int *d_values;
    cudaMalloc(&d_values, 256);
    cudaFreeHost(d_values); //~ invalid-free
    puts("freed");
}
