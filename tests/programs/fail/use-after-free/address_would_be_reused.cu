// CUDA would give the output the address of the freed input.
#include "../../support.cuh"

__global__ void increment(const int *in, int *out) { out[threadIdx.x] = in[threadIdx.x] + 1; } //~ use-after-free

int main() {
    int *in;
    cudaMalloc(&in, 64 * sizeof(int));
    cudaMemset(in, 0, 64 * sizeof(int));
    cudaFree(in);
    DeviceArray<int> out(64, zeros);
    increment<<<1, 64>>>(in, out);
    out.print();
}
