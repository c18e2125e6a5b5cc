// The kernel was compiled for blocks of at most 128 threads.
#include "../../support.cuh"

__global__ void __launch_bounds__(128) fill(int *out) { out[threadIdx.x] = 1; }

int main() {
    DeviceArray<int> out(256);
    fill<<<1, 256>>>(out); //~ launch-failed
    out.print();
}
