// The host waits for a stream that has no work.
#include <stdio.h>

__global__ void fill(int *out) { out[threadIdx.x] = 5; }

int main() {
    int *out;
    cudaMallocManaged(&out, 32 * sizeof(int));
    cudaStream_t busy, idle;
    cudaStreamCreate(&busy);
    cudaStreamCreate(&idle);
    fill<<<1, 32, 0, busy>>>(out);
    cudaStreamSynchronize(idle);
    printf("%d\n", out[31]); //~ missing-sync
    cudaFree(out);
}
