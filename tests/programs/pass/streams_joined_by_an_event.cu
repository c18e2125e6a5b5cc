// The second stream waits for the first, and the default stream for both.
#include "../support.cuh"

__global__ void produce(int *data) { data[threadIdx.x] = threadIdx.x; }
__global__ void consume(const int *data, int *out) { out[threadIdx.x] = data[63 - threadIdx.x]; }

int main() {
    DeviceArray<int> data(64, zeros), out(64);
    cudaStream_t first, second;
    cudaStreamCreate(&first);
    cudaStreamCreate(&second);
    cudaEvent_t produced;
    cudaEventCreateWithFlags(&produced, cudaEventDisableTiming);
    produce<<<1, 64, 0, first>>>(data);
    cudaEventRecord(produced, first);
    cudaStreamWaitEvent(second, produced); //~ without: stream-race
    consume<<<1, 64, 0, second>>>(data, out);
    return verdict(out.holds([](int i) { return 63 - i; }));
}
