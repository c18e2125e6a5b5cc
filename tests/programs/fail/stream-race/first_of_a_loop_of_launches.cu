// A second stream uses the part that the first of many launches writes, and waits for none of them.
#include "../../support.cuh"

const int PART = 32, PARTS = 4;

__global__ void add_one(int *data) { data[threadIdx.x] += 1; }

int main() {
    DeviceArray<int> data(PART * PARTS, zeros);
    cudaStream_t first, second;
    cudaStreamCreate(&first), cudaStreamCreate(&second);
    for (int part = 0; part < PARTS; part++) add_one<<<1, PART, 0, first>>>(data + part * PART); //~ stream-race
    add_one<<<1, PART, 0, second>>>(data); //~ stream-race
    data.print();
}
