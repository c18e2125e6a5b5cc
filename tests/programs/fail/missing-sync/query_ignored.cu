// A query whose answer is ignored waits for nothing.
#include "../../support.cuh"

__global__ void fill(int *out) { out[threadIdx.x] = threadIdx.x; }

int main() {
    int *out;
    cudaMallocManaged(&out, 32 * sizeof(int));
    fill<<<1, 32>>>(out);
    cudaStreamQuery(0);
    printf("%d\n", out[9]); //~ missing-sync
    cudaFree(out);
}
