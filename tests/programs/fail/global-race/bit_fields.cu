// The threads set different bits, but of the same words.
#include "../../support.cuh"

__global__ void mark_odd(const int *in, unsigned *bits) {
    int i = threadIdx.x;
    if (in[i] % 2) bits[i / 32] |= 1u << i % 32; //~ global-race
}

int main() {
    DeviceArray<int> in(128, indices);
    DeviceArray<unsigned> bits(4, zeros);
    mark_odd<<<1, 128>>>(in, bits);
    bits.print();
}
