// The kernel takes the count first and the number of passes second.
//@ cause: arguments-exchanged
#include "../../support.cuh"

__global__ void halve(int *values, int count, int passes) {
    int i = blockIdx.x * blockDim.x + threadIdx.x;
    if (i < count) values[i] >>= passes / 50; //~ out-of-bounds
}

int main() {
    int count = 100, passes = 120;
    DeviceArray<int> values(count, indices);
    halve<<<2, 64>>>(values, passes, count);
    values.print();
}
