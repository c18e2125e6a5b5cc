// Only the last round's buffer is freed.
#include <stdio.h>

int main() {
    char *scratch;
    for (int round = 0; round < 3; round++) {
        cudaMalloc(&scratch, 1024); //~ leak
        cudaMemset(scratch, round, 1024);
    }
    cudaFree(scratch);
    puts("done");
}
