// The end pointer is also the start of a buffer that this kernel has nothing to do with.
#include "../support.cuh"

__global__ void fill_backwards(int *end) { *(end - 1 - threadIdx.x) = threadIdx.x; }

int main() {
    DeviceArray<int> out(128), neighbour(128, zeros);
    fill_backwards<<<1, 128>>>(out + 128);
    return verdict(out.holds([](int i) { return 127 - i; }));
}
