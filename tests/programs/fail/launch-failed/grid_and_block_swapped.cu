// The number of blocks comes first.
#include "../../support.cuh"

__global__ void fill(char *out) { out[blockIdx.x * blockDim.x + threadIdx.x] = 1; }

int main() {
    const int n = 65536, threads = 32, blocks = n / threads;
    DeviceArray<char> out(n);
    fill<<<threads, blocks>>>(out); //~ launch-failed
    out.print();
}
