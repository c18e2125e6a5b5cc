// The pointer has been walked along its buffer.
#include <stdio.h>

int main() {
    char *chunk;
    cudaMalloc(&chunk, 4 * 64);
    for (int i = 0; i < 3; i++, chunk += 64) cudaMemset(chunk, i, 64);
    cudaFree(chunk); //~ invalid-free
    puts("freed");
}
