// With integers the compiler sees that the product is 0, and the kernel never reads its input.
#include "../../support.cuh"

__global__ void halve(const int *in, int *out) {
    out[threadIdx.x] = 1 / 2 * in[threadIdx.x]; //~ zero-result
}

int main() {
    DeviceArray<int> in(32, scattered), out(32);
    halve<<<1, 32>>>(in, out);
    out.print();
}
