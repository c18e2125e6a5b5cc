// Memory from cudaMalloc is no symbol.
#include <stdio.h>

int main() {
    int values[4] = {1, 2, 3, 4}, *d_values;
    cudaMalloc(&d_values, sizeof values);
    cudaMemcpyToSymbol(d_values, values, sizeof values); //~ invalid-symbol
    cudaFree(d_values);
    puts("uploaded");
}
