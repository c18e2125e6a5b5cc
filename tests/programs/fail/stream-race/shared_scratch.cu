// Both streams stage their chunk through the same buffer.
#include "../../support.cuh"

__global__ void square(const int *in, int *out) { out[threadIdx.x] = in[threadIdx.x] * in[threadIdx.x]; }

int main() {
    int *input;
    cudaMallocHost(&input, 64 * sizeof(int));
    for (int i = 0; i < 64; i++) input[i] = i;
    DeviceArray<int> scratch(32), out(64);
    cudaStream_t streams[2];
    for (int s = 0; s < 2; s++) {
        cudaStreamCreate(&streams[s]);
        cudaMemcpyAsync(scratch, input + 32 * s, 32 * sizeof(int), cudaMemcpyHostToDevice, streams[s]); //~ stream-race
        square<<<1, 32, 0, streams[s]>>>(scratch, out + 32 * s);
    }
    out.print();
    cudaFreeHost(input);
}
