// All extern __shared__ arrays start at the same address.
#include "../../support.cuh"

__global__ void pair_up(const int *in, int *out) {
    extern __shared__ int keys[];
    extern __shared__ int values[];
    int t = threadIdx.x;
    keys[t] = in[t];
    values[63 - t] = 2 * in[t]; //~ shared-race
    __syncthreads();
    out[t] = keys[t] + values[t];
}

int main() {
    DeviceArray<int> in(64, indices), out(64);
    pair_up<<<1, 64, 2 * 64 * sizeof(int)>>>(in, out);
    out.print();
}
