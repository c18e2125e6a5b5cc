// The scratch buffer is freed in the stream that uses it.
#include "../support.cuh"

__global__ void fill(int *scratch) { scratch[threadIdx.x] = threadIdx.x; }
__global__ void reverse(const int *scratch, int *out) { out[threadIdx.x] = scratch[31 - threadIdx.x]; }

int main() {
    DeviceArray<int> out(32);
    cudaStream_t stream;
    cudaStreamCreate(&stream);
    int *scratch;
    cudaMallocAsync(&scratch, 32 * sizeof(int), stream);
    fill<<<1, 32, 0, stream>>>(scratch);
    reverse<<<1, 32, 0, stream>>>(scratch, out);
    cudaFreeAsync(scratch, stream);
    cudaStreamSynchronize(stream);
    return verdict(out.holds([](int i) { return 31 - i; }));
}
