// The upload counts elements, so it fills a quarter of the table.
#include "../../support.cuh"

__constant__ float table[32];

__global__ void scale(float *data) {
    data[threadIdx.x] *= table[threadIdx.x]; //~ uninitialized-read
}

int main() {
    float factors[32];
    for (float &factor : factors) factor = 3;
    cudaMemcpyToSymbol(table, factors, 32);
    DeviceArray<float> data(32, ones);
    scale<<<1, 32>>>(data);
    data.print();
}
