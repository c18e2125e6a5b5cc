// cudaGetSymbolAddress gives a pointer that a kernel and a plain copy can use. The array starts as zeros.
#include "../support.cuh"

__device__ int table[32];

__global__ void add_index(int *data) { data[threadIdx.x] += threadIdx.x; }

int main() {
    int *d_table, head[16], tail[16];
    cudaGetSymbolAddress((void **)&d_table, table);
    add_index<<<1, 32>>>(d_table);
    cudaMemcpy(head, d_table, sizeof head, cudaMemcpyDeviceToHost);
    cudaMemcpyFromSymbol(tail, table, sizeof tail, sizeof head);
    return verdict(head[15] == 15 && tail[15] == 31);
}
