// A thread's own counters are never cleared.
#include "../../support.cuh"

__global__ void count_digits(const int *in, int *out, int each) {
    int counts[10];
    for (int k = 0; k < each; k++) counts[in[threadIdx.x * each + k] % 10]++; //~ uninitialized-read
    out[threadIdx.x] = counts[threadIdx.x % 10];
}

int main() {
    DeviceArray<int> in(32 * 9, scattered), out(32);
    count_digits<<<1, 32>>>(in, out, 9);
    out.download();
}
