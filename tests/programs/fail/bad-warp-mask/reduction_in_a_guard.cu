// The last warp has lanes that are past the end and never come to the shuffle.
#include "../../support.cuh"

__global__ void sum(const int *in, int *out, int n) {
    int i = blockIdx.x * blockDim.x + threadIdx.x;
    if (i < n) {
        int value = in[i];
        for (int d = 16; d > 0; d /= 2) value += __shfl_down_sync(0xffffffff, value, d); //~ bad-warp-mask
        if (i % 32 == 0) atomicAdd(out, value);
    }
}

int main() {
    DeviceArray<int> in(50, ones), out(1, zeros);
    sum<<<1, 64>>>(in, out, 50);
    out.print();
}
