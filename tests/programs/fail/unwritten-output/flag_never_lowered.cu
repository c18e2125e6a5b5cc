// The kernel can only raise the flag, and this input gives it no reason to.
#include "../../support.cuh"

__global__ void any_zero(const int *values, int *found) {
    if (values[threadIdx.x] == 0) *found = 1;
}

int main() {
    DeviceArray<int> values(32, ones), found(1);
    any_zero<<<1, 32>>>(values, found); //~ unwritten-output
    found.print();
}
