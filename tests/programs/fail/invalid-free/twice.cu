// After the assignment both pointers name one buffer.
#include <stdio.h>

int main() {
    float *current, *next;
    cudaMalloc(&current, 256);
    cudaMalloc(&next, 256);
    current = next;
    cudaFree(current);
    cudaFree(next); //~ invalid-free
    puts("freed");
}
