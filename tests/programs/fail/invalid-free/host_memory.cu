// What malloc gave goes to free.
#include <stdio.h>
#include <stdlib.h>

int main() {
    int *values = (int *)malloc(64 * sizeof(int));
    cudaFree(values); //~ invalid-free
    puts("freed");
}
