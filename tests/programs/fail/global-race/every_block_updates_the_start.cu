// An atomic would silence this race, and leave three quarters of the values as they were.
//@ cause: unused-grid-axis
#include "../../support.cuh"

__global__ void raise(int *values) {
    values[threadIdx.x] += 5; //~ global-race
}

int main() {
    DeviceArray<int> values(4 * 64, indices);
    raise<<<4, 64>>>(values);
    values.print();
}
