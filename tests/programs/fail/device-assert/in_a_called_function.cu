// The assertion fails in a function that is not inlined, in one block only.
#include <assert.h>

#include "../../support.cuh"

__device__ __noinline__ float root(float x) {
    assert(x >= 0); //~ device-assert
    return sqrtf(x);
}

__global__ void roots(float *data) {
    int i = blockIdx.x * blockDim.x + threadIdx.x;
    data[i] = root(data[i]);
}

int main() {
    DeviceArray<float> data(128, [](int i) { return 120 - i; });
    roots<<<4, 32>>>(data);
    data.print();
}
