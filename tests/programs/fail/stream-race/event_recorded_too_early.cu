// The event marks a point before the work that it was meant to follow.
#include "../../support.cuh"

__global__ void add(int *data, int amount) { data[threadIdx.x] += amount; }

int main() {
    DeviceArray<int> data(64, zeros);
    cudaStream_t first, second;
    cudaStreamCreate(&first);
    cudaStreamCreate(&second);
    cudaEvent_t done;
    cudaEventCreate(&done);
    cudaEventRecord(done, first);
    add<<<1, 64, 0, first>>>(data, 1);
    cudaStreamWaitEvent(second, done);
    add<<<1, 64, 0, second>>>(data, 2); //~ stream-race
    data.print();
}
