// A query that succeeds is as good as a synchronisation.
#include "../support.cuh"

__global__ void fill(int *out) { out[threadIdx.x] = 5; }

int main() {
    int *result;
    cudaMallocHost(&result, 32 * sizeof(int));
    DeviceArray<int> out(32);
    cudaStream_t stream;
    cudaStreamCreate(&stream);
    fill<<<1, 32, 0, stream>>>(out);
    cudaMemcpyAsync(result, out, 32 * sizeof(int), cudaMemcpyDeviceToHost, stream);
    while (cudaStreamQuery(stream) == cudaErrorNotReady) {}
    bool right = result[31] == 5;
    cudaFreeHost(result);
    return verdict(right);
}
