// A math function returns its infinity as a constant, but that is not one the program wrote.
#include "../../support.cuh"

__global__ void surprise(const double *chance, double *bits) {
    bits[threadIdx.x] = -log2(chance[threadIdx.x]); //~ not-a-number
}

int main() {
    DeviceArray<double> chance(32, [](int i) { return i / 32.0; }), bits(32);
    surprise<<<1, 32>>>(chance, bits);
    bits.print();
}
