// One block of many takes the root of a negative number, in memory too large to be kept whole.
#include "../../support.cuh"

__global__ void shrink(float *data) {
    int i = blockIdx.x * blockDim.x + threadIdx.x;
    data[i] = sqrtf(data[i] - 1); //~ not-a-number
}

int main() {
    const int n = 1200 * 256;
    DeviceArray<float> data(n, [](int i) { return i == 200000 ? 1.5f : 1e30f; });
    for (int round = 0; round < 4; round++) shrink<<<n / 256, 256>>>(data);
    data.print();
}
