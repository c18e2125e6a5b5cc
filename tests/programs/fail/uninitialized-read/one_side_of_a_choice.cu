// The garbage is only passed on, where a condition picks it.
#include "../../support.cuh"

__global__ void keep_odd(const int *in, int *out) {
    int value = in[threadIdx.x]; //~ uninitialized-read
    out[threadIdx.x] = threadIdx.x % 2 ? value : 0;
}

int main() {
    DeviceArray<int> in(64), out(64);
    keep_odd<<<1, 64>>>(in, out);
    out.print();
}
