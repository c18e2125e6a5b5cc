// 100 / 128 is 0.
#include "../../support.cuh"

__global__ void negate(int *data, int n) {
    int i = blockIdx.x * blockDim.x + threadIdx.x;
    if (i < n) data[i] = -data[i];
}

int main() {
    DeviceArray<int> data(100, indices);
    negate<<<100 / 128, 128>>>(data, 100); //~ launch-failed
    data.print();
}
