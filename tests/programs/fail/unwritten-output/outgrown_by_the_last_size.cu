// One launch shape serves for sizes that double, and is enough for all but the last.
#include "../../support.cuh"

__global__ void squares(int *out, int n) {
    int i = blockIdx.x * blockDim.x + threadIdx.x;
    if (i < n) out[i] = i * i; //~ unwritten-output
}

int main() {
    DeviceArray<int> out(512, zeros);
    for (int n = 4; n <= 512; n *= 2) squares<<<1, 256>>>(out, n);
    out.print();
}
