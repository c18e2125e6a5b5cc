// The end of one allocation can be the start of the next. The kernel reads backwards from it.
#include "../support.cuh"

__global__ void reverse(const int *end, int *out) { out[threadIdx.x] = *(end - 1 - threadIdx.x); }

int main() {
    DeviceArray<int> in(128, indices), out(128);
    reverse<<<1, 128>>>(in + 128, out);
    return verdict(out.holds([](int i) { return 127 - i; }));
}
