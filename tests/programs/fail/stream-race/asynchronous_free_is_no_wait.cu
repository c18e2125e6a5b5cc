// `cudaFree` would wait for the first stream, but `cudaFreeAsync` does not.
#include "../../support.cuh"

__global__ void produce(int *data) { data[threadIdx.x] = threadIdx.x; }
__global__ void consume(const int *data, int *out) { out[threadIdx.x] = 2 * data[threadIdx.x]; }

int main() {
    DeviceArray<int> data(64, zeros), out(64);
    cudaStream_t first, second;
    cudaStreamCreate(&first);
    cudaStreamCreate(&second);
    int *scratch;
    cudaMallocAsync(&scratch, 64, first);
    produce<<<1, 64, 0, first>>>(data);
    cudaFreeAsync(scratch, first);
    consume<<<1, 64, 0, second>>>(data, out); //~ stream-race
    out.print();
}
