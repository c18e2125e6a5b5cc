// Nothing makes the second stream wait for the first.
#include "../../support.cuh"

__global__ void produce(int *data) { data[threadIdx.x] = threadIdx.x; }
__global__ void consume(const int *data, int *out) { out[threadIdx.x] = 2 * data[threadIdx.x]; }

int main() {
    DeviceArray<int> data(64, zeros), out(64);
    cudaStream_t first, second;
    cudaStreamCreate(&first);
    cudaStreamCreate(&second);
    produce<<<1, 64, 0, first>>>(data);
    consume<<<1, 64, 0, second>>>(data, out); //~ stream-race
    out.print();
}
