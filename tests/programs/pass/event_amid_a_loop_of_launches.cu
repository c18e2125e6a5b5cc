// One line launches a kernel for each part. A second stream waits for the first two parts, and uses only those.
#include "../support.cuh"

const int PART = 32, PARTS = 4;

__global__ void add_one(int *data) { data[threadIdx.x] += 1; }

int main() {
    DeviceArray<int> data(PART * PARTS, zeros);
    cudaStream_t first, second;
    cudaStreamCreate(&first), cudaStreamCreate(&second);
    cudaEvent_t half_done;
    cudaEventCreate(&half_done);
    for (int part = 0; part < PARTS; part++) {
        add_one<<<1, PART, 0, first>>>(data + part * PART);
        if (part == 1) cudaEventRecord(half_done, first);
    }
    cudaStreamWaitEvent(second, half_done);
    add_one<<<1, 2 * PART, 0, second>>>(data);
    return verdict(data.holds([](int i) { return i < 2 * PART ? 2 : 1; }));
}
